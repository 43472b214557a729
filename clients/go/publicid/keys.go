package publicid

import (
	"encoding/hex"
	"fmt"
	"os"
	"strings"
)

// KeysVariable names the environment variable that holds the keys of a Codec that was given none.
const KeysVariable = "IDGEN_PUBLIC_KEYS"

// KeySize is the number of random bytes in a key.
const KeySize = 32

// SplitKeys splits a list of keys at commas and white space.
func SplitKeys(list string) []string { return strings.Fields(strings.ReplaceAll(list, ",", " ")) }

// parseKeys reads the given keys, or else the environment's. No error holds any part of a key.
func parseKeys(texts []string) ([][]byte, error) {
	source := "those given"
	if len(texts) == 0 {
		source, texts = KeysVariable, SplitKeys(os.Getenv(KeysVariable))
	}
	if len(texts) == 0 {
		return nil, fmt.Errorf("%w: there is no key; set %s to one from `idgen public keygen`", ErrConfig, KeysVariable)
	}
	keys := make([][]byte, len(texts))
	for i, text := range texts {
		key, err := hex.DecodeString(text)
		if err != nil || len(key) != KeySize {
			return nil, fmt.Errorf("%w: key %d of %s is not 64 hexadecimal digits; `idgen public keygen` makes one", ErrConfig, i+1, source)
		}
		keys[i] = key
	}
	return keys, nil
}
