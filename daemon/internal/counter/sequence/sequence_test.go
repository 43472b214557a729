package sequence

import (
	"strings"
	"testing"
	"time"

	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/restore"
	"example.com/idgen/protocol"
)

// tens returns the sequence 10, 20, ..., 100 with some positions taken.
func tens(taken uint64) *Record {
	return &Record{Progress: counter.Progress{Next: taken}, Start: 10, Stride: 10, Max: 105}
}

func TestNewNamesTheSettingThatIsWrong(t *testing.T) {
	for want, settings := range map[string]protocol.SequenceSettings{
		"stride is 0":    {Stride: new(uint64(0))},
		"the block is":   {Block: new(uint64(1 << 32))},
		"signed 64-bit":  {Max: new(uint64(1 << 63))},
		"above the max ": {Start: new(uint64(6)), Max: new(uint64(5))},
	} {
		if _, err := New(settings); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestReserveStopsAtTheMax(t *testing.T) {
	for _, test := range []struct{ taken, want, count, last uint64 }{{0, 3, 3, 30}, {8, 3, 2, 100}, {10, 1, 0, 0}} {
		r := tens(test.taken)
		count, err := r.Reserve(test.want, true, time.Time{})
		if count != test.count || (err != nil) != (count == 0) || r.Left() != 10-test.taken-count {
			t.Errorf("%+v: got %d with %d left, %v", test, count, r.Left(), err)
		}
		if run := Run(counter.Block{First: test.taken, Count: count, Record: r}); count > 0 && run.Last() != test.last {
			t.Errorf("%+v: got %v", test, run)
		}
	}
}

func TestAdvance(t *testing.T) {
	for name, test := range map[string]struct {
		value, next, floor uint64
		refused            bool
	}{
		"below the start":     {value: 9, next: 3},
		"within what is out":  {value: 20, next: 3, floor: 2},
		"between two values":  {value: 59, next: 5, floor: 5},
		"onto a value":        {value: 60, next: 6, floor: 6},
		"onto the max":        {value: 105, next: 10, floor: 10},
		"above the max value": {value: 106, next: 3, refused: true},
	} {
		r := tens(3)
		_, err := Advance("tens", test.value)(r, restore.View{})
		if (err != nil) != test.refused || r.Next != test.next || r.Floor != test.floor {
			t.Errorf("%s: got %+v, %v", name, r.Progress, err)
		}
	}
}
