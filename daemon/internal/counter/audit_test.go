package counter_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/counter/keys"
	"example.com/idgen/daemon/internal/counter/sequence"
	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/node"
	"example.com/idgen/daemon/internal/node/nodetest"
	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/store"
)

// meter is a store with the limits of Consul. It counts what it is asked for.
type meter struct {
	store.Store
	t                 *testing.T
	keysRead, commits int
	beforeCommit      func()
}

func (m *meter) MaxOps() int { return 31 }

func (m *meter) Read(ctx context.Context, keys ...string) ([]store.Entry, error) {
	m.keysRead += len(keys)
	return m.Store.Read(ctx, keys...)
}

func (m *meter) List(ctx context.Context, folder string) ([]store.Entry, error) {
	entries, err := m.Store.List(ctx, folder)
	m.keysRead += len(entries)
	return entries, err
}

func (m *meter) Commit(ctx context.Context, ops ...store.Op) (store.Receipt, error) {
	size := 0
	for _, op := range ops {
		size += len(op.Value)
	}
	if len(ops) > m.MaxOps() || size > 390_000 {
		m.t.Fatalf("a transaction has %d operations and %d bytes", len(ops), size)
	}
	m.commits++
	if m.beforeCommit != nil {
		m.beforeCommit()
	}
	return m.Store.Commit(ctx, ops...)
}

// pair is two daemons on one store. The holder has written all counters, and has been audited since.
type pair struct {
	*meter
	holder, other *node.Node
	all           []counter.Named
}

func newPair(t *testing.T, counters int) *pair {
	p := &pair{meter: &meter{Store: nodetest.Store(t), t: t}}
	p.holder, p.other = node.New(nodetest.Config(t, p.meter)), node.New(nodetest.Config(t, p.Store))
	for i := range counters {
		p.all = append(p.all, counter.Named{Kind: sequence.Kind, Name: fmt.Sprint("s", i)})
	}
	p.update(p.holder, p.all, func(counter.Record) counter.Record {
		return &sequence.Record{Progress: counter.Progress{Next: 100}, Start: 1, Stride: 1, Max: math.MaxInt64}
	})
	p.update(p.other, p.all[:1], raiseFloor) // so that there is a list of changes
	p.audit()
	return p
}

func (p *pair) update(through *node.Node, counters []counter.Named, change func(counter.Record) counter.Record) {
	nodetest.Check(p.t, through.Counters.UpdateAll(p.t.Context(), "", counters, func(_ int, r counter.Record, _ fleet.View) (counter.Record, error) {
		return change(r), nil
	}))
}

func raiseFloor(r counter.Record) counter.Record {
	r.Common().Next += 10
	r.Common().Floor = r.Common().Next
	return r
}

func takeOne(r counter.Record) counter.Record {
	r.Common().Next++
	return r
}

// audit runs the holder's routine audit, and returns how many keys that read.
func (p *pair) audit() int {
	p.keysRead = 0
	nodetest.Check(p.t, p.holder.Counters.Audit(p.t.Context(), false))
	return p.keysRead
}

func (p *pair) entry(key string) store.Entry {
	entries, err := p.Store.Read(p.t.Context(), key)
	nodetest.Check(p.t, err)
	return entries[0]
}

// edit changes a value behind the backs of the daemons.
func (p *pair) edit(key string, value []byte) {
	_, err := p.Store.Commit(p.t.Context(), store.Op{Verb: store.Put, Key: key, Index: p.entry(key).Index, Value: value})
	nodetest.Check(p.t, err)
}

func (p *pair) stored(name string) counter.Record {
	r, err := sequence.Kind.Decode(name, p.entry(sequence.Kind.Folder+name).Value)
	nodetest.Check(p.t, err)
	return r
}

// setBack takes a counter one position back, as a restore might.
func (p *pair) setBack(name string) {
	r := p.stored(name)
	r.Common().Next--
	p.edit(sequence.Kind.Folder+name, record.Encode(r))
}

func TestARoutineAuditReadsFewKeysHoweverManyCountersAreBusy(t *testing.T) {
	p := newPair(t, 2000)
	p.update(p.other, p.all, takeOne)
	p.update(p.holder, p.all, raiseFloor)
	if read := p.audit(); read > 40 {
		t.Errorf("the audit read %d keys", read)
	}
}

func TestADaemonRemembersEverySequenceButOnlyTheScopesThatItUsed(t *testing.T) {
	p := newPair(t, 100)
	scope := []counter.Named{{Kind: sequence.ScopeKind, Name: "s0/tenant"}}
	p.update(p.holder, scope, func(counter.Record) counter.Record {
		return p.stored("s0").(counter.Family).Member(nil)
	})
	// The first audit finds what is there, the second what was announced, and the third what overflowed the list.
	for _, created := range []int{0, 3, 70} {
		var fresh []counter.Named
		for i := range created {
			fresh = append(fresh, counter.Named{Kind: sequence.Kind, Name: fmt.Sprint("new", created, "-", i)})
		}
		p.update(p.holder, fresh, func(counter.Record) counter.Record { return p.stored("s0") })
		p.update(p.holder, scope, raiseFloor)
		p.all = append(p.all, fresh...)
		nodetest.Check(t, p.other.Counters.Audit(t.Context(), false))
		if remembered := len(p.other.Memory.CounterKeys()); remembered != len(p.all) {
			t.Errorf("after %d creates, the daemon remembers %d counters, not %d", created, remembered, len(p.all))
		}
	}
}

