package alphabet

import (
	"errors"
	"strings"
	"testing"

	"example.com/idgen/protocol"
)

func TestCharactersAndTheirOrder(t *testing.T) {
	var ascii []byte
	for c := byte(33); c <= 126; c++ {
		ascii = append(ascii, c)
	}
	for name, want := range map[string]string{
		"base64url": "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_",
		"base62":    "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz",
		"base32":    "0123456789abcdefghjkmnpqrstvwxyz",
		"digits":    "0123456789",
		"printable": string(ascii),
	} {
		if got, err := Characters(name); got != want || err != nil {
			t.Errorf("Characters(%s) = %q, %v", name, got, err)
		}
		if got, err := ForKeys(name); name != "printable" && (got != want || err != nil) {
			t.Errorf("ForKeys(%s) = %q, %v", name, got, err)
		}
	}
}

func TestRefusalsListTheValidNames(t *testing.T) {
	_, unknown := Characters("hex")
	_, empty := ForKeys("")
	_, unsafe := ForKeys("printable")
	for _, err := range []error{unknown, empty, unsafe} {
		if !errors.Is(err, &protocol.Error{Status: protocol.BadRequest}) || !strings.Contains(err.Error(), "base64url, base62, base32") {
			t.Errorf("got %v", err)
		}
	}
}
