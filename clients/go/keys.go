package idgen

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"time"

	"example.com/idgen/protocol"
)

// Key is a short key from a pool.
type Key struct {
	Text    string
	Expires time.Time // when the caller must stop using it; zero for never
}

// Keys returns n keys from a pool that `idgen keys create` made.
func (c *Client) Keys(ctx context.Context, pool string, n int) ([]Key, error) {
	if err := protocol.CheckName(pool); err != nil {
		return nil, err
	}
	return takeCounted(ctx, c, counter{protocol.OpKeys, pool}, n, fetchKeys)
}

// NextKey returns one key from a pool.
func (c *Client) NextKey(ctx context.Context, pool string) (Key, error) {
	return only(c.Keys(ctx, pool, 1))
}

func fetchKeys(conn *connection, op protocol.Op, pool []byte) fetch[Key] {
	return func(l limit, keys []Key, count int) ([]Key, error) {
		reply, err := conn.ask(l, op, count, pool)
		if err != nil {
			return nil, err
		}
		if keys, err = appendKeys(keys, reply, count); err != nil {
			return nil, conn.reject(err)
		}
		return keys, nil
	}
}

func appendKeys(keys []Key, reply []byte, count int) ([]Key, error) {
	const expirySize = 8
	if len(reply) <= expirySize {
		return nil, errors.New("it holds no key")
	}
	var expires time.Time
	if ms := binary.BigEndian.Uint64(reply); ms != 0 {
		expires = time.UnixMilli(int64(ms)).UTC()
	}
	most := len(keys) + count
	// The keys share this one string.
	for lines := string(reply[expirySize:]); lines != ""; {
		end := strings.IndexByte(lines, '\n')
		if end < 1 {
			return nil, errors.New("a key is empty or lacks its newline")
		}
		if len(keys) == most {
			return nil, fmt.Errorf("it holds more than the %d keys asked for", count)
		}
		keys, lines = append(keys, Key{lines[:end], expires}), lines[end+1:]
	}
	return keys, nil
}
