package lease

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/restore"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/protocol/layout"
)

// A scene is a daemon that holds the number 7 at tick 1,000, and finds the record as it left it. A tick is a Unix millisecond.
type scene struct {
	lease
	found fleet.Stored
	situation
}

func newScene(t *testing.T) *scene {
	l, err := layout.Parse("thread")
	if err != nil {
		t.Fatal(err)
	}
	l.Epoch = time.UnixMilli(0)
	terms := fleet.Terms{TTL: 5 * time.Second}
	c := claim{state: held, number: 7, id: [2]uint64{1, 2}, process: 3, startedMS: 500, floor: 400, ceiling: 5000, writes: 20, sent: 20, index: 90}
	s := &scene{
		lease: lease{choices: Of(7), wanted: true, claim: c},
		found: fleet.Stored{Machine: fleet.Machine{Ceiling: 5000, Nonce: c.nonce(), Writes: 20, TimeMS: 900, Member: "us"}, Entry: store.Entry{Index: 90, Holder: "ours"}},
		situation: situation{
			Settings: &Settings{Layout: l, Tolerance: 100 * time.Millisecond, Terms: terms, LongestPause: 10 * time.Second, Member: "us"},
			standing: restore.Standing{Trust: restore.Trusted, Fleet: fleet.NewRecord("fleet", l, terms)},
		},
	}
	s.setTime(1000)
	return s
}

func (s *scene) setTime(ms int64) {
	s.now = clock.Instant{Time: time.UnixMilli(ms), Wall: time.UnixMilli(ms), Mono: time.Duration(ms) * time.Millisecond}
}

// findOther replaces the record with another holder's.
func (s *scene) findOther(writes uint64, timeMS int64, holder string) {
	s.found = fleet.Stored{Machine: fleet.Machine{Ceiling: 800, Nonce: "other", Writes: writes, TimeMS: timeMS}, Entry: store.Entry{Index: 50, Holder: holder}}
}

func (s *scene) startClaiming() {
	s.claim.state, s.claim.ceiling, s.claim.sent, s.claim.index = claiming, 0, 0, 0
}

func (s *scene) resumeClaim() { s.claim.state, s.claim.process, s.claim.index = resumed, 4, 0 }

func (s *scene) stopAt(mark int64) {
	s.lease, _ = step(s.lease, issuingStopped{mark: mark}, s.situation)
}

// raiseFence raises fences at tick 990 that end at 2,000 for even numbers and at 9,000 for odd ones.
func (s *scene) raiseFence() { s.standing.Fence = fleet.Fence{RaisedAt: 990, Even: 2000, Odd: 9000} }

// read takes the step for the scene's record, and words what it asks for.
func (s *scene) read() string {
	var actions []action
	s.lease, actions = step(s.lease, recordsRead{fleet.Machines{s.claim.number: s.found, 7: s.found}}, s.situation)
	var words []string
	for _, a := range actions {
		switch a := a.(type) {
		case write:
			m := fleet.DecodeMachine(store.Entry{Index: 1, Value: a.op.Value})
			verb := map[store.Verb]string{store.Hold: "reserve", store.Free: "release"}[a.op.Verb]
			words = append(words, fmt.Sprintf("%s %d-%d dated %d", verb, m.Floor, m.Ceiling, m.TimeMS))
		default:
			words = append(words, strings.TrimPrefix(fmt.Sprintf("%T", a), "lease."))
		}
	}
	return strings.Join(words, ", ")
}

