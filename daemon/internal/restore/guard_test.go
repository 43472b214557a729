package restore

import (
	"testing"
	"time"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/state/memory"
	"example.com/idgen/daemon/internal/state/resume"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/protocol/layout"
)

// Two reads are under way while a doubt is recorded, and the one that still shows the silence returns last.
func TestAnOvertakenReadMakesNoWitness(t *testing.T) {
	l, err := layout.Parse("thread")
	if err != nil {
		t.Fatal(err)
	}
	now := l.TimeOf(0).Add(time.Hour)
	g := NewGuard(Config{
		Memory: memory.New(memory.Snapshot{}, memory.Config{}), Resume: resume.None(nil), Layout: l, OnChange: func() {},
		Clock: clock.New(func() (time.Time, time.Duration) { return now, time.Minute }, 10*time.Second),
	})
	r := fleet.NewRecord("fleet", l, fleet.Terms{TTL: time.Minute})
	r.Format = fleet.Format
	silent := pulse{beat: beat{Count: 5, TimeMS: now.Add(-10 * time.Minute).UnixMilli()}}
	doubted := pulse{beat: beat{Count: 6, TimeMS: now.UnixMilli()}, Doubt: &doubt{Fence: fenceAt(now, r.Terms(), l, time.Second), Last: silent.beat}}

	beforeBoth := g.config.Memory.Recall()
	g.judge(beforeBoth, reading{fleet: &r, pulse: doubted}, store.Unknown)
	g.judge(beforeBoth, reading{fleet: &r, pulse: silent}, store.Unknown)
	standing := g.judge(g.config.Memory.Recall(), reading{fleet: &r, pulse: doubted}, store.Unknown)
	if standing.Trust != Trusted || !standing.Doubted || g.presence.lifts != 0 {
		t.Errorf("a newcomer would lift the doubt: its standing is %+v, and its presence %+v", standing, g.presence)
	}
}
