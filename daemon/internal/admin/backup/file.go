// Package backup moves the store's contents to and from one JSON file.
package backup

import (
	"bytes"
	"encoding/json"
	"errors"
	"time"

	"example.com/idgen/daemon/internal/record"
)

// file is an export as it is read. Its records are as they were stored, by number or name.
type file struct {
	record.Header
	ExportedAt time.Time       `json:"exported_at"`
	Retired    bool            `json:"retired"` // its store will never issue anything again
	Fleet      json.RawMessage `json:"fleet"`
	Machines   section         `json:"machines"`
	Sequences  section         `json:"sequences"`
	Scopes     section         `json:"scopes"`
	Pools      section         `json:"pools"`
}

func (f *file) Validate() error {
	if len(f.Fleet) == 0 {
		return errors.New("it has no fleet record, so it is not from `idgen export`")
	}
	return nil
}

func (f *file) Remedy() string { return "give the whole output of `idgen export`" }

// A section is a JSON object of records. It is a part of the file's own bytes, since a map would take several times as much.
type section []byte

// UnmarshalJSON keeps data without a copy. That is safe under json.Unmarshal, which passes a part of its input.
func (s *section) UnmarshalJSON(data []byte) error {
	switch {
	case string(data) == "null":
	case data[0] != '{':
		return errors.New("one of its sections is not an object")
	case *s != nil:
		return errors.New("it has two sections of one name")
	default:
		*s = data
	}
	return nil
}

// each calls visit with every record, until that fails. The value is valid only during the call.
func (s section) each(visit func(name string, value []byte) error) error {
	if s == nil {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(s))
	if _, err := decoder.Token(); err != nil {
		return err
	}
	var value json.RawMessage
	for decoder.More() {
		name, err := decoder.Token()
		if err == nil {
			err = decoder.Decode(&value)
		}
		if err == nil {
			err = visit(name.(string), value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