func TestStepAfterARead(t *testing.T) {
	const (
		renews = "reserve 400-6001 dated 1000"
		loses  = "stopIssuing, voidOffer, reportSuccessor, letGo"
		yields = "stopIssuing, voidOffer"
		waits  = "explain"
	)
	for name, test := range map[string]struct {
		change func(*scene)
		want   string
	}{
		"a renewal":                       {func(*scene) {}, renews},
		"a write in doubt has landed":     {func(s *scene) { s.claim.sent, s.found.Writes = 21, 21 }, renews},
		"the hold has ended":              {func(s *scene) { s.found.Entry.Holder = "" }, renews},
		"after the clock went back":       {func(s *scene) { s.found.Ceiling = 7000 }, "reserve 400-7000 dated 1000"},
		"after the record went back":      {func(s *scene) { s.claim.ceiling, s.found.Writes = 8000, 5 }, "reserve 400-8000 dated 1000"},
		"a release":                       {func(s *scene) { s.stopAt(950) }, "voidOffer, release 950-950 dated 1000"},
		"a release with nothing issued":   {func(s *scene) { s.stopAt(0) }, "voidOffer, release 400-400 dated 1000"},
		"a successor has the number":      {func(s *scene) { s.findOther(21, 950, "theirs") }, loses},
		"a successor has come and gone":   {func(s *scene) { s.findOther(22, 950, "") }, loses},
		"the record is damaged":           {func(s *scene) { s.found.Damage = errors.New("damaged") }, loses},
		"a write that it never sent":      {func(s *scene) { s.found.Writes = 21 }, loses},
		"a free number":                   {func(s *scene) { s.claim = claim{}; s.findOther(20, 100, "") }, "beginClaim, reserve 800-4001 dated 1000"},
		"a number that another holds":     {func(s *scene) { s.claim = claim{}; s.findOther(20, 100, "theirs") }, waits},
		"a number below its ceiling":      {func(s *scene) { s.claim = claim{}; s.findOther(20, 100, ""); s.found.Ceiling = 1002 }, waits},
		"the hold of a dead predecessor":  {func(s *scene) { s.claim, s.found.Ceiling = claim{}, 800 }, "beginClaim, reserve 800-4001 dated 1000"},
		"a first write is sent again":     {func(s *scene) { s.startClaiming(); s.findOther(20, 100, "") }, "reserve 800-6001 dated 1000"},
		"a rival came first":              {func(s *scene) { s.startClaiming(); s.findOther(21, 999, "theirs") }, yields},
		"a rival came first and has gone": {func(s *scene) { s.startClaiming(); s.findOther(22, 999, "") }, yields},
		"a withdrawal":                    {func(s *scene) { s.startClaiming(); s.findOther(20, 100, ""); s.stopAt(0) }, "voidOffer, release 800-800 dated 1000"},

		"resumed":                              {(*scene).resumeClaim, renews},
		"resumed, and a write in doubt landed": {func(s *scene) { s.resumeClaim(); s.claim.sent, s.found.Writes = 21, 21 }, renews},
		"resumed, but a twin came first":       {func(s *scene) { s.resumeClaim(); s.found.Writes = 21 }, loses},
		"resumed with the clock behind":        {func(s *scene) { s.resumeClaim(); s.claim.floor = 1500 }, "stopIssuing"},
		"a twin has resumed the claim":         {func(s *scene) { s.claim.process, s.claim.sent, s.found.Writes = 4, 21, 21 }, loses},
		"a twin has renewed a restored record": {func(s *scene) { s.claim.process, s.found.Writes, s.found.Ceiling = 4, 15, 5900 }, loses},
		"an earlier process's record is back":  {func(s *scene) { s.claim.process, s.found.Writes = 4, 15 }, renews},

		"a holder crosses the fence":           {(*scene).raiseFence, renews},
		"a resumed holder crosses it":          {func(s *scene) { s.raiseFence(); s.resumeClaim() }, renews},
		"it writes over its predecessor":       {func(s *scene) { s.raiseFence(); s.findOther(9, 450, "theirs") }, renews},
		"it yields to a blind newcomer":        {func(s *scene) { s.raiseFence(); s.findOther(9, 980, "theirs") }, loses},
		"the lowest ceiling that crosses":      {func(s *scene) { s.raiseFence(); s.claim.ceiling = 1093 }, renews},
		"a ceiling within the tolerance waits": {func(s *scene) { s.raiseFence(); s.claim.ceiling = 1092 }, waits},
		"but not on the embedded store":        {func(s *scene) { s.raiseFence(); s.claim.ceiling, s.Alone = 1092, true }, renews},
		"a first write waits":                  {func(s *scene) { s.raiseFence(); s.startClaiming(); s.findOther(20, 100, "") }, waits},
		"an odd number waits longer":           {func(s *scene) { s.raiseFence(); s.claim.ceiling = 1000; s.setTime(2000) }, waits},
		"or is left for an even one":           {func(s *scene) { s.raiseFence(); s.claim.ceiling, s.choices = 1000, Of(6, 7); s.setTime(2000) }, "stopIssuing"},
		"an even number goes on at the fence":  {func(s *scene) { s.raiseFence(); s.claim.number, s.claim.ceiling = 6, 1000; s.setTime(2000) }, "reserve 2000-7001 dated 2000"},

		"silence stops a claim":                {func(s *scene) { s.standing.Trust, s.claim, s.found = restore.Silent, claim{}, fleet.Stored{} }, waits},
		"silence stops a renewal":              {func(s *scene) { s.standing.Trust = restore.Silent }, waits},
		"a roll call stops a claim":            {func(s *scene) { s.standing.Trust, s.claim, s.found = restore.RollCall, claim{}, fleet.Stored{} }, waits},
		"a witness renews, and keeps the date": {func(s *scene) { s.standing.Trust = restore.RollCall }, "reserve 400-6001 dated 900"},
		"a witness whose lease ended waits":    {func(s *scene) { s.standing.Trust, s.claim.ceiling = restore.RollCall, 1000 }, waits},
	} {
		s := newScene(t)
		test.change(s)
		if got := s.read(); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestOnlyAConfirmedWriteIsServed(t *testing.T) {
	s := newScene(t)
	sending, actions := step(s.lease, recordsRead{fleet.Machines{7: s.found}}, s.situation)
	if sending.claim.ceiling != 5000 || sending.claim.sent != 21 {
		t.Fatalf("while the write is under way the claim is %+v", sending.claim)
	}
	s.setTime(3000)
	_, actions = step(sending, writeConfirmed{actions[0].(write), 91}, s.situation)
	want := Span{Number: 7, Floor: 400, Ceiling: 6001, Deadline: 6 * time.Second, LaneReach: 5 * time.Second / 30}
	if got := actions[0].(serve).span; got != want {
		t.Errorf("got %+v, want %+v, which counts from the sending", got, want)
	}
}

func TestReservation(t *testing.T) {
	long := fleet.Terms{TTL: time.Minute, Reservation: 6 * time.Hour}
	for name, test := range map[string]struct {
		number uint64
		age    time.Duration
		fleet  fleet.Terms
		want   Reservation
	}{
		"a new claim":              {7, 0, long, Reservation{3 * time.Second, ShortYoung, time.Second}},
		"a clock that went back":   {7, -time.Hour, long, Reservation{3 * time.Second, ShortYoung, time.Second}},
		"after four seconds":       {7, 4 * time.Second, long, Reservation{4 * time.Minute, "", 4 * time.Second}},
		"after six minutes":        {7, 6 * time.Minute, long, Reservation{6 * time.Hour, "", 10 * time.Second}},
		"after a century":          {7, 876000 * time.Hour, long, Reservation{6 * time.Hour, "", 10 * time.Second}},
		"an even number":           {6, time.Hour, long, Reservation{time.Minute, ShortEven, 10 * time.Second}},
		"a fleet with short terms": {7, time.Hour, fleet.Terms{TTL: 30 * time.Second}, Reservation{30 * time.Second, ShortFleet, 5 * time.Second}},
	} {
		s := newScene(t)
		s.Terms, s.standing.Fleet = long, fleet.NewRecord("fleet", s.Layout, test.fleet)
		if got := s.reservation(claim{number: test.number, startedMS: s.now.Time.Add(-test.age).UnixMilli()}); got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}

func TestALongReservationNeedsOddAndEvenNumbers(t *testing.T) {
	l := newScene(t).Layout
	for numbers, want := range map[*Numbers]ShortReason{new(Of(7)): ShortPinned, new(Of(2, 4)): ShortPinned, new(Of(1, 3)): ShortPinned, new(Of(6, 7)): ""} {
		if terms, why := AskedTerms(l, *numbers, time.Minute, time.Hour); why != want || (terms.Reservation == time.Hour) != (want == "") {
			t.Errorf("%s: got %+v, %q", numbers, terms, why)
		}
	}
}

func TestACeilingThatLandedUnconfirmedIsNoSignOfATwin(t *testing.T) {
	s := newScene(t)
	s.claim.sent, s.found.Writes, s.found.Ceiling = 21, 21, 9000
	sending, actions := step(s.lease, recordsRead{fleet.Machines{7: s.found}}, s.situation)
	sent := actions[0].(write)
	s.lease, _ = step(sending, writeConfirmed{write: sent, index: 91}, s.situation)
	s.found.Writes = sent.writes
	s.resumeClaim()
	if got, want := s.read(), "reserve 400-9000 dated 1000"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
