package recovery

import (
	"context"
	"errors"
	"maps"
	"math"
	"strings"
	"testing"
	"time"

	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/counter/keys"
	"example.com/idgen/daemon/internal/counter/sequence"
	"example.com/idgen/daemon/internal/node"
	"example.com/idgen/daemon/internal/node/nodetest"
	"example.com/idgen/daemon/internal/restore"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/protocol"
)

type named = map[string]uint64

var (
	errCut      = errors.New("the store is out of reach")
	noAllowance = new(uint64(0))
)

// rig is a fleet whose store can be cut off.
type rig struct {
	store.Store
	fleet     Fleet
	counters  *counter.Allocator
	t         *testing.T
	readsLeft int
}

func newRig(t *testing.T) *rig {
	r := &rig{Store: nodetest.Store(t), t: t, readsLeft: math.MaxInt}
	config := nodetest.Config(t, r)
	n := node.New(config)
	_, err := n.Guard.Found(t.Context())
	nodetest.Check(t, err)
	r.fleet, r.counters = Fleet{Guard: n.Guard, Counters: n.Counters, Store: r, Clock: config.Clock}, n.Counters
	return r
}

// Read fails once the reads have run out. Every write follows a read, so that can cut in between any two writes.
func (r *rig) Read(ctx context.Context, keys ...string) ([]store.Entry, error) {
	if r.readsLeft == 0 {
		return nil, errCut
	}
	r.readsLeft--
	return r.Store.Read(ctx, keys...)
}

func (r *rig) put(kind *counter.Kind, name string, record counter.Record) {
	_, err := r.counters.Update(r.t.Context(), kind, name, func(counter.Record, restore.View) (counter.Record, error) { return record, nil })
	nodetest.Check(r.t, err)
}

func (r *rig) putSequence(name string, highest uint64, progress counter.Progress) {
	r.put(sequence.Kind, name, &sequence.Record{Progress: progress, Start: 1, Stride: 1, Max: highest})
}

func (r *rig) create(kind *counter.Kind, name string, settings counter.Settings) counter.Creation {
	r.t.Helper()
	made, err := r.counters.Create(r.t.Context(), kind, name, settings)
	nodetest.Check(r.t, err)
	return made
}

func (r *rig) recover(request Request) protocol.Recovery {
	r.t.Helper()
	report, err := r.fleet.Recover(r.t.Context(), request, true)
	nodetest.Check(r.t, err)
	return report
}

// state is how many positions of a sequence are taken, and whether it is blocked.
type state struct {
	next    uint64
	blocked bool
}

func (r *rig) state(name string) state {
	r.t.Helper()
	record, blocked, err := r.counters.Get(r.t.Context(), sequence.KindOf(name), name)
	nodetest.Check(r.t, err)
	return state{record.Common().Next, blocked}
}

func (r *rig) want(states map[string]state) {
	r.t.Helper()
	for name, want := range states {
		if got := r.state(name); got != want {
			r.t.Errorf("%s is %+v, want %+v", name, got, want)
		}
	}
}

