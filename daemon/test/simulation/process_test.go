package simulation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/ids"
	"example.com/idgen/daemon/internal/node"
	"example.com/idgen/daemon/internal/restore"
	"example.com/idgen/daemon/internal/schedule"
	"example.com/idgen/daemon/internal/state"
	"example.com/idgen/daemon/internal/state/memory"
)

const maxWait = time.Second

// These are the tasks that claim, renew, release, beat the pulse and take blocks, themselves or through tasks that they start.
const (
	leaseTask  = "lease"  // as package node names it
	guardTask  = "guard"  // likewise
	refillTask = "refill" // as package counter names it
	stopTask   = "stop"
)

// A process is one run of the daemon: a real node, for which it is the scheduler, the clock and the disk.
type process struct {
	*world
	host    *host
	name    string
	started time.Duration

	clock *clock.Clock
	node  *node.Node

	commands    context.Context // of an operator's commands
	endCommands context.CancelFunc
	tasks       []*task
	pausedUntil time.Duration
	stopping    bool
	dead        bool
	afterExit   func()

	holder     string   // the name of its holds in the store
	oldHolders []string // those that it has yet to end

	knows        knowledge
	knewBetter   bool            // than the store, when that last went back
	unvouched    map[uint64]bool // the numbers that it has claimed against the rule
	distrustedAt time.Duration   // when it last did not trust the store
	idCallers
	counterCallers
}

func (h *host) start() {
	if h.process != nil {
		return
	}
	p := &process{
		world: h.world, host: h, name: fmt.Sprintf("%s.%d", h.name, len(h.processes)), started: h.now,
		unvouched: map[uint64]bool{}, knows: h.disk.knows,
	}
	h.process, h.processes = p, append(h.processes, p)
	p.logf(p.name, "starts with lease-ttl %v and the numbers %s; its clock is off by %v", h.ttl, h.choices, h.offset)
	h.disk.memory.Member = cmp.Or(h.disk.memory.Member, p.name)
	past := state.Past{Memory: h.disk.memory, Crashed: h.disk.unclean}
	h.disk.unclean = true
	h.takeUpDuty()

	workers := p.workers - (len(h.processes)-1)%p.workers // A restart changes their number, which must not disturb the lanes that it inherits.
	p.commands, p.endCommands = context.WithCancel(context.Background())
	p.clock = clock.New(p.readClocks, p.tolerance)
	p.node = node.New(node.Config{
		Store: link{p}, Clock: p.clock, Scheduler: p, Log: p.logger(),
		Past: past, Save: p.save, Resume: h.openResumeRecord(),
		Layout: p.layout, Numbers: h.choices, TTL: h.ttl, Reservation: h.reservation(), Host: p.name, Identity: "fleet-of-" + p.name,
		IDs: ids.Config{Workers: workers, MaxAge: p.maxAge, MaxWait: maxWait, Spread: p.chance(0.5), Seed: p.rand.Uint64()},
	})
	p.noteResume()
	p.node.Start(p.refuseToRun)
	p.startIDCallers()
}

func (p *process) logger() *zap.Logger {
	if p.trace == nil {
		return zap.NewNop()
	}
	encoder := zapcore.NewConsoleEncoder(zapcore.EncoderConfig{MessageKey: "message", EncodeTime: zapcore.RFC3339NanoTimeEncoder, ConsoleSeparator: " "})
	return zap.New(zapcore.NewCore(encoder, zapcore.AddSync(logLines{p}), zap.DebugLevel))
}

type logLines struct{ *process }

func (l logLines) Write(line []byte) (int, error) {
	if !l.dead {
		l.logf(l.name, "log: %s", strings.TrimSpace(string(line)))
	}
	return len(line), nil
}

// readClocks is the process's clock.Source. A stall after it holds a request up between its look at the lease and its take.
func (p *process) readClocks() (time.Time, time.Duration) {
	wall, mono := p.host.wall(), p.host.mono()
	if t := p.running; t != nil && t.stall > 0 {
		stall := t.stall
		t.stall = 0
		schedule.Sleep(context.Background(), p, stall)
	}
	return wall, mono
}

