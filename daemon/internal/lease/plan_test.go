package lease

import (
	"errors"
	"testing"
	"time"

	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/protocol/layout"
)

// A scene is a daemon that holds the number 7 at tick 1,000, and finds the record as it left it. A tick is a Unix millisecond.
type scene struct {
	claim claim
	found stored
	situation
}

func newScene(t *testing.T) *scene {
	l, err := layout.Parse("thread")
	if err != nil {
		t.Fatal(err)
	}
	l.Epoch = time.UnixMilli(0)
	c := claim{state: held, number: 7, id: [2]uint64{1, 2}, process: 3, startedMS: 500, floor: 400, ceiling: 5000, writes: 20, sent: 20, index: 90}
	return &scene{
		claim: c,
		found: stored{Machine: fleet.Machine{Ceiling: 5000, Nonce: c.nonce(), Writes: 20, TimeMS: 900}, index: 90, session: "ours"},
		situation: situation{
			fleet: fleet.Record{Header: record.Header{Format: fleet.Format2}}, layout: l, now: time.UnixMilli(1000), tolerance: 100 * time.Millisecond,
		},
	}
}

// findOther replaces the record with another holder's.
func (s *scene) findOther(writes uint64, timeMS int64, session string) {
	s.found = stored{Machine: fleet.Machine{Ceiling: 800, Nonce: "other", Writes: writes, TimeMS: timeMS}, index: 50, session: session}
}

func (s *scene) startClaiming() {
	s.claim.state, s.claim.ceiling, s.claim.sent, s.claim.index = claiming, 0, 0, 0
}

func (s *scene) resume() { s.claim.state, s.claim.process, s.claim.index = resumed, 4, 0 }

// raiseFence raises fences at tick 990 that end at 2,000 for even numbers and at 9,000 for odd ones.
func (s *scene) raiseFence() { s.fleet.FencedAt, s.fleet.Fence, s.fleet.LongFence = 990, 2000, 9000 }

