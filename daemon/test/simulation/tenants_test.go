package simulation

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/counter/keys"
	"example.com/idgen/daemon/internal/counter/sequence"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

// The worlds here have a family of scopes, a sequence and a pool, which an operator keeps changing, deleting and creating
// again. The store goes back only in ways for which the manual promises no repeat, so their ledger knows no excuse.

const (
	boundedScopes promise = "bounded-scopes"
	staysDeleted  promise = "stays-deleted"

	familyName, plainName, poolName = "tenants", "plain", "links"

	usualScopes = 6
	maxScopes   = 5
	// tenantsMargin is above all that one counter issues in a world.
	tenantsMargin = 300_000
	// deleteDelay is how long a daemon in reach of the store may go on serving what was deleted.
	deleteDelay = 30 * time.Second
)

// tenants is the callers, the operator and the ledger of such a world.
type tenants struct {
	*world
	resting   bool                     // neither callers nor the operator do anything
	values    map[string]string        // who issued each value, by the counter's name and the value
	deletedAt map[string]time.Duration // of the records that are tombstones now, by key
	newScopes int
}

func (w *world) addTenants() *tenants {
	w.tenants = &tenants{world: w, values: map[string]string{}, deletedAt: map[string]time.Duration{}}
	return w.tenants
}

// simulateTenants runs the world of tenants that a seed stands for.
func simulateTenants(seed uint64, only promise, trace io.Writer) *world {
	s := randomSettings(rand.New(rand.NewPCG(seed, 0)))
	s.layout, s.numbers, s.workers = must(layout.Parse("thread")), 12, 1
	s.ttl, s.tolerance, s.long = 6*time.Second, time.Second, min(s.long, 18*time.Second)
	w := newWorld(seed, s)
	defer w.close()
	w.only, w.trace = only, trace
	w.addTenants()
	w.keepClocksRight()
	w.repeat(w.ttl/2, w.operate)
	w.populate()
	w.consul.maxOps = 31 // A scope, its family and the list of changes go into one transaction.
	w.repeat(w.ttl/20, w.tenants.drawSomewhere)
	w.repeat(oneOf(w.rand, w.ttl/4, w.ttl, 4*w.ttl), w.tenants.manage)
	w.run(2 * w.ttl)
	w.consul.snapshot()
	w.tenants.createAll()
	for range 12 {
		w.run(w.upTo(2 * w.ttl))
		switch {
		case w.chance(0.1):
			w.tenants.goBack()
		case w.chance(0.2):
			w.consul.snapshot()
		default:
			w.inject(oneOf(w.rand, faults...))
		}
	}
	w.tenants.rest()
	w.tenants.checkCensus()
	return w
}

func (t *tenants) drawSomewhere() {
	if t.resting {
		return
	}
	p := t.anyHost().process
	if t.chance(0.3) {
		t.draw(p, keys.Kind, poolName)
		return
	}
	name := oneOf(t.rand, plainName, t.anyScope(), t.anyScope())
	t.draw(p, sequence.KindOf(name), name)
}

func (t *tenants) anyScope() string { return fmt.Sprint(familyName, "/", t.rand.IntN(usualScopes)) }

func (t *tenants) draw(p *process, kind *counter.Kind, name string) {
	if p == nil || p.stopping {
		return
	}
	count := 1 + t.rand.Uint64N(oneOf[uint64](t.rand, 3, 40))
	p.Go("caller", func() {
		block, waiter, err := p.node.Counters.Take(kind, name, count)
		if waiter != nil {
			p.Wait(p.commands, maxWait, waiter.Done())
			block, err = waiter.Result()
		}
		if refusal, ok := errors.AsType[*protocol.Error](err); ok {
			t.reached[kind.Name+" refused with "+refusal.Status.String()]++
		} else if errors.Is(err, store.ErrDenied) {
			t.reached[kind.Name+" refused for lack of a right"]++
		} else if err != nil {
			t.fail(failsClosed, "%s refused %s with %v", p.name, name, err)
		} else {
			t.enter(p, kind, name, block)
		}
	})
}

