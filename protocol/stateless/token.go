package stateless

import (
	"cmp"

	"example.com/idgen/protocol"
	"example.com/idgen/protocol/alphabet"
)

// The lengths that a token may have.
const (
	MinTokenLength = 16
	MaxTokenLength = 128
)

const defaultAlphabet = "base62"

// AppendTokens appends count tokens of length characters each, with nothing between them.
// An empty alphabetName means base62. On an error, which is a *protocol.Error, dst comes back unchanged.
func (s *Source) AppendTokens(dst []byte, count, length int, alphabetName string) ([]byte, error) {
	if length < MinTokenLength || length > MaxTokenLength {
		return dst, protocol.Errorf(protocol.BadRequest,
			"a token has %d to %d characters, not %d; for shorter ones use a pool of keys", MinTokenLength, MaxTokenLength, length)
	}
	if count < 0 {
		return dst, protocol.Errorf(protocol.BadRequest, "the count is %d; ask for 0 or more", count)
	}
	characters, err := alphabet.Characters(cmp.Or(alphabetName, defaultAlphabet))
	if err != nil {
		return dst, err
	}
	end := len(dst) + count*length
	usable := 256 - 256%len(characters)
	for len(dst) < end {
		// The surplus makes up for rejected bytes, so that one read nearly always suffices.
		missing := end - len(dst)
		whole, random := extend(dst, missing*256/usable+missing/32+32)
		randomize(random)
		dst = whole[:len(dst)+min(missing, spell(random, characters))]
	}
	return dst, nil
}

// spell turns random bytes into characters in place, and returns how many it made.
// It drops the bytes beyond the last whole multiple of the alphabet, which would favour its first characters.
func spell(random []byte, characters string) int {
	size := uint32(len(characters))
	usable := 256 - 256%size
	made := 0
	for _, b := range random {
		if uint32(b) < usable {
			random[made] = characters[uint32(b)%size]
			made++
		}
	}
	return made
}
