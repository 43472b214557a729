package benchmarks

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// span stands for the values from first to last.
type span struct{ first, last uint64 }

// recorder notes the values that one goroutine gets, which must be positive and
// rise. It costs about a nanosecond a value, so it can sit in a measured loop.
type recorder struct {
	open   span // empty until the first value
	closed []span
	fault  error
}

func (t *recorder) add(first, last uint64) {
	if first != t.open.last+1 {
		t.jump(first)
	}
	t.open.last = last
}

func (t *recorder) jump(to uint64) {
	if to <= t.open.last && t.fault == nil {
		t.fault = fmt.Errorf("%d came after %d", to, t.open.last)
	}
	t.closed = append(t.closed, t.open)
	t.open.first = to
}

// ledger checks the values that one server issues over all trials.
type ledger struct {
	recorders []*recorder
	highest   uint64 // the highest value of the trials already checked
}

func (l *ledger) newRecorder() *recorder {
	t := &recorder{open: span{1, 0}}
	l.recorders = append(l.recorders, t)
	return t
}

// check verifies that each recorder's values rose, that no value came twice, and that all values lie above
// those of earlier trials. Because of that last rule, only the highest value needs to be kept.
func (l *ledger) check() error {
	var all harness.Ledger
	recorders, earlier := l.recorders, l.highest
	l.recorders = nil
	for i, t := range recorders {
		if t.fault != nil {
			return t.fault
		}
		source := fmt.Sprint("worker ", i)
		for _, s := range append(t.closed, t.open) {
			if s.last < s.first {
				continue // the span is empty
			}
			if s.first <= earlier {
				return fmt.Errorf("%d was issued to a connection made after %d was issued", s.first, earlier)
			}
			all.Add(source, protocol.Run{First: s.first, Length: uint32(s.last - s.first + 1), Step: 1})
			l.highest = max(l.highest, s.last)
		}
	}
	return all.Check()
}

// distinct sorts values and returns an error if two are equal. A trial draws millions of random
// values, which form no runs, so a harness.Ledger would take three times the memory.
func distinct(values []uint64) error {
	slices.Sort(values)
	for i := 1; i < len(values); i++ {
		if values[i] == values[i-1] {
			return fmt.Errorf("the value with the bits %016x was issued twice", values[i])
		}
	}
	return nil
}

func TestLedger(t *testing.T) {
	for name, c := range map[string]struct {
		recorders [][]span
		sound     bool
	}{
		"interleaved":          {[][]span{{{11, 12}, {13, 13}, {20, 29}}, {{14, 19}, {30, 30}}, {}}, true},
		"repeat on one":        {[][]span{{{11, 11}, {11, 11}}}, false},
		"falling":              {[][]span{{{15, 15}, {12, 12}}}, false},
		"ends meet":            {[][]span{{{11, 15}}, {{15, 16}}}, false},
		"one inside another":   {[][]span{{{11, 99}}, {{50, 50}}}, false},
		"from an earlier time": {[][]span{{{10, 11}}}, false},
	} {
		l := ledger{highest: 10}
		for _, spans := range c.recorders {
			recorder := l.newRecorder()
			for _, s := range spans {
				recorder.add(s.first, s.last)
			}
		}
		if err := l.check(); (err == nil) != c.sound {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestLedgerRemembersEarlierTrials(t *testing.T) {
	var l ledger
	l.newRecorder().add(1, 5)
	first := l.check()
	l.newRecorder().add(5, 6)
	if second := l.check(); first != nil || second == nil {
		t.Errorf("got %v, then %v", first, second)
	}
}

func TestCheckersAgreeWithASet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var l ledger
		var all []uint64
		seen, rising := map[uint64]bool{}, true
		for _, values := range rapid.SliceOfN(rapid.SliceOfN(rapid.Uint64Range(1, 20), 0, 3), 1, 3).Draw(t, "recorders") {
			recorder := l.newRecorder()
			for _, value := range values {
				recorder.add(value, value)
				seen[value] = true
			}
			all, rising = append(all, values...), rising && slices.IsSorted(values)
		}
		unique := len(seen) == len(all)
		if err := l.check(); (err == nil) != (unique && rising) {
			t.Fatalf("the ledger says %v", err)
		}
		if err := distinct(all); (err == nil) != unique {
			t.Fatalf("distinct says %v", err)
		}
	})
}
