// Package alphabet names the sets of characters in which tokens and short keys are spelled.
package alphabet

import (
	"strings"

	"example.com/idgen/protocol"
)

const (
	digits = "0123456789"
	upper  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	lower  = "abcdefghijklmnopqrstuvwxyz"
)

// The order of the characters is part of a pool's stored format: another order would reissue keys.
var forKeys = map[string]string{
	"base64url": upper + lower + digits + "-_",
	"base62":    digits + upper + lower,
	"base32":    digits + "abcdefghjkmnpqrstvwxyz",
	"digits":    digits,
}

const printable = `!"#$%&'()*+,-./` + digits + ":;<=>?@" + upper + "[\\]^_`" + lower + "{|}~"

// Characters returns the characters of any alphabet, in order.
func Characters(name string) (string, error) {
	if strings.EqualFold(name, "printable") {
		return printable, nil
	}
	if characters, ok := forKeys[strings.ToLower(name)]; ok {
		return characters, nil
	}
	return "", protocol.Errorf(protocol.BadRequest,
		"%.40q is not an alphabet: use base64url, base62, base32, digits or printable", name)
}

// ForKeys is Characters for the alphabets that are safe in a URL.
func ForKeys(name string) (string, error) {
	if characters, ok := forKeys[name]; ok {
		return characters, nil
	}
	return "", protocol.Errorf(protocol.BadRequest,
		"%.40q is not an alphabet for keys, which must be safe in a URL: use base64url, base62, base32 or digits", name)
}
