// Package publicid turns an ID into text such as user_6ssr9kysf5nk1gqzkny28w5x71 and back, under a secret key.
// The text reveals nothing of the ID, and cannot be forged. It needs no daemon.
//
//	var users = publicid.New("user")
//	text, err := users.Encode(id)
package publicid

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
)

// Why a text was refused. Each of these matches ErrInvalid too, which is a 404 to a visitor.
var (
	ErrInvalid     = errors.New("invalid public ID")
	ErrMalformed   = fmt.Errorf("%w: it is not a prefix, an underscore and 26 characters of base32, in lower case", ErrInvalid)
	ErrWrongPrefix = fmt.Errorf("%w: it has another prefix", ErrInvalid)
	ErrWrongTag    = fmt.Errorf("%w: it was altered, or made with another key", ErrInvalid)
)

// ErrConfig says that a key is missing, or that a key or the prefix is bad. It is the program's fault, and never a 404.
var ErrConfig = errors.New("public IDs are not set up")

// The first byte of each message to HMAC keeps its two uses apart.
const (
	forTag  = 1
	forMask = 2
)

// Codec encodes and decodes the public IDs of one prefix. Any number of goroutines may share it.
type Codec struct {
	prefix string
	keys   func() ([][]byte, error) // a function, so that no printing of a Codec shows them
}

// New returns a codec for a prefix of 1 to 63 lower-case letters and underscores, with a letter at each end.
// Each key is 64 hexadecimal digits; the first encodes, and all decode. Without keys, it reads $IDGEN_PUBLIC_KEYS at first use.
func New(prefix string, keys ...string) *Codec {
	keys = slices.Clone(keys)
	return &Codec{prefix, sync.OnceValues(func() ([][]byte, error) {
		if !isPrefix(prefix) { // which is not quoted, since it may be a misplaced key
			return nil, fmt.Errorf("%w: a prefix is 1 to 63 lower-case letters and underscores, with a letter at each end", ErrConfig)
		}
		return parseKeys(keys)
	})}
}

// Err returns the ErrConfig with which every call would fail, or nil. Call it at start-up to find a mistake early.
func (c *Codec) Err() error {
	_, err := c.keys()
	return err
}

// Encode returns the public form of id.
func (c *Codec) Encode(id int64) (string, error) {
	if id < 0 {
		return "", fmt.Errorf("%d is negative, so not an ID; for IDs from 2^63 on, use EncodeUint64", id)
	}
	return c.EncodeUint64(uint64(id))
}

// EncodeUint64 is Encode for a fleet that runs with --unsigned.
func (c *Codec) EncodeUint64(id uint64) (string, error) {
	keys, err := c.keys()
	if err != nil {
		return "", err
	}
	tag := c.mac(keys[0], forTag, id)
	return c.prefix + "_" + spell(tag, id^c.mac(keys[0], forMask, tag)), nil
}

// Decode returns the ID that text stands for.
func (c *Codec) Decode(text string) (int64, error) {
	id, err := c.DecodeUint64(text)
	if id > math.MaxInt64 {
		return 0, fmt.Errorf("%w: its ID does not fit an int64; with --unsigned, use DecodeUint64", ErrInvalid)
	}
	return int64(id), err
}

// DecodeUint64 is Decode for a fleet that runs with --unsigned.
func (c *Codec) DecodeUint64(text string) (uint64, error) {
	keys, err := c.keys()
	if err != nil {
		return 0, err
	}
	prefix, tag, body, ok := parse(text)
	if !ok {
		return 0, ErrMalformed
	}
	if prefix != c.prefix {
		return 0, fmt.Errorf("%w than %s", ErrWrongPrefix, c.prefix)
	}
	for _, key := range keys {
		id := body ^ c.mac(key, forMask, tag)
		if c.mac(key, forTag, id) == tag { // one comparison of words, whose time does not depend on where they differ
			return id, nil
		}
	}
	return 0, ErrWrongTag
}

func (c *Codec) mac(key []byte, purpose byte, value uint64) uint64 {
	message := append(append([]byte{purpose}, c.prefix...), 0)
	hash := hmac.New(sha256.New, key)
	hash.Write(binary.BigEndian.AppendUint64(message, value))
	return binary.BigEndian.Uint64(hash.Sum(nil))
}
