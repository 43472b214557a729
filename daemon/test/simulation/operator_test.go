package simulation

import (
	"bytes"
	"context"
	"slices"

	"example.com/idgen/daemon/internal/admin/backup"
	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/counter/sequence"
	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/protocol"
)

// operator is the state of the person who looks after the counters.
type operator struct {
	margin         uint64 // that every recovery is given; 0 for the default
	askedAtFence   int64  // the fence at which recover last asked for margins, because a holder had not reported
	exports        [][]byte
	mayHaveBlocked bool // by an import, or by a recovery that nothing called for
	resting        bool // from now on, only what is needed is done
}

// operate does what is left to people: it creates the counters, and runs recover while anything is blocked.
func (w *world) operate() {
	p := w.anyHost().process
	if p == nil || p.stopping {
		return
	}
	for _, c := range w.counters {
		if !c.created {
			p.create(c)
		}
	}
	if w.anyBlocked() {
		p.recover()
	}
}

func (w *world) anyBlocked() bool {
	return w.consul.fleet.NeedsRecovery || slices.ContainsFunc(w.counters, func(c *tracked) bool { return c.record.Blocked })
}

// administer does one of the things that people may do at any time.
func (w *world) administer() {
	p := w.anyHost().process
	if p == nil || p.stopping || w.operator.resting {
		return
	}
	oneOf(w.rand, p.export, p.export, p.importBackup, p.importBackup, p.advance, p.recoverUnasked)()
}

func (p *process) create(c *tracked) {
	p.Go("command", func() {
		_, _, err := p.node.Counters.Create(p.commands, c.kind, c.name, c.initial())
		c.created = c.created || err == nil
	})
}

// recover follows the command's advice: a counter that one run refuses gets a margin of its own in the next.
func (p *process) recover() {
	margins := counter.Margins{General: p.operator.margin, Named: map[string]uint64{}}
	for _, c := range p.counters {
		switch stored := p.consul.table.Entries[c.key()].Exists(); {
		case c.margin != nil && c.record.Blocked:
			margins.Named[c.name] = *c.margin
		case p.operator.askedAtFence == p.consul.fleet.Fence && p.consul.fleet.NeedsRecovery && margins.General == 0 && stored:
			margins.Named[c.name] = min(1_000_000, c.capacity/100)
			c.leastOwnMargin = min(c.leastOwnMargin, margins.Named[c.name])
		}
	}
	p.Go("command", func() {
		report, err := p.node.Counters.Recover(p.commands, margins, true)
		p.logf(p.name, "idgen recover: %v, %v, %v", report.Counters, report.Refused, err)
		if len(report.Unreported) > 0 {
			p.reached["recovery asks for a margin"]++
			p.operator.askedAtFence = p.consul.fleet.Fence
		}
		for _, refused := range report.Refused {
			p.reached["recovery refuses a counter"]++
			c := p.counters[slices.IndexFunc(p.counters, func(c *tracked) bool { return c.name == refused.Name })]
			c.margin, c.leastOwnMargin = new(refused.Left/2), min(c.leastOwnMargin, refused.Left/2)
		}
	})
}

func (p *process) recoverUnasked() {
	if p.operator.margin > 0 && !p.anyBlocked() {
		p.note(p.name, "recovery with nothing blocked")
		p.operator.mayHaveBlocked = true
		p.recover()
	}
}

// stillStore reads the store at one instant, with no network in between.
type stillStore struct {
	store.Store
	table *store.Table
}

func (s stillStore) Read(_ context.Context, keys ...string) ([]store.Entry, error) {
	return s.table.Read(keys...), nil
}

func (s stillStore) List(_ context.Context, folder string) ([]store.Entry, error) {
	return s.table.List(folder), nil
}

func (p *process) export() {
	if snapshot, err := backup.Export(p.commands, stillStore{table: p.consul.table}, false, p.host.wall()); err == nil {
		var file bytes.Buffer
		_ = snapshot.Write(&file) // A buffer takes everything.
		p.operator.exports = append(p.operator.exports, file.Bytes())
	}
}

// noCeilings leaves the machines out of an import, as the ledger of IDs knows only ceilings that their holders wrote.
type noCeilings struct{}

func (noCeilings) ImportCeilings(context.Context, map[uint64]fleet.Machine, bool) (int, error) {
	return 0, nil
}

func (p *process) importBackup() {
	if len(p.operator.exports) == 0 {
		return
	}
	contents := must(backup.Parse(oneOf(p.rand, p.operator.exports...)))
	p.note(p.name, "import")
	p.operator.mayHaveBlocked = true
	p.Go("command", func() {
		into := backup.Target{Layout: p.layout, Counters: p.node.Counters, Leases: noCeilings{}, Now: p.host.wall()}
		done, err := contents.Import(p.commands, into, false)
		p.logf(p.name, "idgen import: %+v, %v", done, err)
	})
}

// advance moves a sequence past a value near its present end. The daemon that did so must not issue a lower one afterwards.
func (p *process) advance() {
	c := oneOf(p.rand, p.counters...)
	if c.kind != sequence.Kind {
		return
	}
	value, rollbacks := c.highest+p.rand.Uint64N(2*c.most), p.limits.rollbacks
	p.Go("command", func() {
		_, err := p.node.Counters.Update(p.commands, c.kind, c.name, sequence.Advance(c.name, value))
		p.logf(p.name, "idgen sequence advance %s %d: %v", c.name, value, err)
		if err != nil || p.dead {
			return
		}
		p.reached["advance"]++
		d := p.draw(c, 1)
		p.after(2*maxWait, func() {
			if d.done && d.status == protocol.OK && p.limits.rollbacks == rollbacks && d.first <= value {
				p.fail(ordered, "%s issued %d of %s after advancing it past %d", p.name, d.first, c.name, value)
			}
		})
	})
}