func TestWhichCountersARecoverySkips(t *testing.T) {
	serving, blocked := counter.Progress{Next: 100}, counter.Progress{Next: 100, NeedsRecovery: true}
	for name, test := range map[string]struct {
		small            counter.Progress // of a sequence of 1,000 values; a large one is serving at 100
		request          Request
		want, wantLarge  state
		fence            bool
		warning, failure string
	}{
		"a margin with nothing blocked":  {small: serving, request: Request{Margin: 50}, want: state{150, false}, wantLarge: state{150, false}, fence: true},
		"a margin with one blocked":      {small: blocked, request: Request{Margin: 50}, want: state{150, false}, wantLarge: state{150, false}, fence: true},
		"put back by an older daemon":    {small: counter.Progress{Next: 100, FellBackTo: new(uint64(70))}, request: Request{Named: named{"small": 7}}, want: state{107, false}, wantLarge: state{100, false}},
		"a name that is blocked":         {small: blocked, request: Request{Named: named{"sequence:small": 7}}, want: state{107, false}, wantLarge: state{100, false}},
		"the same, for a new loss":       {small: blocked, request: Request{Named: named{"small": 7}, All: true}, want: state{107, false}, wantLarge: state{100, true}, fence: true},
		"a name that is not blocked":     {small: serving, request: Request{Named: named{"large": 7}}, want: state{100, false}, wantLarge: state{107, false}, warning: "--all"},
		"every blocked one":              {small: blocked, request: Request{Named: named{"*": 7}}, want: state{107, false}, wantLarge: state{100, false}},
		"an unknown name":                {small: blocked, request: Request{Named: named{"pool:small": 7}}, want: state{100, true}, wantLarge: state{100, false}, failure: "pool:small"},
		"a margin that leaves one value": {small: serving, request: Request{Margin: 899}, want: state{999, false}, wantLarge: state{999, false}, fence: true},
		"a margin that leaves none":      {small: serving, request: Request{Margin: 900}, want: state{100, true}, wantLarge: state{1000, false}, fence: true, warning: "--margin small=N"},
		"its own that leaves none":       {small: blocked, request: Request{Named: named{"small": 900}}, want: state{100, true}, wantLarge: state{100, false}, warning: "stays blocked"},
		"used up already":                {small: counter.Progress{Next: 1000, NeedsRecovery: true}, request: Request{Margin: 5}, want: state{1000, false}, wantLarge: state{105, false}, fence: true},
		"seen above and below":           {small: serving, request: Request{Seen: named{"small": 300, "large": 20}}, want: state{300, false}, wantLarge: state{100, false}, fence: true},
		"seen for only one":              {small: serving, request: Request{Seen: named{"small": 300}}, want: state{300, false}, wantLarge: state{100, true}, fence: true},
		"seen above the max":             {small: serving, request: Request{Seen: named{"small": 1001}}, want: state{100, false}, wantLarge: state{100, false}, failure: "above the max"},
		"nothing lost":                   {small: blocked, request: Request{NothingLost: true}, want: state{100, true}, wantLarge: state{100, false}},
		"nothing lost, created in doubt": {small: counter.Progress{NeedsRecovery: true, Unproven: true}, request: Request{NothingLost: true}, want: state{0, false}, wantLarge: state{100, false}},
		"two statements":                 {small: serving, request: Request{Margin: 5, NothingLost: true}, want: state{100, false}, wantLarge: state{100, false}, failure: "exactly one"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.putSequence("small", 1000, test.small)
			r.putSequence("large", math.MaxInt64, serving)
			test.request.Allowance = noAllowance
			before := map[string]state{"small": r.state("small"), "large": r.state("large")}
			for _, apply := range []bool{false, true} {
				r.want(before)
				report, err := r.fleet.Recover(t.Context(), test.request, apply)
				if (err != nil) != (test.failure != "") || err != nil && !strings.Contains(err.Error(), test.failure) {
					t.Fatalf("got %v, want %q", err, test.failure)
				}
				if warnings := strings.Join(report.Warnings, "\n"); !strings.Contains(warnings, test.warning) || (warnings == "") != (test.warning == "") {
					t.Errorf("got the warnings %q, want %q", warnings, test.warning)
				}
			}
			r.want(map[string]state{"small": test.want, "large": test.wantLarge})
			if fenced := r.fleet.Guard.Standing().Fleet.FenceID != 0; fenced != test.fence {
				t.Errorf("a fence was raised: %t", fenced)
			}
		})
	}
}