func (p *process) save(update memory.Update) error {
	snapshot := update.Snapshot
	snapshot.Counters = map[string]memory.Counter{}
	maps.Copy(snapshot.Counters, p.host.disk.memory.Counters)
	maps.Copy(snapshot.Counters, update.Counters)
	p.reach("before", "save")
	if hang := p.host.diskHungUntil - p.now; hang > 0 {
		p.host.amnesiac = true
		knew := p.knows
		schedule.Sleep(context.Background(), p, hang)
		p.host.disk.keep(snapshot, knew)
		return nil
	}
	switch {
	case p.dead:
	case p.now < p.host.diskFullUntil:
		p.host.amnesiac = true
		return errors.New("the disk is full")
	default:
		p.host.disk.keep(snapshot, p.knows)
	}
	return nil
}

func (d *disk) keep(snapshot memory.Snapshot, knows knowledge) {
	d.memory, d.knows = snapshot, knows
}

// noteTrust notes if the daemon does not trust the store, which then owes its callers less. It must have a reason.
func (p *process) noteTrust() {
	standing, c := p.node.Guard.Standing(), p.consul
	if standing.Trust == restore.Trusted {
		return
	}
	p.distrustedAt = p.now
	excused := c.fleet.Format != fleet.Format || c.seemsSilent() || p.clocksMayDisagree()
	if !excused && p.now > max(p.host.calmSince(), c.revivedAt)+c.silence() {
		p.fail(available, "%s does not trust a store whose pulse is beating: %s", p.name, standing.Reason)
	}
}

// reach springs the host's trap if the lease has come to its step.
func (p *process) reach(when, step string) {
	trap := p.host.trap
	if trap == nil || p.dead || !p.running.trapped {
		return
	}
	phase := "renewal"
	switch {
	case p.running.name == guardTask:
		phase = "beat"
	case p.running.name == refillTask:
		phase = "draw"
	case p.stopping:
		phase = "release"
	case len(p.node.Leases.Held()) == 0:
		phase = "claim"
	}
	if phase != trap.phase || trap.step != "" && step != trap.step {
		return
	}
	if trap.skip--; trap.skip < 0 {
		p.host.trap = nil
		p.note(p.name, fmt.Sprintf("%s in a %s, %s %s", trap.name, phase, when, step))
		trap.spring(p)
	}
}

// refuseToRun follows the remedy of the one fatal error that a fleet with equal settings can meet.
func (p *process) refuseToRun(err error) {
	if mismatch, ok := errors.AsType[*restore.MismatchError](err); !ok || mismatch.Setting != "state-dir" || p.limits.rollbacks == 0 {
		p.fail(servesAgain, "%s gave up: %v", p.name, err)
	}
	if !p.dead {
		p.note(p.name, "start refused for another fleet's state folder")
		p.host.replaceDisk(disk{})
		p.world.after(p.upTo(p.ttl), p.host.start)
	}
}

func (p *process) stop(then func()) {
	if p.stopping {
		return
	}
	p.logf(p.name, "stopping")
	p.drain()
	p.stopping, p.afterExit = true, then
	p.endCommands()
	for _, t := range p.tasks {
		if t.name == requestTask && p.chance(0.5) { // Otherwise a request that is held up may outlast the release.
			t.wakeAfter(0)
		}
	}
	p.Go(stopTask, func() {
		if err := p.node.Stop(); err == nil && !p.dead {
			p.note(p.name, "clean stop")
			if p.node.Leases.LeftForResuming() {
				p.note(p.name, "lease kept at a fence")
			}
			p.host.disk.unclean = false
		}
		p.exit()
	})
}

func (p *process) exit() {
	if p.dead {
		return
	}
	p.dead, p.host.process, p.host.runFolder.duty.aliveAt = true, nil, p.now
	p.world.after(0, p.unwind)
	if p.afterExit != nil {
		p.afterExit()
	}
}