// enter holds the values of a block against the promises.
func (t *tenants) enter(p *process, kind *counter.Kind, name string, block counter.Block) {
	var values []string
	if kind == keys.Kind {
		values = strings.Fields(string(keys.Append(nil, block)))
	} else {
		run := sequence.Run(block)
		for i := range run.Length {
			values = append(values, fmt.Sprint(run.At(i)))
		}
	}
	t.logf(p.name, "%s: %v", name, values)
	for _, value := range values {
		if earlier, seen := t.values[name+" "+value]; seen {
			t.fail(uniqueValues, "%s issued the duplicate %s of %s, which %s had issued", p.name, value, name, earlier)
		}
		t.values[name+" "+value] = p.name
	}
	for _, key := range []string{kind.Folder + name, sequence.Kind.Folder + strings.Split(name, "/")[0]} {
		if since, deleted := t.deletedAt[key]; deleted && t.now > max(since, p.host.calmSince())+deleteDelay {
			t.fail(staysDeleted, "%s issued values of %s, though %s was deleted at %.6fs", p.name, name, key, since.Seconds())
		}
	}
}

// command runs an operator's command on a process. Like any command it may be refused.
func (t *tenants) command(p *process, what string, run func(*counter.Allocator) error) {
	if p == nil || p.stopping {
		return
	}
	p.Go("command", func() {
		err := run(p.node.Counters)
		t.logf(p.name, "idgen %s: %v", what, err)
		if err == nil {
			t.reached[what]++
		}
	})
}

func (t *tenants) createAll() {
	for _, name := range []string{familyName, plainName, poolName} {
		t.create(t.anyHost().process, name)
	}
}

func kindOf(name string) *counter.Kind {
	if name == poolName {
		return keys.Kind
	}
	return sequence.KindOf(name)
}

// create makes a counter with settings of any sort, unless it exists.
func (t *tenants) create(p *process, name string) {
	var fresh func() counter.Record
	if name == poolName {
		settings := protocol.PoolSettings{Prefix: oneOf(t.rand, "", "", "1", "a"), MaxLength: new(10)}
		fresh = func() counter.Record { return t.newPool(settings) }
	} else {
		settings := protocol.SequenceSettings{Start: new(t.rand.Uint64N(50)), Stride: new(1 + t.rand.Uint64N(5)), Block: new(oneOf[uint64](t.rand, 0, 1, 20))}
		if name == familyName {
			settings.Scoped, settings.MaxScopes = new(true), new(uint64(maxScopes))
		}
		fresh = func() counter.Record { return must(sequence.New(settings)) }
	}
	t.command(p, "create", func(a *counter.Allocator) error {
		_, err := a.Create(p.commands, kindOf(name), name, declared(fresh))
		return err
	})
}

func (t *tenants) manage() {
	if t.resting {
		return
	}
	p, name := t.anyHost().process, oneOf(t.rand, familyName, plainName, poolName)
	remove := func(name string) {
		t.command(p, "delete a "+kindOf(name).Name, func(a *counter.Allocator) error { return a.Delete(p.commands, kindOf(name), name) })
	}
	switch t.rand.IntN(5) {
	case 0:
		remove(name)
	case 1:
		remove(t.anyScope())
	case 2:
		settings := sequence.Changed(protocol.SequenceSettings{Block: new(oneOf[uint64](t.rand, 0, 1, 20)), Max: new(oneOf[uint64](t.rand, 1<<40, 1<<50))})
		if name == poolName {
			settings = keys.Changed(protocol.PoolChanges{MaxLength: new(9 + t.rand.IntN(2))})
		}
		t.command(p, "set", func(a *counter.Allocator) error {
			_, err := a.Set(p.commands, kindOf(name), name, settings)
			return err
		})
	default:
		t.createAll()
	}
}

// stored returns the record under a key, or nil.
func (t *tenants) stored(kind *counter.Kind, name string) counter.Record {
	entry := t.consul.table.Entries[kind.Folder+name]
	if !entry.Exists() {
		return nil
	}
	return must(kind.Decode(name, entry.Value))
}

