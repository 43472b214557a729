package keys

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/protocol"
)

var noon = time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)

func newPool(t rapid.TB, settings protocol.PoolSettings) *Record {
	t.Helper()
	if settings.Filter == nil && settings.Blocklist == nil {
		settings.Filter = new(false) // so that each position gives a key
	}
	r, err := New(settings)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func draw(r *Record, count uint64, now time.Time) ([]string, error) {
	count, err := r.Reserve(count, true, now)
	if err != nil {
		return nil, err
	}
	return strings.Fields(string(Append(nil, counter.Block{First: r.Next - count, Count: count, Record: r}))), nil
}

// If this fails, stored pools would issue keys that they have issued before.
func TestTheMappingFromPositionsToKeysIsPinned(t *testing.T) {
	r := newPool(t, protocol.PoolSettings{Prefix: "p-", TTLMS: 1000})
	r.Secret = bytes.Repeat([]byte{7}, secretBytes)
	first, _ := draw(r, 2, noon)
	r.Next, r.Tail, r.Marks = r.space(6)-1, r.space(6)-1, nil
	acrossTheLap, _ := draw(r, 2, noon)
	r.grow()
	longer, _ := draw(r, 1, noon)
	want := []string{"p-Veua6V", "p-De9vz6", "p-zyBpnA", "p-Veua6V", "p-pbroYS3"}
	if got := slices.Concat(first, acrossTheLap, longer); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAFullPoolWithATTLGrowsOnlyForAWaitingCallerAndThenIsExhausted(t *testing.T) {
	r := newPool(t, protocol.PoolSettings{Alphabet: "digits", MaxLength: new(7), TTLMS: 1000})
	for _, step := range []struct {
		urgent bool
		count  uint64
		length int
	}{{false, 1e6, 6}, {false, 0, 6}, {true, 1e7, 7}, {true, 0, 7}} {
		count, err := r.Reserve(1e9, step.urgent, noon)
		_, exhausted := errors.AsType[counter.ExhaustedError](err)
		if count != step.count || r.Length != step.length || exhausted != (count == 0) {
			t.Fatalf("want %+v, got %d keys of length %d, %v", step, count, r.Length, err)
		}
	}
}

func TestNoPositionReturnsBeforeItsQuarantineEndsAndTheRecordStaysSmall(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ttl := rapid.Int64Range(1, 1e10).Draw(t, "ttl")
		r := newPool(t, protocol.PoolSettings{Alphabet: "digits", MaxLength: new(6), TTLMS: ttl, QuarantineMS: new(ttl / 3)})
		life := time.Duration(r.lifeMS()) * time.Millisecond
		stride, want := life/time.Duration(rapid.IntRange(2, 400).Draw(t, "writes a life")), rapid.Uint64Range(1, 50_000).Draw(t, "want")
		type taking struct {
			first uint64
			at    time.Time
		}
		var live []taking
		now := noon
		for range 600 {
			now = now.Add(stride)
			if count, _ := r.Reserve(want, true, now); count > 0 {
				live = append(live, taking{r.Next - count, now})
			}
			for len(live) > 0 && now.Sub(live[0].at) > life {
				live = live[1:]
			}
			if len(live) > 0 && r.Next-live[0].first > 1e6 {
				t.Fatalf("position %d is still live, and %d has been taken", live[0].first, r.Next-1)
			}
		}
		if size := len(record.Encode(r)); size > 16<<10 || r.Validate() != nil {
			t.Fatalf("the record has %d bytes: %v", size, r.Validate())
		}
		if r.Tidy(now.Add(life + life/100)); r.free() != 1e6 {
			t.Fatalf("a life later, only %d keys are free", r.free())
		}
	})
}

func TestASkipCarriesOverIntoTheNextLength(t *testing.T) {
	r := newPool(t, protocol.PoolSettings{Alphabet: "digits"})
	r.Next = 999_990
	if r.Skip(30, noon); r.Length != 7 || r.Next-r.Base != 20 {
		t.Errorf("the pool is %d keys into length %d", r.Next-r.Base, r.Length)
	}
}

func TestCouldMeet(t *testing.T) {
	plain := protocol.PoolSettings{}
	for _, test := range []struct {
		a, b protocol.PoolSettings
		want bool
	}{
		{plain, plain, true},
		{plain, protocol.PoolSettings{Prefix: "e"}, true},
		{plain, protocol.PoolSettings{Prefix: "abc"}, false}, // 9 characters at the least
		{plain, protocol.PoolSettings{Prefix: "~"}, false},
		{plain, protocol.PoolSettings{Length: new(9)}, false},
		{protocol.PoolSettings{Prefix: "p"}, protocol.PoolSettings{Prefix: "e"}, false},
	} {
		a, b := newPool(t, test.a), newPool(t, test.b)
		if a.CouldMeet(b) != test.want || b.CouldMeet(a) != test.want {
			t.Errorf("%s and %s: want %t", a.Settings(), b.Settings(), test.want)
		}
	}
}
