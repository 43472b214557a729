package publicid

import "database/sql/driver"

// Model is a type whose rows have public IDs. The method is called on its zero value.
//
//	func (User) PublicIDs() *publicid.Codec { return publicid.New("user") }
type Model interface{ PublicIDs() *Codec }

// ID is the key of a row of M. It is a number in the program and the database, and a public ID in JSON, XML and other text.
type ID[M Model] int64

func (ID[M]) codec() *Codec {
	var model M
	return model.PublicIDs()
}

// MarshalText returns the public ID.
func (id ID[M]) MarshalText() ([]byte, error) {
	text, err := id.codec().Encode(int64(id))
	return []byte(text), err
}

// UnmarshalText reads a public ID. If that fails, id stays as it was.
func (id *ID[M]) UnmarshalText(text []byte) error {
	number, err := id.codec().Decode(string(text))
	if err == nil {
		*id = ID[M](number)
	}
	return err
}

// String returns the public ID, or the error in its place, so that a template never shows the number.
func (id ID[M]) String() string {
	text, err := id.MarshalText()
	if err != nil {
		return "%!v(" + err.Error() + ")"
	}
	return string(text)
}

// Value gives a database the number. Without it, some drivers would send the text of String.
func (id ID[M]) Value() (driver.Value, error) { return int64(id), nil }
