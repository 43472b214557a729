// Package peers holds the tests of package stateless that need other modules.
// Beside it, they would make `go mod tidy` download those for every user of the Go client.
package peers

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"go.mongodb.org/mongo-driver/v2/bson"
	"pgregory.net/rapid"

	"example.com/idgen/protocol/stateless"
)

// rfcTime is the time of RFC 9562's example.
var rfcTime = time.Date(2022, 2, 22, 19, 22, 22, 0, time.UTC)

func TestGoogleUUIDAcceptsBothVersions(t *testing.T) {
	s := stateless.New(func() time.Time { return rfcTime })
	for version, raw := range map[uuid.Version][]byte{4: s.AppendUUID4(nil, 500), 7: s.AppendUUID7(nil, 500)} {
		for one := range slices.Chunk(raw, 16) {
			id, err := uuid.FromBytes(one)
			if err != nil || id.Version() != version || id.Variant() != uuid.RFC4122 {
				t.Fatalf("%x is not of version %d: %v", one, version, err)
			}
			if version == 7 && (!time.Unix(id.Time().UnixTime()).Equal(rfcTime) || !strings.HasPrefix(id.String(), "017f22e2-79b0-7")) {
				t.Fatalf("%s is not of %v", id, rfcTime)
			}
		}
	}
}

func TestUUID7RisesWhateverTheClockDoes(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		now, latest := rfcTime, int64(0)
		s := stateless.New(func() time.Time { return now })
		var last []byte
		for range 10 {
			now = now.Add(rapid.SampledFrom([]time.Duration{0, time.Millisecond, -time.Millisecond, time.Hour, -time.Hour}).Draw(r, "step"))
			latest = max(latest, now.UnixMilli())
			count := rapid.SampledFrom([]int{1, 2, 5000}).Draw(r, "count")
			for one := range slices.Chunk(s.AppendUUID7(nil, count), 16) {
				if bytes.Compare(one, last) <= 0 || int64(binary.BigEndian.Uint64(one)>>16) != latest {
					r.Fatalf("%x follows %x at %x", one, last, latest)
				}
				last = one
			}
		}
	})
}

func TestBSONAcceptsObjectIDs(t *testing.T) {
	for seconds, want := range map[int64]string{
		0x7FFFFFFF: "2038-01-19T03:14:07Z", 0x80000000: "2038-01-19T03:14:08Z", 0xFFFFFFFF: "2106-02-07T06:28:15Z",
	} {
		raw := stateless.New(func() time.Time { return time.Unix(seconds, 0) }).AppendObjectIDs(nil, 2)
		id, err := bson.ObjectIDFromHex(hex.EncodeToString(raw[:12]))
		if got := id.Timestamp().Format(time.RFC3339); err != nil || got != want {
			t.Errorf("%x has the time %s, want %s: %v", raw[:12], got, want, err)
		}
		first, second := binary.BigEndian.Uint32(raw[8:]), binary.BigEndian.Uint32(raw[20:])
		if !bytes.Equal(raw[:9], raw[12:21]) || (second-first)&0xFFFFFF != 1 {
			t.Errorf("%x does not follow %x", raw[12:], raw[:12])
		}
	}
}
