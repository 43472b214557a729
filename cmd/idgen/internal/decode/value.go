// Package decode finds IDs, UUIDs, ULIDs and ObjectIDs in text and takes them apart.
package decode

import (
	"fmt"
	"time"
)

// Value is an ID of any kind, taken apart.
type Value struct {
	ID     string    // in its usual spelling
	Kind   string    // uuid, ulid or objectid; empty for an ID of a layout
	Time   time.Time // zero if it holds none
	Fields []Field
}

// Field is a named number inside an ID.
type Field struct {
	Name  string
	Value uint64
}

// String returns the value as a line for people.
func (v Value) String() string {
	line := v.ID
	if !v.Time.IsZero() {
		line += " " + v.Time.Format("2006-01-02T15:04:05.000Z07:00")
	}
	if v.Kind != "" {
		line += " kind=" + v.Kind
	}
	for _, field := range v.Fields {
		line += fmt.Sprintf(" %s=%d", field.Name, field.Value)
	}
	return line
}

// JSON returns the value as an object with its fields in the layout's order, which a map would lose.
func (v Value) JSON() string {
	object := fmt.Sprintf(`{"id":%q`, v.ID)
	if !v.Time.IsZero() {
		object += fmt.Sprintf(`,"time":%q`, v.Time.Format(time.RFC3339Nano))
	}
	if v.Kind != "" {
		object += fmt.Sprintf(`,"kind":%q`, v.Kind)
	}
	for _, field := range v.Fields {
		object += fmt.Sprintf(`,%q:%d`, field.Name, field.Value)
	}
	return object + "}"
}
