package sequence

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/protocol"
)

// reread returns a sequence as the store would give it back, which also checks it.
func reread(t rapid.TB, r *Record) *Record {
	t.Helper()
	stored, err := Kind.Decode("s", record.Encode(r))
	if err != nil {
		t.Fatal(err)
	}
	return stored.(*Record)
}

// A history is the states through which one name goes, and the values that it issues on the way.
type history struct {
	*Record
	above uint64 // all values so far are below it
}

func anySequence(t *rapid.T) *Record {
	start := rapid.Uint64Range(0, 60).Draw(t, "start")
	return &Record{Start: start, Stride: rapid.Uint64Range(1, 9).Draw(t, "stride"), Max: start + rapid.Uint64Range(0, 400).Draw(t, "span")}
}

// step draws, changes the max or creates the sequence again, and requires that neither its values nor its position fall.
func (h *history) step(t *rapid.T) {
	before, next := h.Position(), reread(t, h.Record)
	switch rapid.IntRange(0, 3).Draw(t, "action") {
	case 0:
		fresh := anySequence(t)
		if fresh.Succeed(next, time.Time{}) == nil {
			fresh.Revision, next = next.Revision, fresh
			next.Revise()
		}
	case 1:
		wanted := *next
		wanted.Max = next.Start + rapid.Uint64Range(0, 400).Draw(t, "span")
		if next.Adjust(&wanted, time.Time{}) == nil {
			next.Revise()
		}
	default:
		if count, err := next.Reserve(rapid.Uint64Range(1, 20).Draw(t, "count"), true, time.Time{}); err == nil {
			run := Run(counter.Block{First: next.Next - count, Count: count, Record: next})
			if run.First < h.above || run.Last() > next.Max {
				t.Fatalf("%s issued %v, and had issued values up to just below %d", next.Settings(), run, h.above)
			}
			h.above = run.Last() + 1
		}
	}
	h.Record = reread(t, next)
	if h.Position().Before(before) {
		t.Fatalf("the position fell from %+v to %+v, which daemons would take for a rollback", before, h.Position())
	}
}

func (h *history) steps(t *rapid.T) {
	for range rapid.IntRange(0, 8).Draw(t, "steps") {
		h.step(t)
	}
}

func TestNoChangeAndNoMergeOfHistoriesRepeatsAValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		kept := history{Record: anySequence(t)}
		kept.steps(t)
		lost := kept
		kept.steps(t)
		lost.steps(t)
		merged := history{reread(t, kept.Record), max(kept.above, lost.above)}
		merged.Absorb(lost.Record, time.Time{})
		if merged.Position().Before(kept.Position()) || merged.Position().Before(lost.Position()) {
			t.Fatalf("%+v is before %+v or %+v, so a daemon would put that back for ever", merged.Position(), kept.Position(), lost.Position())
		}
		merged.steps(t)
	})
}

// The history that was lost may have raised the max, and gone on.
func TestAMarginBeyondTheMaxIsSkippedWhenTheMaxRises(t *testing.T) {
	r, wanted := tens(10), tens(0)
	r.Skip(2, time.Time{})
	r.Skip(3, time.Time{}) // Each recovery stands for another history, which may have gone on from the last.
	wanted.Max = 1000
	if err := r.Adjust(wanted, time.Time{}); err != nil || r.Show(r.Next) != 160 {
		t.Errorf("goes on at %d, want 160: %v", r.Show(r.Next), err)
	}
}

func TestAdjustSaysWhyASettingCannotChange(t *testing.T) {
	for want, changes := range map[string]protocol.SequenceSettings{
		"its start, 10":    {Start: new(uint64(20))},
		"its stride, 10":   {Stride: new(uint64(5))},
		"values up to 50,": {Max: new(uint64(49))},
		"has scopes":       {Scoped: new(true)},
	} {
		r := tens(5)
		wanted, err := r.with(changes)
		if err == nil {
			err = r.Adjust(wanted, time.Time{})
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}
