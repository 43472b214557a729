package simulation

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"

	"example.com/idgen/daemon/internal/admin/backup"
	"example.com/idgen/daemon/internal/admin/recovery"
	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/counter/sequence"
	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/protocol"
)

// operator is the state of the person who looks after the fleet.
type operator struct {
	exports        [][]byte
	away           bool // nobody founds a fleet after a wipe, or runs recover
	mayHaveBlocked bool // by an import, or by a recovery that nothing called for
	resting        bool // from now on, only what is needed is done
}

// A word is what the operator has said of a loss, in a command that is running. With --nothing-lost, all margins are 0.
type word struct{ margins [maxCounters]uint64 }

// An outcome is how a command has ended.
type outcome struct {
	done bool
	err  error
}

// command runs an operator's command. Like any command it may be refused, or be cut short by the end of the process.
func (p *process) command(what string, said *word, run func(context.Context) error) *outcome {
	o := &outcome{}
	if p.stopping {
		return &outcome{true, errors.New("the daemon is stopping")}
	}
	p.Go("command", func() {
		p.running.basis.byCommand, p.running.basis.word = true, said
		o.err = run(p.commands)
		o.done = true
		if p.logf(p.name, "idgen %s: %v", what, o.err); o.err == nil {
			p.reached[what]++
		}
	})
	return o
}

// operate does what is left to people: it founds the fleet, creates the counters, and runs recover while anything is blocked.
func (w *world) operate() {
	w.foundIfNew()
	p := w.anyHost().process
	if p == nil {
		return
	}
	for _, c := range w.counters {
		// A job creates a sequence again whenever it is missing. A pool that comes back with a new secret has its own scenario.
		forgotten := c.kind == sequence.Kind && !w.consul.table.Entries[c.key()].Exists() && w.reached["init after a wipe"] == 0
		if !c.created && len(c.takings) == 0 || forgotten {
			p.create(c)
		}
	}
	switch {
	case w.operator.away || !w.anyBlocked():
	case w.limits.state == fenced && w.consul.pulse.doubted() && w.chance(0.7):
		p.vouch()
	default:
		p.recover()
	}
}

func (w *world) anyBlocked() bool {
	return w.consul.fleet.NeedsRecovery || w.consul.pulse.doubted() || slices.ContainsFunc(w.counters, func(c *tracked) bool { return c.record.Blocked && !c.spent() })
}

// foundIfNew runs `idgen init` if there has never been a fleet.
func (w *world) foundIfNew() {
	if p := w.anyRunning(); p != nil && !w.consul.everFounded {
		p.found()
	}
}

// foundAfterUnseenWipe runs `idgen init` if there is no fleet and no daemon remembers one, and reports whether it did.
// It must be called only when every lease has run out.
func (w *world) foundAfterUnseenWipe() bool {
	remembers := func(h *host) bool { return h.process == nil || h.process.node.Memory.Recall().Identity != "" }
	if w.consul.fleet.Identity != "" || slices.ContainsFunc(w.hosts, remembers) {
		return false
	}
	w.note("world", "init after a wipe")
	w.anyRunning().found()
	return true
}

func (w *world) anyRunning() *process {
	for _, i := range w.rand.Perm(len(w.hosts)) {
		if p := w.hosts[i].process; p != nil {
			return p
		}
	}
	return nil
}

// administer does one of the things that people may do at any time.
func (w *world) administer() {
	if p := w.anyHost().process; p != nil && !p.stopping && !w.operator.resting {
		oneOf(w.rand, p.export, p.export, p.importBackup, p.importBackup, p.advance, p.recoverUnasked)()
	}
}

func (p *process) found() *outcome {
	return p.command("init", nil, func(ctx context.Context) error {
		_, err := p.node.Guard.Found(ctx)
		return err
	})
}

func (p *process) create(c *tracked) *outcome {
	return p.command("create", nil, func(ctx context.Context) error {
		_, err := p.node.Counters.Create(ctx, c.kind, c.name, declared(c.initial))
		c.created = c.created || err == nil
		return err
	})
}

// declared returns the settings of a create without --new.
func declared(fresh func() counter.Record) counter.Settings {
	return func(counter.Record) (counter.Record, error) {
		r := fresh()
		r.Common().Unproven = true
		return r, nil
	}
}

func (p *process) vouch() *outcome {
	return p.runRecover("recover --nothing-lost", &word{}, recovery.Request{NothingLost: true})
}

// recover gives each counter the least margin that is true, so that a skip which falls short by one shows. A daring operator may give half.
func (p *process) recover() {
	if p.tenants != nil {
		p.recoverAllBy(tenantsMargin)
		return
	}
	said, request := &word{}, recovery.Request{Margin: 1, Named: map[string]uint64{}, All: p.limits.state != fenced, Allowance: new(uint64(0))}
	for _, c := range p.counters {
		margin := c.trueMargin(cmp.Or(c.record, c.unused))
		if p.daring && p.chance(0.3) {
			margin /= 2
		}
		if p.consul.table.Entries[c.key()].Exists() {
			request.Named[c.name] = margin
		} else {
			request.Margin = max(request.Margin, margin)
		}
	}
	if !request.All && !p.consul.fleet.NeedsRecovery && !p.consul.pulse.doubted() && p.anyBlocked() {
		request.Margin = 0 // Only single counters are blocked, so the others need not stop.
	}
	for _, c := range p.counters {
		margin, named := request.Named[c.name]
		if said.margins[c.slot] = margin; !named {
			said.margins[c.slot] = request.Margin
		}
	}
	p.runRecover("recover --margin", said, request)
}

func (p *process) recoverAllBy(margin uint64) *outcome {
	said := &word{}
	for slot := range said.margins {
		said.margins[slot] = margin
	}
	return p.runRecover("recover --margin", said, recovery.Request{Margin: margin})
}

func (p *process) runRecover(what string, said *word, request recovery.Request) *outcome {
	return p.command(what, said, func(ctx context.Context) error {
		report, err := recovery.Fleet{Guard: p.node.Guard, Counters: p.node.Counters, Store: link{p}, Clock: p.clock}.Recover(ctx, request, true)
		if err == nil && len(report.Refused) > 0 {
			p.reached["recovery refuses a counter"]++
		}
		return err
	})
}

func (p *process) recoverUnasked() {
	if !p.anyBlocked() {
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
	if folder == fleet.MachineFolder {
		return nil, nil // The ledger of IDs knows only ceilings that their holders wrote.
	}
	return s.table.List(folder), nil
}

func (p *process) export() {
	if snapshot, err := backup.Export(p.commands, stillStore{table: p.consul.table}, false, p.host.wall()); err == nil {
		var file bytes.Buffer
		_ = snapshot.Write(&file) // A buffer takes everything.
		p.operator.exports = append(p.operator.exports, file.Bytes())
	}
}

func (p *process) importBackup() {
	if len(p.operator.exports) > 0 {
		p.importFile(oneOf(p.rand, p.operator.exports...))
	}
}

func (p *process) importFile(file []byte) *outcome {
	p.operator.mayHaveBlocked = true
	return p.command("import", nil, func(ctx context.Context) error {
		into := backup.Target{Guard: p.node.Guard, Counters: p.node.Counters, Store: link{p}, Layout: p.layout, Now: p.host.wall()}
		_, err := must(backup.Parse(bytes.NewReader(file))).Import(ctx, into, false)
		return err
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
