// Package decode recognises IDs, UUIDs and ObjectIDs in text and takes them apart.
package decode

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"example.com/idgen/protocol/layout"
)

// spreadsheetDigits is how many significant digits of a number a spreadsheet keeps.
const spreadsheetDigits = 15

var floatingPoint = regexp.MustCompile(`^\d(\.\d+)?[eE]\+?\d{1,2}$|^\d{16,}\.0+$`)

// Value is an ID of any kind, taken apart.
type Value struct {
	ID     string    // in its usual spelling
	Kind   string    // uuid or objectid; empty for an ID of a layout
	Time   time.Time // zero if it holds none
	Fields []Field
}

// Field is a named number inside an ID.
type Field struct {
	Name  string
	Value uint64
}

// Word takes one word apart. It asks for the layout only if the word is a number.
func Word(word string, layoutOf func() layout.Layout) (Value, error) {
	if len(word) == 24 {
		if raw, err := hex.DecodeString(word); err == nil {
			return objectID(raw), nil
		}
	}
	if len(word) == 32 || len(word) == 36 {
		if id, err := uuid.Parse(word); err == nil {
			return fromUUID(id), nil
		}
	}
	id, err := strconv.ParseUint(word, 10, 64)
	if signed, signedErr := strconv.ParseInt(word, 10, 64); err != nil && signedErr == nil {
		if signed < 0 && !layoutOf().Unsigned {
			return Value{}, fmt.Errorf("%s is negative; if it is an unsigned ID from a signed column, add --unsigned", word)
		}
		id, err = uint64(signed), nil
	}
	switch {
	case err == nil:
		return fromLayout(id, layoutOf())
	case floatingPoint.MatchString(word):
		return Value{}, fmt.Errorf("%.80s has been rounded, as a spreadsheet does, and its last digits are lost; "+
			"export it again, and import the column as text", word)
	case errors.Is(err, strconv.ErrRange) && strings.Trim(word, "0123456789") == "":
		return Value{}, fmt.Errorf("%.80s is too large for a 64-bit ID; see whether two IDs have run together", word)
	}
	return Value{}, fmt.Errorf("%.80q is not an ID: give a decimal number, a UUID or an ObjectID", word)
}

// LooksRounded reports whether an ID ends in the zeros that a spreadsheet leaves.
// At most one true ID in a thousand does so too.
func (v Value) LooksRounded() bool {
	return v.Kind == "" && len(v.ID) >= spreadsheetDigits+3 && strings.Trim(v.ID[spreadsheetDigits:], "0") == ""
}

func fromLayout(id uint64, l layout.Layout) (Value, error) {
	decoded, err := l.Decode(id)
	if err != nil {
		return Value{}, err
	}
	value := Value{ID: strconv.FormatUint(id, 10), Time: decoded.Time}
	for _, field := range l.Fields[1:] {
		value.Fields = append(value.Fields, Field{field.Name, decoded.Fields[field.Name]})
	}
	return value, nil
}

func fromUUID(id uuid.UUID) Value {
	value := Value{ID: id.String(), Kind: "uuid"}
	if id.Variant() != uuid.RFC4122 {
		return value
	}
	value.Fields = []Field{{"version", uint64(id.Version())}}
	switch id.Version() {
	case 1:
		value.Time = time.Unix(id.Time().UnixTime()).UTC()
	case 7:
		value.Time = time.UnixMilli(int64(binary.BigEndian.Uint64(id[:]) >> 16)).UTC()
	}
	return value
}

func objectID(raw []byte) Value {
	rest := binary.BigEndian.Uint64(raw[4:])
	return Value{
		ID:     hex.EncodeToString(raw),
		Kind:   "objectid",
		Time:   time.Unix(int64(binary.BigEndian.Uint32(raw)), 0).UTC(),
		Fields: []Field{{"random", rest >> 24}, {"counter", rest & (1<<24 - 1)}},
	}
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
