package idgen

import (
	"database/sql/driver"
	"encoding/hex"
	"fmt"
	"strings"
)

// UUID is an RFC 9562 UUID. It converts to the UUID types of other packages, as in uuid.UUID(u).
type UUID [16]byte

// String returns the usual form, such as 017f22e2-79b0-7cc3-98c4-dc0c0c07398f.
func (u UUID) String() string {
	digits := hex.EncodeToString(u[:])
	return digits[:8] + "-" + digits[8:12] + "-" + digits[12:16] + "-" + digits[16:20] + "-" + digits[20:]
}

// MarshalText makes a UUID a string in JSON.
func (u UUID) MarshalText() ([]byte, error) { return []byte(u.String()), nil }

// UnmarshalText reads the form that String returns, in either case.
func (u *UUID) UnmarshalText(text []byte) error {
	id, err := hex.DecodeString(strings.ReplaceAll(string(text), "-", ""))
	if err != nil || len(id) != len(u) || !strings.EqualFold(UUID(id).String(), string(text)) {
		return fmt.Errorf("%.40q is not a UUID, which has groups of 8-4-4-4-12 hexadecimal digits", text)
	}
	*u = UUID(id)
	return nil
}

// Value gives a database the usual text, which suits a column of the type uuid or of text. For 16 bytes, pass u[:].
func (u UUID) Value() (driver.Value, error) { return u.String(), nil }

// Scan reads a UUID from a database, as text or as 16 bytes. For a column that may be NULL, use sql.Null[UUID] or a pointer.
func (u *UUID) Scan(column any) error {
	switch value := column.(type) {
	case string:
		return u.UnmarshalText([]byte(value))
	case []byte:
		if len(value) != len(u) {
			return u.UnmarshalText(value)
		}
		*u = UUID(value)
		return nil
	}
	return fmt.Errorf("%v is not a UUID; for a column that may be NULL, use sql.Null[idgen.UUID]", column)
}

// ObjectID is a BSON ObjectID.
type ObjectID [12]byte

// String returns 24 hexadecimal digits.
func (o ObjectID) String() string { return hex.EncodeToString(o[:]) }

// MarshalText makes an ObjectID a string in JSON.
func (o ObjectID) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// UnmarshalText reads the form that String returns, in either case.
func (o *ObjectID) UnmarshalText(text []byte) error {
	id, err := hex.DecodeString(string(text))
	if err != nil || len(id) != len(o) {
		return fmt.Errorf("%.40q is not an ObjectID, which has 24 hexadecimal digits", text)
	}
	*o = ObjectID(id)
	return nil
}
