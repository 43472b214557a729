package restore

import (
	"testing"
	"time"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/store"
)

// A look is one read of the pulse. Its times are in seconds.
type look struct {
	at      int64 // on the reader's monotonic clock, and on a right wall clock
	count   uint64
	dated   int64
	history store.History
	ahead   int64 // by how much the reader's wall clock is
	want    Trust
}

func TestJudge(t *testing.T) {
	const year = 365 * 24 * 3600
	for name, looks := range map[string][]look{
		"a newcomer beside a running daemon":    {{at: 100, count: 5, dated: 71, want: Trusted}},
		"a newcomer in silence":                 {{at: 100, count: 5, dated: 70, want: Silent}, {at: 102, count: 6, dated: 101, want: Trusted}},
		"a newcomer in a store without a pulse": {{at: 100, want: Silent}},
		"a beat from the future":                {{at: 100, count: 5, dated: 111, want: Silent}},
		"a witness of an outage":                {{at: 100, count: 5, dated: 95, want: Trusted}, {at: 9000, count: 6, dated: 105, want: RollCall}},
		"a daemon that was cut off before":      {{at: 100, count: 5, dated: 95, want: Trusted}, {at: 9000, count: 60, dated: 500, want: Silent}},
		"a second restore, of a later snapshot": {{at: 100, count: 5, dated: 50, want: Silent}, {at: 102, count: 7, dated: 70, want: Silent}},
		"a clock that is a year ahead": {
			{at: 100, count: 5, dated: 95, ahead: year, want: Silent}, {at: 106, count: 6, dated: 105, ahead: year, want: Silent},
			{at: 116, count: 7, dated: 115, ahead: year, want: WrongClock},
		},
		"a running daemon whose clock steps": {
			{at: 100, count: 5, dated: 95, want: Trusted}, {at: 110, count: 6, dated: 105, ahead: year, want: Trusted},
			{at: 120, count: 7, dated: 115, ahead: year, want: Trusted}, {at: 130, count: 8, dated: 125, ahead: year, want: Trusted},
		},
		"an idle store that has run on": {{at: 100, count: 5, dated: 95, want: Trusted}, {at: 90000, count: 60, dated: 500, history: store.Unbroken, want: Trusted}},
		"a wrong clock beside such a store": {
			{at: 100, count: 5, dated: 95, ahead: year, history: store.Unbroken, want: Silent},
			{at: 106, count: 6, dated: 105, ahead: year, history: store.Unbroken, want: Silent},
			{at: 116, count: 7, dated: 115, ahead: year, history: store.Unbroken, want: WrongClock},
		},
		"a recent beat on a promoted copy":   {{at: 100, count: 5, dated: 99, history: store.Broken, want: Silent}},
		"a witness of a restart of a server": {{at: 100, count: 5, dated: 99, history: store.Unbroken, want: Trusted}, {at: 102, count: 5, dated: 99, history: store.Broken, want: RollCall}},
	} {
		var p presence
		for i, l := range looks {
			wall := time.Unix(l.at+l.ahead, 0)
			now := clock.Instant{Time: wall, Wall: wall, Mono: time.Duration(l.at) * time.Second}
			var got Trust
			p, got = p.judge(pulse{beat: beat{Count: l.count, TimeMS: l.dated * 1000}}, l.history, now, timingOf(fleet.Terms{TTL: time.Minute}, 10*time.Second))
			if got != l.want {
				t.Errorf("%s, look %d: got %v, want %v", name, i+1, got, l.want)
			}
		}
	}
}

func TestAWitnessWhoseBeatLandedUnconfirmedIsStillOne(t *testing.T) {
	p := presence{last: beat{Count: 5, TimeMS: 95_000}, tried: beat{Count: 6, TimeMS: 200_000}}
	now := clock.Instant{Time: time.Unix(300, 0), Wall: time.Unix(300, 0), Mono: 300 * time.Second}
	if _, got := p.judge(pulse{beat: p.tried}, store.Unknown, now, timingOf(fleet.Terms{TTL: time.Minute}, 0)); got != RollCall {
		t.Errorf("got %v", got)
	}
}
