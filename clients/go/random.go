package idgen

import (
	"context"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strings"

	"example.com/idgen/protocol"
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

// UUID4 returns n random UUIDs.
func (c *Client) UUID4(ctx context.Context, n int) ([]UUID, error) {
	return takeFixed(ctx, c, n, protocol.OpUUID4, nil, len(UUID{}), appendArrays[UUID])
}

// NextUUID4 returns one random UUID.
func (c *Client) NextUUID4(ctx context.Context) (UUID, error) { return only(c.UUID4(ctx, 1)) }

// UUID7 returns n time-ordered UUIDs.
func (c *Client) UUID7(ctx context.Context, n int) ([]UUID, error) {
	return takeFixed(ctx, c, n, protocol.OpUUID7, nil, len(UUID{}), appendArrays[UUID])
}

// NextUUID7 returns one time-ordered UUID.
func (c *Client) NextUUID7(ctx context.Context) (UUID, error) { return only(c.UUID7(ctx, 1)) }

// ObjectIDs returns n ObjectIDs.
func (c *Client) ObjectIDs(ctx context.Context, n int) ([]ObjectID, error) {
	return takeFixed(ctx, c, n, protocol.OpObjectID, nil, len(ObjectID{}), appendArrays[ObjectID])
}

// NextObjectID returns one ObjectID.
func (c *Client) NextObjectID(ctx context.Context) (ObjectID, error) {
	return only(c.ObjectIDs(ctx, 1))
}

// Tokens returns n unguessable strings of 16 to 128 characters.
// The alphabet is base62 (also if empty), base64url, base32, digits or printable.
func (c *Client) Tokens(ctx context.Context, n, length int, alphabet string) ([]string, error) {
	// The daemon judges whatever fits a request.
	if length < 1 || length > math.MaxUint8 {
		return nil, protocol.Errorf(protocol.BadRequest, "the token length is %d; use 16 to 128", length)
	}
	if len(alphabet) >= protocol.MaxRequestBody {
		return nil, protocol.Errorf(protocol.BadRequest, "%.40q is not an alphabet's name; use one such as base62", alphabet)
	}
	return takeFixed(ctx, c, n, protocol.OpTokens, append([]byte{byte(length)}, alphabet...), length, appendTokens)
}

// NextToken returns one unguessable string. Its arguments are those of Tokens.
func (c *Client) NextToken(ctx context.Context, length int, alphabet string) (string, error) {
	return only(c.Tokens(ctx, 1, length, alphabet))
}

// takeFixed gathers n items of size bytes each.
func takeFixed[T any](ctx context.Context, c *Client, n int, op protocol.Op, body []byte,
	size int, unpack func(items []T, reply []byte, size int) []T,
) ([]T, error) {
	return collect(ctx, c, &c.main, n, func(l limit, items []T, count int) ([]T, error) {
		reply, err := c.main.ask(l, op, count, body)
		if err != nil {
			return nil, err
		}
		if len(reply) == 0 || len(reply)%size != 0 || len(reply)/size > count {
			return nil, c.main.reject(fmt.Errorf("%d bytes are not 1 to %d items of %d bytes", len(reply), count, size))
		}
		return unpack(slices.Grow(items, len(reply)/size), reply, size), nil
	})
}

func appendArrays[T UUID | ObjectID](items []T, reply []byte, size int) []T {
	for ; len(reply) > 0; reply = reply[size:] {
		items = append(items, T(reply))
	}
	return items
}

func appendTokens(tokens []string, reply []byte, size int) []string {
	for text := string(reply); text != ""; text = text[size:] {
		tokens = append(tokens, text[:size])
	}
	return tokens
}
