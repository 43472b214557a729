package fleet

import (
	"testing"
	"time"

	"example.com/idgen/daemon/internal/record"
)

func TestWithFence(t *testing.T) {
	l := mustLayout(t, "thread")
	l.Epoch = time.UnixMilli(0)
	// The fence is raised at tick 1,000, with a tolerance of 10.
	type outcome struct {
		format        int
		even, odd, at int64
	}
	for name, test := range map[string]struct {
		change func(stored, known *Record)
		want   outcome
	}{
		"only short leases":                 {func(_, _ *Record) {}, outcome{2, 1071, 1071, 1000}},
		"a long reservation":                {func(s, _ *Record) { s.LongestReservationMS = 5000 }, outcome{2, 1071, 6011, 1000}},
		"one that only the daemon knows of": {func(_, k *Record) { k.Writes, k.LongestReservationMS = 9, 5000 }, outcome{2, 1071, 6011, 1000}},
		"terms on their way out":            {func(s, _ *Record) { s.EndingTTLMS = 500 }, outcome{2, 1511, 1511, 1000}},
		"a lease that is known to be over":  {func(s, k *Record) { s.LongestTTLMS, k.Writes = 500, 9 }, outcome{2, 1071, 1071, 1000}},
		"a lease after the daemon's time":   {func(s, _ *Record) { s.LongestTTLMS, s.Writes = 500, 9 }, outcome{2, 1511, 1511, 1000}},
		"a later fence was lost":            {func(_, k *Record) { k.Fence, k.LongFence, k.FencedAt = 3000, 4000, 1005 }, outcome{2, 3000, 4000, 1005}},
		"a lowering was lost": {func(s, k *Record) {
			s.Fence, s.LongFence, s.FencedAt = 9000, 9000, 8000
			k.Fence, k.LoweredFence, k.Writes = 9000, 500, 9
		}, outcome{2, 1071, 1071, 1000}},
		"format 1":             {func(s, k *Record) { s.Format, k.Format = 1, 1 }, outcome{1, 1071, 1071, 0}},
		"the upgrade was lost": {func(s, k *Record) { s.Format, k.Writes, k.LongestReservationMS = 1, 9, 5000 }, outcome{2, 1071, 6011, 1000}},
	} {
		stored := Record{Header: record.Header{Format: Format2}, Identity: "ours", LongestTTLMS: 60, Writes: 5}
		known := stored
		test.change(&stored, &known)
		fenced := withFence(stored, known, l, time.UnixMilli(1000), 10*time.Millisecond)
		if got := (outcome{fenced.Format, fenced.FenceFor(0), fenced.FenceFor(1), fenced.FencedAt}); got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
		if !fenced.NeedsRecovery || fenced.Fence <= max(stored.Fence, known.Fence) {
			t.Errorf("%s: %+v does not count as a new fence", name, fenced)
		}
	}
}

func TestDetectOverlap(t *testing.T) {
	l := mustLayout(t, "thread")
	l.Epoch = time.UnixMilli(0)
	const ownCeiling = 1000
	for name, test := range map[string]struct {
		successor Machine
		fence     int64
		want      Verdict
	}{
		"a successor from the ceiling on":    {Machine{Writes: 9, Member: "m", Floor: 1000}, 0, Intact},
		"a successor below it":               {Machine{Writes: 9, Member: "m", Floor: 999, TimeMS: 5000}, 0, WentBack},
		"the same, behind a fence":           {Machine{Writes: 9, Member: "m", Floor: 999}, 1000, AlreadyFenced},
		"the first release, in time":         {Machine{Writes: 9, TimeMS: 999}, 0, Intact},
		"the first release, before its time": {Machine{Writes: 9, TimeMS: 998}, 0, WentBack},
		"an import":                          {Machine{Writes: 9, Nonce: ImportNonce}, 0, Intact},
	} {
		if got := DetectOverlap(6, ownCeiling, test.successor, Record{Fence: test.fence}, l); got.Verdict != test.want {
			t.Errorf("%s: got %+v, want the verdict %d", name, got, test.want)
		}
	}
}
