package service

import (
	"strings"
	"testing"
	"time"

	"example.com/idgen/daemon/internal/counter/sequence"
)

// drawFor draws as fast as the limit allows, in requests of 65,536 every millisecond, and returns how many values that gave.
func drawFor(l *drainLimit, who drawer, capacity uint64, duration time.Duration) (drawn uint64, refusal error) {
	for now := time.Duration(0); now < duration && drawn < capacity; now += time.Millisecond {
		if err := l.check(who, now); err != nil {
			refusal = err
			continue
		}
		l.charge(who, 65536, capacity, now)
		drawn += 65536
	}
	return drawn, refusal
}

func TestOneUserCannotUseUpACounterQuickly(t *testing.T) {
	const capacity = 1 << 31
	l, greedy := newDrainLimit(24*time.Hour), drawer{uid: 1000, kind: sequence.Kind, name: "orders"}
	drawn, refusal := drawFor(l, greedy, capacity, time.Minute)
	if allowed := uint64(capacity/100 + capacity/(24*60)); drawn < allowed-65536 || drawn > allowed+65536 {
		t.Errorf("a minute gave %d values, not about %d", drawn, allowed)
	}
	if refusal == nil || !strings.Contains(refusal.Error(), "sequence orders") || !strings.Contains(refusal.Error(), "--drain-time") {
		t.Errorf("the refusal was %v", refusal)
	}
	for _, other := range []drawer{{uid: 1001, kind: sequence.Kind, name: "orders"}, {uid: 1000, kind: sequence.Kind, name: "invoices"}} {
		if err := l.check(other, time.Second); err != nil {
			t.Errorf("%+v was refused too: %v", other, err)
		}
	}
}

func TestWhatTheDrainLimitLeavesAlone(t *testing.T) {
	for name, test := range map[string]struct {
		drainTime time.Duration
		capacity  uint64
	}{"a small counter": {time.Hour, 1_000_000}, "a 63-bit one": {time.Hour, 1 << 63}, "a limit that is off": {0, 1 << 31}} {
		if _, refusal := drawFor(newDrainLimit(test.drainTime), drawer{kind: sequence.Kind}, test.capacity, 10*time.Second); refusal != nil {
			t.Errorf("%s: %v", name, refusal)
		}
	}
}
