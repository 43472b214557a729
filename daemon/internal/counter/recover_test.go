package counter_test

import (
	"context"
	"errors"
	"maps"
	"math"
	"strings"
	"testing"
	"time"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/counter/keys"
	"example.com/idgen/daemon/internal/counter/sequence"
	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/node"
	"example.com/idgen/daemon/internal/node/nodetest"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/protocol"
)

var errCut = errors.New("the store is out of reach")

// rig is a node whose store can be wiped or cut off, and whose clocks move only when told to.
type rig struct {
	store.Store
	t         *testing.T
	counters  *counter.Allocator
	readsLeft int
	elapsed   time.Duration
}

func newRig(t *testing.T) *rig {
	r := &rig{Store: nodetest.Store(t), t: t, readsLeft: math.MaxInt}
	config, start := nodetest.Config(t, r), time.Now()
	config.Clock = clock.New(func() (time.Time, time.Duration) { return start.Add(r.elapsed), r.elapsed }, time.Second)
	r.counters = node.New(config).Counters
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
	_, err := r.counters.Update(r.t.Context(), kind, name, func(counter.Record, fleet.View) (counter.Record, error) { return record, nil })
	nodetest.Check(r.t, err)
}

func (r *rig) putSequence(name string, highest uint64, progress counter.Progress) {
	r.put(sequence.Kind, name, &sequence.Record{Progress: progress, Start: 1, Stride: 1, Max: highest})
}

// wipe empties the store, and lets the time pass in which daemons report.
func (r *rig) wipe() {
	r.Store = nodetest.Store(r.t)
	nodetest.Check(r.t, r.counters.Audit(r.t.Context(), false))
	r.elapsed += time.Minute
}

// state is how many positions of a sequence are taken, and whether it is blocked.
type state struct {
	next    uint64
	blocked bool
}

func (r *rig) states() map[string]state {
	states := map[string]state{}
	all, err := r.counters.List(r.t.Context(), sequence.Kind)
	nodetest.Check(r.t, err)
	for _, c := range all {
		record, blocked, err := r.counters.Get(r.t.Context(), c.Kind, c.Name)
		nodetest.Check(r.t, err)
		states[c.Name] = state{record.Common().Next, blocked}
	}
	return states
}

func TestWhichCountersARecoverySkips(t *testing.T) {
	type named = map[string]uint64
	serving, blocked := counter.Progress{Next: 100}, counter.Progress{Next: 100, NeedsRecovery: true}
	for name, test := range map[string]struct {
		small            counter.Progress // of a sequence of 1,000 values; a large one is serving at 100
		margins          counter.Margins
		want, wantLarge  state
		warning, failure string
	}{
		"nothing to do":                  {small: serving, want: state{100, false}, wantLarge: state{100, false}},
		"the default margin":             {small: blocked, want: state{110, false}, wantLarge: state{100, false}},
		"put back by an older daemon":    {small: counter.Progress{Next: 100, FellBackTo: new(uint64(70))}, want: state{140, false}, wantLarge: state{100, false}},
		"a margin with nothing blocked":  {small: serving, margins: counter.Margins{General: 50}, want: state{150, false}, wantLarge: state{150, false}},
		"a margin with one blocked":      {small: blocked, margins: counter.Margins{General: 50}, want: state{150, false}, wantLarge: state{100, false}, warning: "--all"},
		"all":                            {small: blocked, margins: counter.Margins{General: 50, All: true}, want: state{150, false}, wantLarge: state{150, false}},
		"a name that is not blocked":     {small: blocked, margins: counter.Margins{Named: named{"large": 7}}, want: state{110, false}, wantLarge: state{107, false}},
		"a name with its kind":           {small: serving, margins: counter.Margins{Named: named{"sequence:small": 7}}, want: state{107, false}, wantLarge: state{100, false}},
		"an unknown name":                {small: blocked, margins: counter.Margins{Named: named{"pool:small": 7}}, want: state{100, true}, wantLarge: state{100, false}, failure: "pool:small"},
		"a margin that leaves one value": {small: serving, margins: counter.Margins{General: 899}, want: state{999, false}, wantLarge: state{999, false}},
		"a margin that leaves none":      {small: serving, margins: counter.Margins{General: 900}, want: state{100, true}, wantLarge: state{1000, false}, warning: "--margin small=N"},
		"its own that leaves none":       {small: blocked, margins: counter.Margins{Named: named{"small": 900}}, want: state{100, true}, wantLarge: state{100, false}, warning: "stays blocked"},
		"used up already":                {small: counter.Progress{Next: 1000, NeedsRecovery: true}, want: state{1000, false}, wantLarge: state{100, false}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.putSequence("small", 1000, test.small)
			r.putSequence("large", math.MaxInt64, serving)
			before := r.states()
			for _, apply := range []bool{false, true} {
				if !maps.Equal(r.states(), before) {
					t.Fatalf("the plan changed %v to %v", before, r.states())
				}
				report, err := r.counters.Recover(t.Context(), test.margins, apply)
				if (err != nil) != (test.failure != "") || err != nil && !strings.Contains(err.Error(), test.failure) {
					t.Fatalf("got %v, want %q", err, test.failure)
				}
				if warnings := strings.Join(report.Warnings, "\n"); !strings.Contains(warnings, test.warning) || (warnings == "") != (test.warning == "") {
					t.Errorf("got the warnings %q, want %q", warnings, test.warning)
				}
			}
			if got, want := r.states(), map[string]state{"small": test.want, "large": test.wantLarge}; !maps.Equal(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
		})
	}
}

