package stateless

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"example.com/idgen/protocol"
	"example.com/idgen/protocol/alphabet"
)

// rfcTime is the time of RFC 9562's example.
var rfcTime = time.Date(2022, 2, 22, 19, 22, 22, 0, time.UTC)

func sourceAt(now *time.Time) *Source { return New(func() time.Time { return *now }) }

// varyingBits returns the bits that are 0 in some of the UUIDs and 1 in others.
func varyingBits(raw []byte) string {
	varying := make([]byte, uuidSize)
	for i, b := range raw {
		varying[i%uuidSize] |= b ^ raw[i%uuidSize]
	}
	return hex.EncodeToString(varying)
}

func TestEveryRandomBitVaries(t *testing.T) {
	now := rfcTime
	s := sourceAt(&now)
	if got := varyingBits(s.AppendUUID4(nil, 200)); got != "ffffffffffff0fff3fffffffffffffff" {
		t.Errorf("version 4 varies in %s", got)
	}
	var firsts []byte
	for range 200 {
		now = now.Add(time.Millisecond)
		firsts = s.AppendUUID7(firsts, 1)
	}
	if got := varyingBits(firsts)[12:]; got != "07ff3fffffffffffffff" {
		t.Errorf("version 7 varies in %s", got)
	}
	// The random bytes are read into the buffer that the UUIDs then overwrite, so a wrong offset would make some of
	// them repeat or stay constant.
	tails := map[string]bool{}
	for one := range slices.Chunk(s.AppendUUID7(nil, 200), uuidSize) {
		tails[string(one[12:])] = true
	}
	if len(tails) < 199 {
		t.Errorf("a batch of 200 has %d different tails", len(tails))
	}
}

func TestUUID7RisesAcrossTheCountersCarries(t *testing.T) {
	s := sourceAt(&rfcTime)
	raw := s.AppendUUID7(nil, 1)[:0]
	for _, counter := range []uint64{1<<uuid7LowBits - 2, 1<<uuid7CounterBits - 4} {
		s.uuid7.counter = counter
		raw = s.AppendUUID7(s.AppendUUID7(raw, 4), 4)
	}
	ids := slices.Collect(slices.Chunk(raw, uuidSize))
	for i := 1; i < len(ids); i++ {
		if bytes.Compare(ids[i], ids[i-1]) <= 0 || ids[i][6]>>4 != 7 || ids[i][8]>>6 != 2 {
			t.Fatalf("%x follows %x", ids[i], ids[i-1])
		}
	}
}

func TestSourcesDifferInRandomBytesAndCounter(t *testing.T) {
	processes, counters := map[string]bool{}, map[string]bool{}
	for range 10 {
		id := sourceAt(&rfcTime).AppendObjectIDs(nil, 1)
		processes[string(id[4:9])], counters[string(id[9:])] = true, true
	}
	if len(processes) < 9 || len(counters) < 9 {
		t.Fatalf("10 sources have %d random values and %d counters", len(processes), len(counters))
	}
}

func TestObjectIDsOutlastTheCounterAndAStepBack(t *testing.T) {
	now := rfcTime
	s := sourceAt(&now)
	seen := map[[9]byte][]uint64{}
	var buffer []byte
	// A step back to a second that was used comes first, and then more than 2^24 in one second.
	for batch := range 260 {
		now = rfcTime
		if batch == 1 {
			now = now.Add(time.Second)
		}
		buffer = s.AppendObjectIDs(buffer[:0], 1<<16)
		var start [9]byte
		var counters []uint64
		for id := range slices.Chunk(buffer, objectIDSize) {
			if [9]byte(id) != start {
				if start = [9]byte(id); seen[start] == nil {
					seen[start] = make([]uint64, 1<<objectIDCounterBits/64)
				}
				counters = seen[start]
			}
			counter := binary.BigEndian.Uint32(id[8:]) & objectIDCounterMask
			if counters[counter/64]>>(counter%64)&1 != 0 {
				t.Fatalf("%x was issued twice", id)
			}
			counters[counter/64] |= 1 << (counter % 64)
		}
	}
	if len(seen) != 3 {
		t.Fatalf("%d pairs of second and random bytes were used, want 3", len(seen))
	}
}

func TestConcurrentCallersGetDifferentValues(t *testing.T) {
	s := New(time.Now)
	var seen sync.Map
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for range 2000 {
				// Without its random tail, a version 7 UUID must be unique too.
				for _, value := range [][]byte{s.AppendUUID7(nil, 1)[:12], s.AppendObjectIDs(nil, 1)} {
					if _, repeated := seen.LoadOrStore(string(value), true); repeated {
						t.Errorf("%x was issued twice", value)
					}
				}
			}
		})
	}
	group.Wait()
}

func TestTokensUseTheirWholeAlphabetEvenly(t *testing.T) {
	s := New(time.Now)
	for name, meant := range map[string]string{
		"": "base62", "base64url": "base64url", "base32": "base32", "digits": "digits", "printable": "printable",
	} {
		characters, _ := alphabet.Characters(meant)
		tokens, err := s.AppendTokens([]byte("kept"), 100, 128, name)
		if err != nil || len(tokens) != 4+12800 || string(tokens[:4]) != "kept" {
			t.Fatalf("%s: %d bytes, %v", meant, len(tokens), err)
		}
		if used := slices.Compact(slices.Sorted(slices.Values(tokens[4:]))); !slices.Equal(used, slices.Sorted(slices.Values([]byte(characters)))) {
			t.Errorf("%s: the tokens use %s", meant, used)
		}
		// Fed each byte once, an unbiased mapping gives each character equally often.
		every := make([]byte, 256)
		for i := range every {
			every[i] = byte(i)
		}
		spelled := every[:spell(every, characters)]
		for _, c := range []byte(characters) {
			if got := bytes.Count(spelled, []byte{c}); got != 256/len(characters) {
				t.Errorf("%s: %d bytes become %c", meant, got, c)
			}
		}
	}
}

func TestBadTokenRequestsChangeNothing(t *testing.T) {
	for _, bad := range []struct {
		count, length int
		alphabet      string
	}{{1, 15, ""}, {1, 129, ""}, {1, 0, ""}, {-1, 16, ""}, {1, 16, "hex"}} {
		got, err := New(time.Now).AppendTokens([]byte("kept"), bad.count, bad.length, bad.alphabet)
		if string(got) != "kept" || !errors.Is(err, &protocol.Error{Status: protocol.BadRequest}) {
			t.Errorf("%+v: got %q, %v", bad, got, err)
		}
	}
}

func BenchmarkBatchesOf1000(b *testing.B) {
	s := New(time.Now)
	for name, fill := range map[string]func([]byte, int) []byte{
		"uuid4": s.AppendUUID4, "uuid7": s.AppendUUID7, "objectid": s.AppendObjectIDs,
		"token": func(dst []byte, count int) []byte {
			dst, _ = s.AppendTokens(dst, count, 32, "")
			return dst
		},
	} {
		b.Run(name, func(b *testing.B) {
			var buffer []byte
			for b.Loop() {
				buffer = fill(buffer[:0], 1000)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/1000, "ns/value")
		})
	}
}