func TestOneAuditBringsEveryChange(t *testing.T) {
	p, random := newPair(t, 300), rand.New(rand.NewPCG(1, 0))
	for round := range 40 {
		first, count := random.IntN(200), []int{1, 5, 63, 64, 65, 100}[random.IntN(6)]
		if round%8 == 7 {
			p.edit(counter.ChangesKey, []byte(`"damaged"`))
		}
		p.update(p.holder, p.all[300-random.IntN(3):], raiseFloor)
		p.update(p.other, p.all[first:first+count], raiseFloor)
		p.update(p.holder, p.all[300-random.IntN(3):], raiseFloor)
		p.audit()
		for _, c := range p.all[first : first+count] {
			if got, want := p.holder.Counters.Remembered(c.Kind, c.Name).Common().Floor, p.stored(c.Name).Common().Floor; got != want {
				t.Fatalf("in round %d, of %d changes, the holder has the floor %d for %s, not %d", round, count, got, c.Name, want)
			}
		}
	}
}

func TestAFleetInFormat1IsAuditedInFull(t *testing.T) {
	p := newPair(t, 300)
	first := p.holder.Fleet.Latest()
	first.Format = fleet.Format1
	p.edit(fleet.Key, record.Encode(&first))
	p.holder = node.New(nodetest.Config(t, p.meter))
	p.update(p.holder, p.all, takeOne)
	p.audit()
	p.edit("sequences/s150", record.Encode(raiseFloor(p.stored("s150")))) // as the first release advances a sequence
	p.audit()
	if p.holder.Counters.Remembered(sequence.Kind, "s150").Common().Floor == 0 {
		t.Error("the holder has not seen the advance")
	}
}

func TestWhatMakesAnAuditPutBackEverything(t *testing.T) {
	for name, test := range map[string]struct {
		sign   func(*pair)
		audits int
	}{
		"its last write is lost": {func(p *pair) { p.setBack("s299") }, 1},
		"another daemon's fence": {func(p *pair) {
			p.other.Fleet.ReportRollback("a test says so", p.other.Fleet.Fence())
			nodetest.Check(p.t, p.other.Counters.Audit(p.t.Context(), false))
		}, 1},
		"no sign but the counters themselves": {func(*pair) {}, 300 / 20},
	} {
		t.Run(name, func(t *testing.T) {
			p, lost := newPair(t, 300), []string{"s100", "s200"}
			for _, name := range lost {
				p.setBack(name)
			}
			test.sign(p)
			for range test.audits {
				p.audit()
			}
			for _, name := range lost {
				if got := p.stored(name).Common(); got.Next != 100 || !got.AwaitsRecovery() {
					t.Errorf("%s is %+v", name, got)
				}
			}
		})
	}
}

func TestCountersShareTransactionsAndSayHowFarTheyAre(t *testing.T) {
	p := newPair(t, 1000)
	var shown []int
	p.commits, p.beforeCommit = 0, func() {
		if work := p.holder.Counters.Work(); work != nil && work.Step == "skipping ahead" && work.Total == 1000 {
			shown = append(shown, work.Done)
		}
	}
	report, err := p.holder.Counters.Recover(t.Context(), counter.Margins{General: 5}, true)
	if err != nil || len(report.Counters) != 1000 || p.commits > 80 || p.stored("s999").Common().Next != 105 {
		t.Errorf("recovered %d counters in %d transactions: %v", len(report.Counters), p.commits, err)
	}
	if len(shown) < 2 || shown[len(shown)-1] < 950 || p.holder.Counters.Work() != nil {
		t.Errorf("the progress was %v, and is now %v", shown, p.holder.Counters.Work())
	}
}

func TestABusyCounterIsSkippedOnceAndHoldsUpNoOther(t *testing.T) {
	p, races := newPair(t, 60), 0
	p.beforeCommit = func() {
		if races < 12 {
			races++
			p.update(p.other, p.all[10:11], takeOne)
		}
	}
	p.update(p.holder, p.all, func(r counter.Record) counter.Record {
		r.Common().Next += 1000
		return r
	})
	for i, c := range p.all[1:] {
		if next := p.stored(c.Name).Common().Next; next != 1100 && i+1 != 10 || next != 1112 && i+1 == 10 {
			t.Errorf("%s is at %d", c.Name, next)
		}
	}
}

func TestLargeRecordsGoInSmallerBatches(t *testing.T) {
	p := newPair(t, 1)
	var pools []counter.Named
	for i := range 30 {
		pools = append(pools, counter.Named{Kind: keys.Kind, Name: fmt.Sprint("p", i)})
	}
	p.update(p.holder, pools, func(counter.Record) counter.Record {
		pool := expiringPool(t, 6)
		for range 500 {
			pool.Next++
			pool.Marks = append(pool.Marks, keys.Mark{TimeMS: time.Now().UnixMilli(), Next: pool.Next})
		}
		return pool
	})
	if listed, err := p.other.Counters.List(t.Context(), keys.Kind); err != nil || len(listed) != len(pools) {
		t.Errorf("%d pools were written: %v", len(listed), err)
	}
}