func TestARecoveryThatIsInterruptedAnywhereSkipsEachCounterOnce(t *testing.T) {
	for name, before := range map[string]func(*rig){"after a wipe": (*rig).wipe, "with nothing blocked": func(*rig) {}} {
		t.Run(name, func(t *testing.T) {
			for reads, interrupted := 0, true; interrupted; reads++ {
				r, margins := newRig(t), counter.Margins{General: 50}
				want := map[string]state{"a": {150, false}, "b": {150, false}, "c": {150, false}}
				for name := range want {
					r.putSequence(name, 1000, counter.Progress{Next: 100})
				}
				before(r)
				r.elapsed += time.Minute
				r.readsLeft = reads
				_, err := r.counters.Recover(t.Context(), margins, true)
				interrupted, r.readsLeft = errors.Is(err, errCut), math.MaxInt
				if interrupted {
					_, err = r.counters.Recover(t.Context(), margins, true)
				}
				if got := r.states(); err != nil || !maps.Equal(got, want) {
					t.Fatalf("cut off after %d reads and run again: got %v, %v", reads, got, err)
				}
			}
		})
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
	for _, step := range []struct {
		margins counter.Margins
		refused int
	}{{counter.Margins{General: 2e6}, 1}, {counter.Margins{Named: map[string]uint64{"links": 2e6}}, 0}} {
		report, err := r.counters.Recover(t.Context(), step.margins, true)
		if err != nil || len(report.Refused) != step.refused || len(report.Counters) != 1-step.refused {
			t.Fatalf("%+v: got %+v, %v", step.margins, report, err)
		}
	}
}

func TestALongerPoolIsPutBackOverOneThatHasCountedHigher(t *testing.T) {
	r, pool := newRig(t), expiringPool(t, 7)
	lapped := *pool
	lapped.Next, lapped.Tail = 5e6, 5e6
	pool.Skip(1_050_000, time.Now())
	r.put(keys.Kind, "links", pool)
	r.put(keys.Kind, "links", &lapped) // as after a restore

	record, blocked, err := r.counters.Get(t.Context(), keys.Kind, "links")
	nodetest.Check(t, err)
	if got := record.Position(); !blocked || got.Length != 7 || got.Offset() != 50_000 || got.Next < lapped.Next {
		t.Errorf("got %+v, blocked: %t", got, blocked)
	}
}
