package idgen

import (
	"context"
	"time"

	"example.com/idgen/protocol/stateless"
)

// random makes the values that need no daemon, for all clients of the process.
var random = stateless.New(func() time.Time { return time.Unix(0, int64(unixTime(time.Now()))) })

// NextUUID4 returns one random UUID. Like the calls for ObjectIDs and tokens, those for UUIDs need no daemon.
// They never wait, and so ignore their context.
func (c *Client) NextUUID4(context.Context) (u UUID, _ error) {
	random.AppendUUID4(u[:0], 1)
	return u, nil
}

// UUID4 returns n random UUIDs.
func (c *Client) UUID4(_ context.Context, n int) ([]UUID, error) {
	return makeArrays[UUID](n, random.AppendUUID4)
}

// NextUUID7 returns one time-ordered UUID. Those of one process rise strictly.
func (c *Client) NextUUID7(context.Context) (u UUID, _ error) {
	random.AppendUUID7(u[:0], 1)
	return u, nil
}

// UUID7 returns n time-ordered UUIDs.
func (c *Client) UUID7(_ context.Context, n int) ([]UUID, error) {
	return makeArrays[UUID](n, random.AppendUUID7)
}

// NextObjectID returns one ObjectID.
func (c *Client) NextObjectID(context.Context) (o ObjectID, _ error) {
	random.AppendObjectIDs(o[:0], 1)
	return o, nil
}

// ObjectIDs returns n ObjectIDs.
func (c *Client) ObjectIDs(_ context.Context, n int) ([]ObjectID, error) {
	return makeArrays[ObjectID](n, random.AppendObjectIDs)
}

// NextToken returns one unguessable string of 16 to 128 characters.
// The alphabet is base62 (also if empty), base64url, base32, digits or printable.
func (c *Client) NextToken(_ context.Context, length int, alphabet string) (string, error) {
	var room [2 * stateless.MaxTokenLength]byte
	token, err := random.AppendTokens(room[:0], 1, length, alphabet)
	return string(token), err
}

// Tokens returns n unguessable strings. Its other arguments are those of NextToken.
func (c *Client) Tokens(_ context.Context, n, length int, alphabet string) ([]string, error) {
	joined, err := random.AppendTokens(nil, n, length, alphabet)
	if err != nil {
		return nil, err
	}
	tokens, text := make([]string, n), string(joined)
	for i := range tokens {
		tokens[i] = text[i*length : (i+1)*length]
	}
	return tokens, nil
}

func makeArrays[T UUID | ObjectID](n int, generate func(dst []byte, count int) []byte) ([]T, error) {
	if err := checkCount(n); err != nil {
		return nil, err
	}
	items, joined := make([]T, n), generate(nil, n)
	for i := range items {
		items[i] = T(joined[i*len(items[i]):])
	}
	return items, nil
}
