package lease

import (
	"strings"
	"testing"

	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/state/memory"
	"example.com/idgen/daemon/internal/store"
)

func TestWhichNumbersADaemonLeavesAlone(t *testing.T) {
	choices := Range(0, 31)
	if spare := choices.Spare().String(); spare != "28,30" || Range(0, 1023).Spare().Len() != 64 || Range(0, 6).Spare().Len() != 0 {
		t.Fatalf("the spare numbers of %s are %s", choices, spare)
	}
	// takes returns all the numbers that the daemon may pick while only some are not held.
	takes := func(s situation, free ...uint64) (string, fleet.Machines) {
		found := fleet.Machines{}
		for number := range choices.All() {
			if !Of(free...).Has(number) {
				found[number] = fleet.Stored{Machine: fleet.Machine{Member: "other"}, Entry: store.Entry{Index: 1, Holder: "other"}}
			}
		}
		found[2] = fleet.Stored{Machine: fleet.Aside("shop", 0), Entry: store.Entry{Index: 1}}
		var picked []uint64
		for s.random[3] = range choices.Len() {
			if number, ok := s.pick(choices, found); ok {
				picked = append(picked, number)
			}
		}
		return Of(picked...).String(), found
	}
	usual := newScene(t).situation
	afterALoss, remembering := usual, usual
	afterALoss.standing.Fence = fleet.Fence{RaisedAt: 10, Even: 20, Odd: 30}
	returning := afterALoss
	returning.lastNumber = new(uint64(30))
	remembering.aside = map[uint64]memory.Aside{4: {}}
	for name, c := range map[string]struct {
		situation
		free []uint64
		want string
	}{
		"spare ones come last":         {usual, []uint64{4, 28, 29, 30}, "4,29"},
		"but are better than none":     {usual, []uint64{28, 30}, "28,30"},
		"except after a loss":          {afterALoss, []uint64{28, 30}, ""},
		"unless it was its own":        {returning, []uint64{28, 30}, "30"},
		"a remembered one is not free": {remembering, []uint64{4, 6}, "6"},
	} {
		got, found := takes(c.situation, c.free...)
		if got != c.want {
			t.Errorf("%s: of %v it takes %q, want %q", name, c.free, got, c.want)
		}
		if why := c.whyNone(choices, found).Reason; c.want == "" && !strings.Contains(why, "3 set aside or spare") {
			t.Errorf("%s: it says %s", name, why)
		}
	}
}