func TestPlan(t *testing.T) {
	type outcome struct {
		action       action
		floor, fence int64
	}
	for name, test := range map[string]struct {
		change func(*scene)
		want   outcome
	}{
		"a renewal":                       {func(*scene) {}, outcome{reserve, 400, 0}},
		"a write in doubt has landed":     {func(s *scene) { s.claim.sent, s.found.Writes = 21, 21 }, outcome{reserve, 400, 0}},
		"the session has ended":           {func(s *scene) { s.found.session = "" }, outcome{reserve, 400, 0}},
		"a release":                       {func(s *scene) { s.claim = s.claim.end(950) }, outcome{release, 950, 0}},
		"a release with nothing issued":   {func(s *scene) { s.claim = s.claim.end(0) }, outcome{release, 400, 0}},
		"a successor has the number":      {func(s *scene) { s.findOther(21, 950, "theirs") }, outcome{giveUp, 400, 0}},
		"a successor has come and gone":   {func(s *scene) { s.findOther(22, 950, "") }, outcome{giveUp, 400, 0}},
		"the record is damaged":           {func(s *scene) { s.found.err = errors.New("damaged") }, outcome{giveUp, 400, 0}},
		"a write that it never sent":      {func(s *scene) { s.found.Writes = 21 }, outcome{giveUp, 400, 0}},
		"a first write":                   {func(s *scene) { s.startClaiming(); s.findOther(20, 100, "") }, outcome{reserve, 800, 0}},
		"a rival came first":              {func(s *scene) { s.startClaiming(); s.findOther(21, 999, "theirs") }, outcome{giveUp, 400, 0}},
		"a rival came first and has gone": {func(s *scene) { s.startClaiming(); s.findOther(22, 999, "") }, outcome{giveUp, 400, 0}},
		"a withdrawal": {func(s *scene) {
			s.startClaiming()
			s.findOther(20, 100, "")
			s.claim = s.claim.end(0)
		}, outcome{release, 800, 0}},

		"resumed":                              {(*scene).resume, outcome{reserve, 400, 0}},
		"resumed, and a write in doubt landed": {func(s *scene) { s.resume(); s.claim.sent, s.found.Writes = 21, 21 }, outcome{reserve, 400, 0}},
		"resumed, but a twin came first":       {func(s *scene) { s.resume(); s.found.Writes = 21 }, outcome{giveUp, 400, 0}},
		"a twin has resumed the claim":         {func(s *scene) { s.claim.process, s.claim.sent, s.found.Writes = 4, 21, 21 }, outcome{giveUp, 400, 0}},
		"an earlier process's record is back":  {func(s *scene) { s.claim.process, s.found.Writes = 4, 15 }, outcome{reserve, 400, 0}},

		"a holder crosses the fence":           {(*scene).raiseFence, outcome{reserve, 400, 0}},
		"a resumed holder crosses it":          {func(s *scene) { s.raiseFence(); s.resume() }, outcome{reserve, 400, 0}},
		"it writes over its predecessor":       {func(s *scene) { s.raiseFence(); s.findOther(9, 450, "theirs") }, outcome{reserve, 400, 0}},
		"it yields to a blind newcomer":        {func(s *scene) { s.raiseFence(); s.findOther(9, 980, "theirs") }, outcome{giveUp, 400, 0}},
		"the lowest ceiling that crosses":      {func(s *scene) { s.raiseFence(); s.claim.ceiling = 1093 }, outcome{reserve, 400, 0}},
		"a ceiling within the tolerance waits": {func(s *scene) { s.raiseFence(); s.claim.ceiling = 1092 }, outcome{awaitFence, 400, 0}},
		"a first write waits":                  {func(s *scene) { s.raiseFence(); s.startClaiming(); s.findOther(20, 100, "") }, outcome{awaitFence, 800, 0}},
		"an odd number waits longer":           {func(s *scene) { s.raiseFence(); s.claim.ceiling, s.now = 1000, time.UnixMilli(2000) }, outcome{awaitFence, 400, 0}},
		"an even number goes on at the fence": {func(s *scene) {
			s.raiseFence()
			s.claim.number, s.claim.ceiling, s.now = 6, 1000, time.UnixMilli(2000)
		}, outcome{reserve, 400, 2000}},
		"in format 1 a holder renews from the fence on": {func(s *scene) { s.fleet.Format, s.fleet.Fence = fleet.Format1, 2000 }, outcome{reserve, 400, 2000}},
	} {
		s := newScene(t)
		test.change(s)
		step := plan(s.claim, s.found, s.situation)
		if got := (outcome{step.action, step.claim.floor, step.fence}); got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}

func TestOnlyAReleaseLowersACeiling(t *testing.T) {
	for name, test := range map[string]struct {
		action             action
		stored, goal, want int64
	}{
		"a renewal":                  {reserve, 5000, 6000, 6000},
		"after the clock went back":  {reserve, 5500, 4000, 5500},
		"after the record went back": {reserve, 3000, 4000, 5000},
		"a release":                  {release, 5000, 6000, 400},
	} {
		s := newScene(t)
		s.found.Ceiling = test.stored
		if got := (step{action: test.action, claim: s.claim}).ceilingFor(s.found, test.goal); got != test.want {
			t.Errorf("%s: got %d, want %d", name, got, test.want)
		}
	}
}

func TestSpanFollowedBy(t *testing.T) {
	old := &Span{Floor: 100, Ceiling: 200, Deadline: time.Minute}
	for name, test := range map[string]struct {
		old         *Span
		floor, tick int64
		want        Span
	}{
		"the first span":               {nil, 100, 150, Span{Floor: 100, Ceiling: 400, Deadline: time.Hour}},
		"a renewal":                    {old, 100, 150, Span{Floor: 100, Ceiling: 400, Deadline: time.Hour}},
		"a fence at the ceiling":       {old, 200, 150, Span{Floor: 100, Ceiling: 400, Deadline: time.Hour}},
		"a fence beyond the ceiling":   {old, 201, 150, *old},
		"once the old span has passed": {old, 300, 200, Span{Floor: 300, Ceiling: 400, Deadline: time.Hour}},
	} {
		if got := test.old.followedBy(Span{Floor: test.floor, Ceiling: 400, Deadline: time.Hour}, test.tick, time.Second); *got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, *got, test.want)
		}
	}
}

func TestIsCrowded(t *testing.T) {
	for name, test := range map[string]struct {
		choices Numbers
		others  uint64
		want    bool
	}{
		"alone among all":   {Range(0, 1023), 0, false},
		"the 409th of 1024": {Range(0, 1023), 408, false},
		"the 410th of 1024": {Range(0, 1023), 409, true},
		"exactly 40%":       {Range(0, 9), 3, true},
		"pinned":            {Of(37), 0, true},
		"others elsewhere":  {Range(512, 1023), 500, false},
		"only odd numbers":  {Of(1, 3, 5, 7, 9), 0, true},
	} {
		found := records{}
		for number := range test.others {
			found[number] = stored{session: "theirs"}
		}
		if got := isCrowded(test.choices, found, claim{}); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
