package simulation

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/coord/counter"
	"example.com/idgen/daemon/internal/coord/fleet"
	"example.com/idgen/daemon/internal/coord/lease"
	"example.com/idgen/daemon/internal/issue/ids"
	"example.com/idgen/daemon/internal/issue/keys"
	"example.com/idgen/daemon/internal/issue/sequence"
)

const (
	maxWait      = time.Second
	releaseLimit = 3 * time.Second
)

// A process is one run of the daemon. It wires the real parts as package daemon does,
// and has its own copy only of the loops that wait in real time.
type process struct {
	*world
	host    *host
	name    string
	started time.Duration
	crashed bool // the run before it

	clock  *clock.Clock
	keeper *lease.Keeper
	issuer *ids.Issuer
	bank   *counter.Bank

	work        context.Context
	stopWork    context.CancelFunc
	tasks       []*task
	leaser      *task
	wakeLeaser  func(time.Duration) // set while it may be hurried
	wakeAuditor func(time.Duration) // set while it waits for doubts
	pausedUntil time.Duration
	stopping    bool
	dead        bool
	afterExit   func()

	knows knowledge
	idCallers
	counterCallers
}

func (h *host) start() {
	if h.process != nil {
		return
	}
	p := &process{world: h.world, host: h, name: fmt.Sprintf("%s.%d", h.name, len(h.processes)), started: h.now, crashed: h.disk.unclean, knows: h.disk.knows}
	h.process, h.processes = p, append(h.processes, p)
	p.logf(p.name, "starts with lease-ttl %v and the numbers %s; its clock is off by %v", h.ttl, h.choices, h.offset)
	if !h.disk.ours {
		h.disk.memory.Session = ""
	}
	h.disk.unclean, h.disk.ours = true, true

	p.work, p.stopWork = context.WithCancel(context.Background())
	p.clock = clock.New(p.readClocks, p.tolerance)
	member := fleet.Join(fleet.Config{
		Store: link{p}, Clock: p.clock, Layout: p.layout, TTL: h.ttl, Identity: "fleet-of-" + p.name, Save: p.save, Log: p.logger(),
	}, h.disk.memory)
	p.keeper = lease.New(member, lease.Config{
		Numbers: h.choices, Crashed: p.crashed, StaleSession: h.disk.memory.Session, Host: p.name, Rand: rand.New(rand.NewPCG(p.rand.Uint64(), 2)),
	})
	p.issuer = ids.New(p.keeper, ids.Config{Workers: p.workers, MaxAge: p.maxAge, MaxWait: maxWait, Spread: p.chance(0.5), Seed: p.rand.Uint64()})
	p.bank = counter.NewBank(member, counter.Config{
		Kinds: []*counter.Kind{sequence.Kind, keys.Kind}, Sleep: p.sleep, Random: p.rand.Float64,
		Go: func(body func(context.Context)) { p.spawn(func() { body(p.work) }) },
	})
	p.leaser = p.spawn(p.keepLease)
	p.spawn(p.audit)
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
		p.sleep(context.Background(), stall)
	}
	return wall, mono
}

func (p *process) save(memory fleet.Memory) error {
	switch p.reach("before", "save"); {
	case p.dead:
	case p.now < p.host.diskFullUntil:
		p.host.amnesiac = true
		return errors.New("the disk is full")
	default:
		p.host.disk.memory, p.host.disk.knows = memory, p.knows
	}
	return nil
}

// reach springs the host's trap if the lease has come to its step.
func (p *process) reach(when, step string) {
	trap := p.host.trap
	if trap == nil || p.dead || p.running != p.leaser {
		return
	}
	phase := "renewal"
	if p.stopping {
		phase = "release"
	} else if len(p.keeper.Held()) == 0 {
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

// keepLease is lease.Keeper.Run, followed by the release.
func (p *process) keepLease() {
	for p.work.Err() == nil {
		wait, err := p.keeper.Step(p.work)
		if err != nil {
			p.refuseToRun(err)
			return
		}
		p.probeEdges()
		if p.keeper.Failure() == nil {
			p.wakeLeaser = p.running.waker()
		}
		key, index, watched := p.keeper.Watched()
		if start, limit := p.now, wait*9/10; !watched {
			p.sleep(p.work, wait)
		} else if (link{p}).Wait(p.work, key, index, limit) == nil && p.now < start+limit && p.wakeLeaser != nil {
			p.keeper.Doubt()
			p.sleep(p.work, start+50*time.Millisecond-p.now)
		}
		p.wakeLeaser = nil
	}
	if err := p.keeper.Release(context.Background()); err == nil && !p.dead {
		p.note(p.name, "clean stop")
		p.host.disk.unclean, p.host.disk.ours = false, false
	}
	p.exit()
}

// refuseToRun follows the remedy of the one fatal error that a fleet with equal settings can meet.
func (p *process) refuseToRun(err error) {
	if mismatch, ok := errors.AsType[*fleet.MismatchError](err); !ok || mismatch.Setting != "state-dir" || p.limits.rollbacks == 0 {
		p.fail(servesAgain, "%s gave up: %v", p.name, err)
	}
	if !p.dead {
		p.note(p.name, "start refused for another fleet's state folder")
		p.host.replaceDisk(disk{})
		p.world.after(p.upTo(p.ttl), p.host.start)
	}
}

// hurry passes on a lease.Keeper.Hurry.
func (p *process) hurry() {
	if p.wakeLeaser != nil {
		p.wakeLeaser(0)
		p.wakeLeaser = nil
	}
}

// audit is the daemon's background worker for counters.
func (p *process) audit() {
	for pause := 24 * time.Hour; p.work.Err() == nil; {
		if len(p.bank.Doubts()) == 0 {
			p.wakeAuditor = p.running.waker()
			p.sleep(p.work, pause-p.between(0, pause/4))
			p.wakeAuditor = nil
		}
		select {
		case <-p.bank.Doubts():
		default:
		}
		if pause = min(30*time.Second, p.host.ttl); p.bank.Audit(p.work) != nil {
			pause = time.Second
		}
		p.sleep(p.work, 100*time.Millisecond)
	}
}

// poll does for the channels that a task may have signalled what the runtime would.
func (p *process) poll() {
	if p.wakeAuditor != nil && len(p.bank.Doubts()) > 0 {
		p.wakeAuditor(0)
		p.wakeAuditor = nil
	}
	p.collectTickets()
}

func (p *process) stop(then func()) {
	if p.stopping {
		return
	}
	p.logf(p.name, "stopping")
	p.drain()
	p.stopping, p.afterExit = true, then
	p.stopWork()
	for _, t := range p.tasks {
		if t == p.leaser || p.chance(0.5) { // a request that is held up may outlast the release
			t.wakeAfter(0)
		}
	}
	p.after(releaseLimit, p.exit)
}

func (p *process) exit() {
	if p.dead {
		return
	}
	p.dead, p.host.process = true, nil
	p.world.after(0, p.unwind)
	if p.afterExit != nil {
		p.afterExit()
	}
}