// written notes a write of a counter that has landed.
func (t *tenants) written(key string, value []byte) {
	_, wasDeleted := t.deletedAt[key]
	switch deleted := decoded[counter.Progress](value).Deleted; {
	case deleted && !wasDeleted:
		t.deletedAt[key] = t.now
	case !deleted && wasDeleted:
		delete(t.deletedAt, key)
		t.reached["use of a deleted name"]++
	}
}

// checkCensus requires that the family knows how many scopes it has, and that no daemon has started one too many.
func (t *tenants) checkCensus() {
	family := t.stored(sequence.Kind, familyName)
	if !counter.Live(family) {
		return
	}
	var count uint64
	for _, entry := range t.consul.table.List(sequence.ScopeKind.Folder) {
		if counter.BelongsTo(must(sequence.ScopeKind.Decode(entry.Key, entry.Value)), family) {
			count++
		}
	}
	// A rollback can bring back a scope whose delete no daemon remembers.
	if scopes := family.Common().Scopes; count != scopes.Count || count > scopes.Max && t.limits.rollbacks == 0 {
		t.fail(boundedScopes, "the family has %d scopes, counts %d and allows %d", count, scopes.Count, scopes.Max)
	}
}

// rest stops callers and operator, and waits until every host runs and all faults have passed.
func (t *tenants) rest() {
	t.resting = true
	t.settle()
	for t.broken == nil && slices.ContainsFunc(t.hosts, func(h *host) bool { return h.calmSince()+t.ttl > t.now || h.diskHungUntil > t.now }) {
		for _, h := range t.hosts {
			h.start()
		}
		t.run(t.ttl)
	}
}

// goBack restores or wipes the store and recovers. The first host remembers every change that the operator has made. The last
// one has drawn from scopes that no other has seen, and loses its state folder, so that only the margin covers its values.
func (t *tenants) goBack() {
	t.rest()
	if t.broken != nil {
		return
	}
	t.checkCensus()
	witness, forgetful := t.hosts[0].process, t.hosts[len(t.hosts)-1]
	t.command(witness, "show", func(a *counter.Allocator) error {
		for _, name := range []string{familyName, plainName, poolName} {
			_, _, _ = a.Get(witness.commands, kindOf(name), name) // A counter that is deleted is read all the same.
		}
		return nil
	})
	t.run(time.Second)
	t.newScopes++
	forgotten := fmt.Sprint(familyName, "/late", t.newScopes)
	t.draw(forgetful.process, sequence.ScopeKind, forgotten)
	t.run(time.Second)
	wasStarted := t.stored(sequence.ScopeKind, forgotten) != nil
	forgetful.replaceDisk(disk{})

	deleted := slices.DeleteFunc([]string{familyName, plainName, poolName}, func(name string) bool { return counter.Live(t.stored(kindOf(name), name)) })
	t.operator.away = true
	if old := t.anySnapshot(); old == nil || t.chance(0.3) {
		t.consul.wipe()
	} else {
		t.consul.restore(old)
	}
	clear(t.deletedAt)
	t.run(4 * t.ttl)
	t.recover(t.hosts[0])
	witness = t.hosts[0].process // A fault may have left a restart pending.
	for _, name := range deleted {
		t.reached["rollback after a delete"]++
		if counter.Live(t.stored(kindOf(name), name)) {
			t.fail(staysDeleted, "a rollback brought back %s", name)
		}
	}
	t.checkCensus()
	if wasStarted && t.stored(sequence.ScopeKind, forgotten) == nil {
		t.reached["scope forgotten"]++
		t.draw(witness, sequence.ScopeKind, forgotten)
		t.run(time.Second)
	}
	forgetful.start()
	t.resting, t.operator.away = false, false
}

func (t *tenants) recover(h *host) {
	for attempts := 0; t.broken == nil && t.anyBlocked(); attempts++ {
		if attempts == 10 {
			t.fail(servesAgain, "the counters stay blocked")
		}
		if p := h.process; p != nil {
			p.recover()
		}
		t.run(t.ttl)
	}
}
