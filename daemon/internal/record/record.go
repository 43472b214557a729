// Package record encodes stored values: JSON objects that name their format version.
package record

import (
	"encoding/json"
	"errors"
	"fmt"
)

// Format is the newest version that this release reads. A record is written in format 1, which
// every release reads, unless its header says otherwise.
const Format = 2

// ErrUnreadable marks a value that is damaged or newer than this release. It must not be overwritten.
var ErrUnreadable = errors.New("cannot be read")

// ErrNewer is the ErrUnreadable of a value that a later release can read.
var ErrNewer = fmt.Errorf("%w", ErrUnreadable)

// Header is embedded in every record.
type Header struct {
	Format int `json:"format"`
}

// Head returns the header itself, for the records that embed it.
func (h *Header) Head() *Header { return h }

// Record is a pointer to a struct that embeds Header.
type Record interface {
	Head() *Header
	// Validate refuses contents that no release writes.
	Validate() error
}

// Encode returns the stored form of r.
func Encode(r Record) []byte {
	r.Head().Format = max(r.Head().Format, 1)
	data, err := json.Marshal(r)
	if err != nil {
		panic(err) // records hold only numbers, strings and JSON that was decoded before
	}
	return data
}

// Decode fills r from data. name says in errors which value this is,
// and a Remedy method of r, if it has one, what to do about damage.
func Decode(name string, data []byte, r Record) error {
	err := json.Unmarshal(data, r)
	if err != nil {
		_ = json.Unmarshal(data, r.Head()) // a newer format may fail above on a field's type
	}
	switch format := r.Head().Format; {
	case format > Format:
		return fmt.Errorf("%s %w: it has format %d and this idgen knows only formats up to %d; upgrade idgen",
			name, ErrNewer, format, Format)
	case err == nil && format < 1:
		err = errors.New("it names no format")
	case err == nil:
		err = r.Validate()
	}
	if err != nil {
		remedy := "restore it from a backup"
		if special, ok := r.(interface{ Remedy() string }); ok {
			remedy = special.Remedy()
		}
		return fmt.Errorf("%s %w: it is damaged (%s); %s", name, ErrUnreadable, withoutContent(err), remedy)
	}
	return nil
}

// withoutContent words a fault without quoting the value, which may hold a secret.
func withoutContent(err error) string {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Sprintf("not JSON at byte %d", syntax.Offset)
	}
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Sprintf("the field %q has the wrong type", mistyped.Field)
	}
	return err.Error()
}
