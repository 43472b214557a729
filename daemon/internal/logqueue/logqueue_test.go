package logqueue

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
)

// destination takes a line only once open is closed, and refuses the line "bad".
type destination struct {
	open  chan struct{}
	lines []string
}

func (d *destination) Write(line []byte) (int, error) {
	<-d.open
	if string(line) == "bad" {
		return 0, errors.New("refused")
	}
	d.lines = append(d.lines, string(line))
	return len(line), nil
}

func notice(dropped uint64) []byte { return fmt.Append(nil, "dropped ", dropped) }

func TestEveryLineIsWrittenInOrderOrCounted(t *testing.T) {
	// One line is with the destination, beside those in the queue.
	const kept = Capacity + 1
	for _, count := range []int{1, kept, kept + 1, 3 * kept} {
		synctest.Test(t, func(t *testing.T) {
			out := &destination{open: make(chan struct{})}
			w := New(out, notice)
			var want []string
			for i := range count {
				fmt.Fprint(w, i)
				want = append(want, fmt.Sprint(i))
			}
			_ = w.Sync() // it must give up
			dropped := max(count-kept, 0)
			if dropped > 0 {
				want = append(want[:kept], fmt.Sprint("dropped ", dropped))
			}
			close(out.open)
			_ = w.Sync()
			if !slices.Equal(out.lines, want) || w.Dropped() != uint64(dropped) {
				t.Errorf("of %d lines, %d were dropped and %d written, the last being %q", count, w.Dropped(), len(out.lines), out.lines[len(out.lines)-1])
			}
		})
	}
}

func TestRefusedLinesAreReportedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out := &destination{open: make(chan struct{})}
		close(out.open)
		w := New(out, notice)
		for _, line := range []string{"bad", "bad", "a", "b", "bad", "c"} {
			fmt.Fprint(w, line)
		}
		if want := []string{"a", "dropped 2", "b", "c", "dropped 1"}; !slices.Equal(out.lines, want) {
			t.Errorf("got %q, want %q", out.lines, want)
		}
	})
}
