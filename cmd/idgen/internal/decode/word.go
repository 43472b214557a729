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
	typeSuffix = `(?:(?i:u?ll?|ll?u|u)|n|_?[iu]64)?`
	ulidDigits = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
	ulidForm   = `[0-7](?i:[` + ulidDigits + `]{25})`
	// roundedForm is a large number that has been through floating point.
	roundedForm = `\d([.,]\d+)?[eE]\+?[12]\d|\d{16,}\.0+`
)

var (
	literal   = regexp.MustCompile(`^(?:([+-]?\d[\d_]*?|\d{1,3}(?:[,.'’\pZ]\d{3}){2,})|0[xX]([[:xdigit:]_]+?))` + typeSuffix + `$`)
	separator = regexp.MustCompile(`[_,.'’\pZ]`)
	rounded   = regexp.MustCompile(`^(` + roundedForm + `)$`)
	ulid      = regexp.MustCompile(`^([a-z_]+_)?` + ulidForm + `$`)

	word = regexp.MustCompile(`\d,\d+[eE]\+\d+|\d{1,3}([,.'’\pZ]\d{3})+` + typeSuffix + `\b|[\pL\pN_+.-]*[\pL\pN]`)
	// evident is a word that could hardly be anything but an ID, or a name such as order-ID or invoice_ID.pdf that holds one.
	evident = regexp.MustCompile(`^(?:([a-z_]+_` + ulidForm + `)|(?:\pL+[._-])*(` + ulidForm + `|[[:xdigit:]]{24}|[[:xdigit:]]{8}-[[:xdigit:]-]{27}|` + roundedForm +
		`|(?:[+-]?\d[\d_]{14,}|\d{1,3}(?:\D\d{3}){4,}|0[xX][[:xdigit:]_]{13,})` + typeSuffix + `))(?:\.\pL\w*)*$`)
	// noise is a terminal's colour, and a number that is labelled as a time.
	noise = regexp.MustCompile(`\x1b\[[0-9;]*[mK]|(?:(?i:time|stamp|date|nano|micro)\w*|\bts|_at|_[mun]s|\p{Ll}At)['"]?[=:] ?\d+\b`)
)

// wordsOf returns the words of a text, without the quotes, brackets and punctuation that code, logs and URLs put around them.
func wordsOf(text string) []string { return word.FindAllString(noise.ReplaceAllString(text, " "), -1) }

// evidentIDs returns the IDs that stand out in a text by their form alone.
func evidentIDs(text string) (ids []string) {
	if len(text) >= 15 && allDigits(text) {
		return []string{text} // This is most input, and the expressions are slow.
	}
	for _, word := range wordsOf(text) {
		if match := evident.FindStringSubmatch(word); match != nil {
			ids = append(ids, match[1]+match[2])
		}
	}
	return ids
}

// Word takes one word apart. It asks for the layout only if the word is a number.
func Word(word string, layoutOf func() layout.Layout) (Value, error) {
	if len(word) <= 20 && allDigits(word) {
		return fromInteger(word, 10, layoutOf())
	}
	if raw, err := hex.DecodeString(word); err == nil && len(raw) == 12 {
		return fromObjectID(raw), nil
	}
	if id, err := uuid.Parse(word); err == nil {
		// Checksums have 32 hexadecimal digits too, but seldom the variant, version and time of a UUID.
		value := fromUUID(id)
		if len(word) == 32 && (value.Fields == nil || id.Version() < 1 || id.Version() > 8 || time.Until(value.Time) > clockError) {
			return Value{}, fmt.Errorf("%s looks like a checksum; if it is a UUID, write it with its dashes", word)
		}
		return value, nil
	}
	switch match := literal.FindStringSubmatch(word); {
	case len(word) == 26 && ulid.MatchString(word):
		return fromULID(strings.ToUpper(word)), nil
	case ulid.MatchString(word):
		return Value{}, fmt.Errorf("%.90s is a TypeID, whose time is that of its last 26 characters, or a public ID, which only its key can decode", word)
	case match != nil && match[1] != "":
		return fromInteger(separator.ReplaceAllString(match[1], ""), 10, layoutOf())
	case match != nil:
		return fromInteger(separator.ReplaceAllString(match[2], ""), 16, layoutOf())
	case rounded.MatchString(word):
		return Value{}, fmt.Errorf("%.80s has been rounded, as a spreadsheet does, and its last digits are lost; "+
			"export it again, and import the column as text", word)
	}
	return Value{}, fmt.Errorf("%.80q is not an ID: give a number, a UUID, a ULID or an ObjectID", word)
}

func allDigits(text string) bool { return text != "" && strings.TrimLeft(text, "0123456789") == "" }

func fromInteger(digits string, base int, l layout.Layout) (Value, error) {
	id, err := strconv.ParseUint(digits, base, 64)
	if signed, signedErr := strconv.ParseInt(digits, base, 64); err != nil && signedErr == nil {
		if signed < 0 && !l.Unsigned {
			return Value{}, fmt.Errorf("%s is negative; if it is an unsigned ID from a signed column, add --unsigned", digits)
		}
		id = uint64(signed)
	} else if err != nil {
		return Value{}, fmt.Errorf("%.80s is too large for a 64-bit ID; see whether two IDs have run together", digits)
	}
	decoded, err := l.Decode(id)
	value := Value{ID: strconv.FormatUint(id, 10), Time: decoded.Time}
	for _, field := range l.Fields[1:] {
		value.Fields = append(value.Fields, Field{field.Name, decoded.Fields[field.Name]})
	}
	return value, err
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
