package decode

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"example.com/idgen/protocol/layout"
)

const (
	// typeSuffix is what Java, C, JavaScript, Rust and their kin write after the digits of a 64-bit number.
	typeSuffix = `(?:(?i:u?ll?|ll?u|u)|n|_?[iu]64)`

	ulidDigits = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
)

var (
	literal       = regexp.MustCompile(`^(?:([+-]?\d[\d_]*?)|0[xX]([[:xdigit:]][[:xdigit:]_]*?))` + typeSuffix + `?$`)
	floatingPoint = regexp.MustCompile(`^\d(\.\d+)?[eE]\+?[12]\d$|^\d{16,}\.0+$`)
	ulid          = regexp.MustCompile(`^[0-7][` + ulidDigits + strings.ToLower(ulidDigits) + `]{25}$`)
)

// Word takes one word apart. It asks for the layout only if the word is a number.
func Word(word string, layoutOf func() layout.Layout) (Value, error) {
	if value, ok := selfDescribing(word); ok {
		return value, nil
	}
	digits, base, isInteger := integer(word)
	switch {
	case isInteger:
		return fromInteger(digits, base, layoutOf)
	case floatingPoint.MatchString(word):
		return Value{}, fmt.Errorf("%.80s has been rounded, as a spreadsheet does, and its last digits are lost; "+
			"export it again, and import the column as text", word)
	}
	return Value{}, fmt.Errorf("%.80q is not an ID: give a number, a UUID, a ULID or an ObjectID", word)
}

// selfDescribing takes apart the kinds that need no layout.
func selfDescribing(word string) (Value, bool) {
	switch len(word) {
	case 24:
		if raw, err := hex.DecodeString(word); err == nil {
			return fromObjectID(raw), true
		}
	case 26:
		if ulid.MatchString(word) && !allDigits(word) {
			return fromULID(strings.ToUpper(word)), true
		}
	case 32, 36:
		if id, err := uuid.Parse(word); err == nil {
			return fromUUID(id), true
		}
	}
	return Value{}, false
}

// integer returns the digits of a whole number, with any sign, however source code writes it.
func integer(word string) (digits string, base int, ok bool) {
	if allDigits(word) {
		return word, 10, true
	}
	switch match := literal.FindStringSubmatch(word); {
	case match == nil:
		return "", 0, false
	case match[1] != "":
		return strings.ReplaceAll(match[1], "_", ""), 10, true
	default:
		return strings.ReplaceAll(match[2], "_", ""), 16, true
	}
}

func allDigits(word string) bool { return word != "" && strings.TrimLeft(word, "0123456789") == "" }

func fromInteger(digits string, base int, layoutOf func() layout.Layout) (Value, error) {
	id, err := strconv.ParseUint(digits, base, 64)
	if signed, signedErr := strconv.ParseInt(digits, base, 64); err != nil && signedErr == nil {
		if signed < 0 && !layoutOf().Unsigned {
			return Value{}, fmt.Errorf("%s is negative; if it is an unsigned ID from a signed column, add --unsigned", digits)
		}
		id, err = uint64(signed), nil
	}
	if err != nil {
		return Value{}, fmt.Errorf("%.80s is too large for a 64-bit ID; see whether two IDs have run together", digits)
	}
	l := layoutOf()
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
	high := binary.BigEndian.Uint64(id[:])
	switch id.Version() {
	case 1:
		value.Time = time.Unix(id.Time().UnixTime()).UTC()
	case 6:
		// The uuid package takes the four bits of the version for part of the time.
		value.Time = time.Unix(uuid.Time(high>>16<<12 | high&0xFFF).UnixTime()).UTC()
	case 7:
		value.Time = time.UnixMilli(int64(high >> 16)).UTC()
	}
	return value
}

func fromULID(id string) Value {
	var ms int64
	for _, digit := range id[:10] {
		ms = ms<<5 | int64(strings.IndexRune(ulidDigits, digit))
	}
	return Value{ID: id, Kind: "ulid", Time: time.UnixMilli(ms).UTC()}
}

func fromObjectID(raw []byte) Value {
	rest := binary.BigEndian.Uint64(raw[4:])
	return Value{
		ID:     hex.EncodeToString(raw),
		Kind:   "objectid",
		Time:   time.Unix(int64(binary.BigEndian.Uint32(raw)), 0).UTC(),
		Fields: []Field{{"random", rest >> 24}, {"counter", rest & (1<<24 - 1)}},
	}
}