func TestARecoveryThatIsInterruptedAnywhereCanBeRepeated(t *testing.T) {
	for reads, interrupted := 0, true; interrupted; reads++ {
		r, request := newRig(t), Request{Margin: 50, Allowance: noAllowance}
		r.putSequence("a", 1000, counter.Progress{Next: 100})
		_, err := r.fleet.Guard.DeclareLoss(t.Context())
		nodetest.Check(t, err)
		r.readsLeft = reads
		_, err = r.fleet.Recover(t.Context(), request, true)
		if interrupted, r.readsLeft = errors.Is(err, errCut), math.MaxInt; interrupted {
			if got := r.state("a"); !got.blocked {
				t.Fatalf("cut off after %d reads, the sequence serves: %+v", reads, got)
			}
			r.recover(request)
		}
		forgotten := r.create(sequence.Kind, "b", sequence.Declared(protocol.SequenceSettings{})).Record.Common()
		if got := r.state("a"); got.blocked || got.next < 150 || got.next > 200 || forgotten.Next < 50 {
			t.Fatalf("cut off after %d reads and run again: got %+v, and a new name starts at %d", reads, got, forgotten.Next)
		}
	}
}

func TestTheAllowanceFollowsHowACounterTakesItsBlocks(t *testing.T) {
	r := newRig(t)
	for name, block := range (named{"strict": 1, "fixed": 500, "idle": 0}) {
		r.put(sequence.Kind, name, &sequence.Record{Start: 1, Stride: 1, Max: math.MaxInt64, Block: block})
	}
	r.putSequence("busy", math.MaxInt64, counter.Progress{Pace: counter.Pace{Taken: 70_000, TimeMS: 1}})
	r.putSequence("small", 1600, counter.Progress{})
	r.putSequence("unused", 1600, counter.Progress{})
	got := named{}
	for _, c := range r.recover(Request{Margin: 300, Named: named{"unused": 0}}).Counters {
		got[c.Name] = c.Allowance
	}
	if want := (named{"strict": 0, "fixed": 8 * 500, "idle": 300 + 8000, "busy": 300 + 140_000 + 8000, "small": 8 * 101, "unused": 0}); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestThePaceOfASteadyDemandGivesItsRate(t *testing.T) {
	var pace counter.Pace
	for minute := range 600 {
		pace.Note(1000, time.Unix(1_800_000_000+60*int64(minute), 0))
	}
	if got := pace.PerHour(); got < 59_000 || got > 62_000 {
		t.Errorf("60,000 an hour show as %d", got)
	}
}

func expiringPool(t *testing.T, maxLength int) *keys.Record {
	pool, err := keys.New(protocol.PoolSettings{Alphabet: "digits", MaxLength: &maxLength, TTLMS: time.Hour.Milliseconds()})
	nodetest.Check(t, err)
	return pool
}

func TestAnExpiringPoolIsFilledOnlyByAMarginOfItsOwn(t *testing.T) {
	r := newRig(t)
	r.put(keys.Kind, "links", expiringPool(t, 6))
	general, own := r.recover(Request{Margin: 2e6}), r.recover(Request{Named: named{"links": 2e6}})
	if len(general.Refused) != 1 || len(own.Refused) != 0 || len(own.Counters) != 1 {
		t.Errorf("want the pool refused and then skipped, got %+v and %+v", general, own)
	}
}

func TestALongerPoolIsPutBackOverOneThatHasCountedHigher(t *testing.T) {
	r, pool := newRig(t), expiringPool(t, 7)
	lapped := *pool
	lapped.Next, lapped.Tail = 5e6, 5e6
	pool.Skip(1_050_000, time.Now())
	r.put(keys.Kind, "links", pool)
	r.put(keys.Kind, "links", &lapped) // as after a restore
	_, _ = r.fleet.Guard.Read(t.Context(), keys.Kind.Folder+"links")
	_, err := r.fleet.Guard.DeclareLoss(t.Context())
	nodetest.Check(t, err)

	record, blocked, err := r.counters.Get(t.Context(), keys.Kind, "links")
	nodetest.Check(t, err)
	if got := record.Position(); !blocked || got.Length != 7 || got.Offset() != 50_000 || got.Next < lapped.Next {
		t.Errorf("got %+v, blocked: %t", got, blocked)
	}
}

func TestWhereAPoolWithoutARecordStartsAfterARecovery(t *testing.T) {
	for name, test := range map[string]struct {
		margin   uint64
		settings protocol.PoolSettings
		length   int
		blocked  bool
	}{
		"one length on":           {margin: 1000, length: 7},
		"past all that it filled": {margin: 2e6, length: 8},
		"with no longer length":   {margin: 1000, settings: protocol.PoolSettings{MaxLength: new(6)}, length: 6, blocked: true},
		"said to be new":          {margin: 1000, settings: protocol.PoolSettings{New: true}, length: 6},
	} {
		r := newRig(t)
		r.recover(Request{Margin: test.margin})
		test.settings.Alphabet = "digits"
		made := r.create(keys.Kind, "links", keys.Declared(test.settings))
		if pool := made.Record.(*keys.Record); pool.Length != test.length || pool.NeedsRecovery != test.blocked || (made.Warning == "") != test.settings.New {
			t.Errorf("%s: got the length %d, blocked: %t, and the warning %q", name, pool.Length, pool.NeedsRecovery, made.Warning)
		}
	}
}

// The history that was lost may have created the pool again with these very settings, and another secret.
func TestAPoolWithANewSecretPassesTheMarginsEvenUnderADeletedName(t *testing.T) {
	r := newRig(t)
	for _, name := range []string{"alike", "other"} {
		r.create(keys.Kind, name, keys.Declared(protocol.PoolSettings{}))
		_, err := r.counters.Update(t.Context(), keys.Kind, name, func(pool counter.Record, _ restore.View) (counter.Record, error) {
			_, err := pool.Reserve(10, true, time.Now())
			return pool, err
		})
		nodetest.Check(t, errors.Join(err, r.counters.Delete(t.Context(), keys.Kind, name)))
	}
	r.recover(Request{Margin: 1000})
	alike := r.create(keys.Kind, "alike", keys.Declared(protocol.PoolSettings{})).Record.Position()
	other := r.create(keys.Kind, "other", keys.Declared(protocol.PoolSettings{Prefix: "~"})).Record.Position()
	if alike.Length != 6 || alike.Next < 1010 || other.Length != 7 {
		t.Errorf("got %+v and %+v", alike, other)
	}
}

// idleScope makes the family f with the max 1,000, and its scope x, which has issued the values up to 50.
func (r *rig) idleScope() {
	r.create(sequence.Kind, "f", sequence.Declared(protocol.SequenceSettings{Scoped: new(true), Max: new(uint64(1000))}))
	r.advanceScope("f/x", 50)
}

func (r *rig) advanceScope(name string, value uint64) {
	_, err := r.counters.UpdateScope(r.t.Context(), sequence.ScopeKind, name, sequence.Advance(name, value))
	nodetest.Check(r.t, err)
}

func TestSeenStartsForgottenScopesAndLeavesUnlistedOnesBlocked(t *testing.T) {
	r := newRig(t)
	r.idleScope()
	r.advanceScope("f/unlisted", 60)
	r.recover(Request{Seen: named{"f/x": 70, "f/forgotten": 400}, Allowance: new(uint64(5))})
	r.want(map[string]state{"f": {5, false}, "f/x": {75, false}, "f/forgotten": {405, false}, "f/unlisted": {60, true}})
	if family, _, _ := r.counters.Get(t.Context(), sequence.Kind, "f"); family.Common().Scopes.Count != 3 {
		t.Errorf("the family counts %d scopes", family.Common().Scopes.Count)
	}
}

func TestAnIdleScopeIsSkippedFromWhereItsFamilyHasPutIt(t *testing.T) {
	r := newRig(t)
	r.idleScope()
	_, err := r.counters.Set(t.Context(), sequence.Kind, "f", sequence.Changed(protocol.SequenceSettings{Max: new(uint64(1_000_000))}))
	nodetest.Check(t, err)
	_, err = r.counters.Update(t.Context(), sequence.Kind, "f", sequence.Advance("f", 10_000))
	nodetest.Check(t, err)
	r.recover(Request{Margin: 100, Named: named{"f/x": 5000}, Allowance: noAllowance})
	r.want(map[string]state{"f/x": {15_000, false}})
}

// The history that was lost may have used the scope again, with the stride of the new family.
func TestAScopeOfAnEarlierFamilyIsSkippedButStaysOutOfUse(t *testing.T) {
	r := newRig(t)
	r.idleScope()
	nodetest.Check(t, r.counters.Delete(t.Context(), sequence.Kind, "f"))
	r.create(sequence.Kind, "f", sequence.Declared(protocol.SequenceSettings{Scoped: new(true), Stride: new(uint64(10))}))
	r.recover(Request{Margin: 5000, Allowance: noAllowance})
	if _, _, err := r.counters.Get(t.Context(), sequence.ScopeKind, "f/x"); err == nil {
		t.Error("the recovery brought the scope back into use")
	}
	r.advanceScope("f/x", 50_051)
	r.want(map[string]state{"f/x": {5006, false}})
}

func TestOnlyAMarginOfItsOwnUsesUpWhatIsDeleted(t *testing.T) {
	r := newRig(t)
	r.idleScope()
	nodetest.Check(t, r.counters.Delete(t.Context(), sequence.Kind, "f"))
	general, own := r.recover(Request{Margin: 5000}), r.recover(Request{Named: named{"f": 5000}})
	if len(general.Refused) != 2 || len(own.Refused) != 0 || len(own.Counters) != 2 {
		t.Errorf("want the family and its scope refused and then skipped, got %+v and %+v", general, own)
	}
}

func TestAMarginCoversOnlyItsOwnLoss(t *testing.T) {
	r := newRig(t)
	r.putSequence("seen", math.MaxInt64, counter.Progress{})
	r.putSequence("unseen", math.MaxInt64, counter.Progress{})
	r.recover(Request{Seen: named{"seen": 0}, Allowance: noAllowance})
	r.create(sequence.Kind, "forgotten", sequence.Declared(protocol.SequenceSettings{}))
	r.recover(Request{Margin: 1, Allowance: noAllowance})
	r.want(map[string]state{"seen": {1, false}, "unseen": {0, true}, "forgotten": {0, true}})
	if made := r.create(sequence.Kind, "later", sequence.Declared(protocol.SequenceSettings{})); !made.Record.Common().NeedsRecovery {
		t.Error("a name that the first loss may have forgotten serves")
	}
	r.recover(Request{Named: named{"unseen": 5, "*": 9}, Allowance: noAllowance})
	r.want(map[string]state{"seen": {1, false}, "unseen": {5, false}, "forgotten": {9, false}})
}

// Each counter here stands for one that the next loss forgets.
func TestANameStartsPastOneThatWasCreatedAfterTheRecoveryBefore(t *testing.T) {
	r := newRig(t)
	var length int
	var next uint64
	for _, name := range []string{"first", "second", "third"} {
		r.recover(Request{Margin: 10})
		pool := r.create(keys.Kind, name, keys.Declared(protocol.PoolSettings{MaxLength: new(10)})).Record.Position()
		fixed := r.create(sequence.Kind, name, sequence.Declared(protocol.SequenceSettings{Block: new(uint64(1000))})).Record.Position()
		if pool.Length <= length || fixed.Next < next+1000 {
			t.Errorf("the %s starts at the length %d after %d, and at the position %d after %d", name, pool.Length, length, fixed.Next, next)
		}
		length, next = pool.Length, fixed.Next
	}
}
