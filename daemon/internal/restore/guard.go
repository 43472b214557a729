package restore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/schedule"
	"example.com/idgen/daemon/internal/state/memory"
	"example.com/idgen/daemon/internal/state/resume"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/protocol/layout"
)

// OwnKeys is the most keys that Read and Commit name beside those that they are given.
const OwnKeys = 4

// Counters is what a Guard has to know of the records of sequences, scopes and pools. Both methods are pure.
type Counters interface {
	// Position returns how far the counter stored under key has come, or false if value is no counter's record.
	Position(key string, value []byte) (memory.Position, bool)
	// PutBack returns a record that is as far on as both the remembered and the stored one, which is nil if it is missing.
	PutBack(key string, remembered, stored []byte, now time.Time) ([]byte, error)
}

// Config is what a Guard works with.
type Config struct {
	Store     store.Store
	Memory    *memory.Memory
	Resume    *resume.Record
	Counters  Counters
	Clock     *clock.Clock
	Scheduler schedule.Scheduler
	Log       *zap.Logger

	Layout   layout.Layout
	Terms    fleet.Terms // that this daemon asks for
	Address  string      // where the store is; empty for the embedded one
	Embedded bool        // whether this daemon is the only one that can use the store
	Identity string      // a random name, which the fleet gets if this daemon founds it

	// OnChange is called when the trust, the fence, the block or the fleet record has changed. It must not wait.
	OnChange func()
}

// Guard stands between one daemon and the store. It is safe for concurrent use, and holds no lock across a call to the store.
type Guard struct {
	config   Config
	standing atomic.Pointer[Standing]
	failure  atomic.Pointer[error] // of the last write that Run tried
	wake     schedule.Signal

	mu         sync.Mutex
	presence   presence
	evidence   string // of a loss for which the daemon has yet to raise a fence
	putBackDue bool   // whether the remembered counters have to be compared with the store
	obstacle   string // what keeps an old format from being migrated
	fenceID    int64  // of the fence that was last published, or else remembered
	joined     bool   // whether this process has read its fleet's record

	holders sighting // Only CheckHolders uses this.

	// Only Run uses these.
	beatAt      time.Duration // when this process last beat the pulse
	leaseWrites uint64        // the sum of all leases' write counts when it last listed them
}

// NewGuard returns a guard that has not called the store yet.
func NewGuard(config Config) *Guard {
	g := &Guard{config: config, wake: schedule.NewSignal(), beatAt: -time.Hour, fenceID: config.Memory.Recall().Fence}
	g.failure.Store(new(error))
	g.standing.Store(&Standing{Reason: reasons[Unread]})
	// A process that follows another at once has missed nothing, and so is a witness if that one was.
	left, t := config.Resume.Witness(), g.timing(recalled(config.Memory.Recall().Fleet))
	//safeguard:stopped-is-no-witness
	if t.within(t.silence(), left.AliveMS, config.Clock.Now().Wall) {
		g.presence.last = beat{Count: left.Count, TimeMS: left.TimeMS}
	}
	return g
}

func (g *Guard) timing(r fleet.Record) timing { return timingOf(r.Terms(), g.config.Clock.Tolerance()) }

// Standing returns what the daemon made of the store at its latest read. It takes no lock, and the caller must not change it.
func (g *Guard) Standing() *Standing { return g.standing.Load() }

// Read reads keys, and judges the store by the records that it reads with them. It writes nothing.
// Until Run has dealt with a loss, the error is a store.ErrConflict, or else what keeps Run from writing.
func (g *Guard) Read(ctx context.Context, keys ...string) (View, error) {
	view, err := g.read(ctx, keys...)
	if err != nil || view.Trust != Lost && (view.Trust != Trusted || len(view.behind) == 0) {
		return view, err
	}
	g.Hurry()
	return View{}, fmt.Errorf("the store went back in time, and that has yet to be put right: %w", cmp.Or(*g.failure.Load(), store.ErrConflict))
}

// read is Read for the guard itself, which has to see a store that went back.
func (g *Guard) read(ctx context.Context, keys ...string) (View, error) {
	known := g.config.Memory.Recall(keys...)
	own := []string{fleet.Key, PulseKey}
	if known.Number != nil {
		own = append(own, fleet.MachineKey(*known.Number))
	}
	if known.CounterKey != "" {
		own = append(own, known.CounterKey)
	}
	entries, err := g.config.Store.Read(ctx, append(own, keys...)...)
	if err != nil {
		return View{}, err
	}
	found, err := g.decode(entries, len(own))
	if err != nil {
		return View{}, err
	}
	view := View{Entries: entries[len(own):], fleetEntry: entries[0], pulseEntry: entries[1], pulse: found.pulse, behind: found.behind(known)}

	g.mu.Lock()
	defer g.mu.Unlock()
	if err := g.checkMayJoin(found.fleet, known.Fleet, g.joined); err != nil {
		return View{}, err
	}
	if latest := g.config.Memory.Recall().Fleet; latest.Fence != known.Fence || latest.Identity != known.Identity && known.Identity != "" {
		return View{}, fmt.Errorf("a fence was raised during the read: %w", store.ErrConflict)
	}
	g.putBackDue = g.putBackDue || len(view.behind) > 0
	view.Standing = g.judge(known, found, cmp.Or(view.pulseEntry.History, view.fleetEntry.History))
	now := g.config.Clock.Now()
	if view.goodUntil, view.jumps = now.Mono+g.timing(view.Fleet).silence(), now.Jumps; view.Trust == Trusted {
		view.goodUntil = g.presence.vouches
	}
	return view, nil
}

// decode reads the entries of the fleet record, the pulse, and after them of leases and counters. The first own are the guard's.
func (g *Guard) decode(entries []store.Entry, own int) (reading, error) {
	found := reading{machines: fleet.DecodeMachines(entries[:own]), counters: map[string]*memory.Position{}}
	var fleetErr, pulseErr error
	if entries[0].Exists() {
		found.fleet = &fleet.Record{}
		fleetErr = record.Decode("the fleet record", entries[0].Value, found.fleet)
	}
	if entries[1].Exists() {
		pulseErr = record.Decode("the record "+PulseKey, entries[1].Value, &found.pulse)
	}
	for _, entry := range entries[2:] {
		if !entry.Exists() {
			found.counters[entry.Key] = nil
		} else if position, ok := g.config.Counters.Position(entry.Key, entry.Value); ok {
			found.counters[entry.Key] = &position
		}
	}
	return found, cmp.Or(fleetErr, pulseErr)
}

// judge decides on the trust that a reading deserves, remembers it unless it shows a loss, and publishes the outcome. It needs mu to be held.
func (g *Guard) judge(known memory.Snapshot, found reading, history store.History) Standing {
	evidence := findLoss(known, found)
	if evidence == "" && found.fleet != nil && known.Identity != "" && fenceCovers(known, *found.fleet) {
		g.forgetLostWrites()
	}
	g.evidence = cmp.Or(g.evidence, evidence)
	if found.fleet == nil {
		trust := NoFleet
		if g.evidence != "" {
			trust = Lost
		}
		return g.publish(trust, fleet.Record{}, pulse{})
	}
	g.joined = true
	var trust Trust
	before := g.presence
	switch {
	//safeguard:copied-folder
	case g.config.Embedded && history == store.Broken:
		trust = Copied
	case g.evidence != "":
		trust = Lost
	case found.fleet.Format < fleet.Format:
		trust = OldFormat
	case g.config.Embedded:
		trust = Trusted
	default:
		g.presence, trust = g.presence.judge(found.pulse, history, g.config.Clock.Now(), g.timing(*found.fleet))
	}
	if g.evidence == "" && !g.remember(*found.fleet, found.pulse) {
		// A concurrent read has brought something newer, so a commit on this view will fail.
		overtaken := g.describe(trust, *found.fleet, found.pulse)
		// Had the daemon seen this older beat while the newer one vouched for the store, it would pass for a witness of it.
		//safeguard:overtaken-read-is-no-witness
		g.presence = before
		return overtaken
	}
	return g.publish(trust, *found.fleet, found.pulse)
}

// remember notes the fleet record and the pulse, and reports whether they are the newest that the daemon knows. It needs mu to be held.
func (g *Guard) remember(r fleet.Record, p pulse) bool {
	known := g.config.Memory.Recall().Fleet
	if r.Writes < known.FleetWrites || p.Count < known.Pulse {
		return false
	}
	g.putBackDue = g.putBackDue || r.FenceID != known.Fence
	g.config.Memory.SetFleet(toRemember(r, p, g.config.Address))
	return true
}

// forgetLostWrites lets a new fence take the place of the write counts that the store
// has lost, which would otherwise prove the same loss again. It needs mu to be held.
func (g *Guard) forgetLostWrites() {
	known := g.config.Memory.Recall()
	known.FleetWrites, known.Pulse = 0, 0
	g.config.Memory.SetFleet(known.Fleet)
	g.config.Memory.SetLastWrites(memory.LastWrites{Number: known.Number})
	g.evidence = ""
}

// describe needs mu to be held.
func (g *Guard) describe(trust Trust, r fleet.Record, p pulse) Standing {
	s := Standing{Trust: trust, Fleet: r, Fence: r.Fence(), Generation: g.Standing().Generation, Reason: reasons[trust]}
	if s.Since = g.Standing().Since; trust != g.Standing().Trust {
		s.Since = g.config.Clock.Now().Mono
	}
	s.Blocked = r.NeedsRecovery || trust == Lost || trust == Copied
	if p.Doubt != nil {
		//safeguard:doubt-fences
		s.Fence = s.Fence.Max(p.Doubt.Fence)
		//safeguard:doubt-blocks
		s.Blocked, s.Doubted = true, !s.Blocked
	}
	switch since := g.presence.watchedSince; trust {
	case OldFormat:
		s.Reason = cmp.Or(g.obstacle, s.Reason)
	case RollCall:
		s.Until = since.Wall.Add(g.timing(r).rollCall())
	case Silent:
		s.Until = g.config.Layout.TimeOf(g.fenceAt(since.Time, r).Even)
	}
	return s
}

// publish makes a standing the latest, and returns it. It needs mu to be held.
func (g *Guard) publish(trust Trust, r fleet.Record, p pulse) Standing {
	old, s := g.Standing(), g.describe(trust, r, p)
	fenced := s.Fleet.FenceID != g.fenceID || s.Blocked && !old.Blocked
	//safeguard:blocks-end-at-a-fence
	if fenced {
		s.Generation++
	}
	g.fenceID = s.Fleet.FenceID
	g.standing.Store(&s)
	if fenced || s.Trust != old.Trust || s.Fence != old.Fence || s.Blocked != old.Blocked || s.Fleet != old.Fleet {
		g.Hurry()
		g.config.OnChange()
	}
	return s
}

func (g *Guard) fenceAt(at time.Time, r fleet.Record) fleet.Fence {
	return fenceAt(at, r.LiveTerms(), g.config.Layout, g.config.Clock.Tolerance())
}

// Commit applies ops if the store was trusted at view, and if its fleet record and its pulse have not changed since.
// It returns the index of the keys written. After any error the caller must not use what it wrote.
func (g *Guard) Commit(ctx context.Context, view View, ops ...store.Op) (uint64, error) {
	if err := view.Refusal(); err != nil {
		return 0, err
	}
	return g.CommitLeases(ctx, view, ops...)
}

// CommitLeases is Commit for package lease, which knows what it may write during a roll call.
func (g *Guard) CommitLeases(ctx context.Context, view View, ops ...store.Op) (uint64, error) {
	checks := []store.Op{view.fleetEntry.Check()}
	//safeguard:checked-grants
	checks = append(checks, view.pulseEntry.Check())
	index, err := g.commit(ctx, view, slices.Concat(checks, ops)...)
	if err != nil {
		return 0, err
	}
	g.rememberWrites(view, ops)
	//safeguard:grants-need-a-fresh-view
	if g.isStale(view, g.config.Clock.Now()) {
		return 0, errStaleView
	}
	return index, nil
}

func (g *Guard) commit(ctx context.Context, view View, ops ...store.Op) (uint64, error) {
	index, err := g.config.Store.Commit(ctx, ops...)
	//safeguard:index-repeated
	if errors.Is(err, store.ErrWentBack) {
		g.reportLoss(view, "the store used an index twice")
	}
	return index, err
}

// rememberWrites notes the last lease and the last counter among ops, which the store has confirmed.
func (g *Guard) rememberWrites(view View, ops []store.Op) {
	g.mu.Lock()
	defer g.mu.Unlock()
	known := g.config.Memory.Recall()
	if known.Fence != view.Fleet.FenceID {
		return // A new fence covers these writes, whether or not they were lost.
	}
	for _, op := range slices.Backward(ops) {
		if number, ok := fleet.NumberOf(op.Over.Key); ok && op.Verb != store.Check {
			written := fleet.DecodeMachine(store.Entry{Index: 1, Value: op.Value})
			if written.ByOperator() {
				return
			}
			known.Number, known.Writes, known.Ceiling = &number, map[uint64]uint64{number: written.Writes}, written.Ceiling
			break
		}
		if position, ok := g.config.Counters.Position(op.Over.Key, op.Value); ok {
			known.CounterKey, known.Counter = op.Over.Key, position
			break
		}
	}
	g.config.Memory.SetLastWrites(known.LastWrites)
	g.config.Memory.SaveSoon()
}

// NoteSuccessor tells the guard that a number, which this daemon held up to ceiling, had another's record at view.
func (g *Guard) NoteSuccessor(view View, number uint64, ceiling int64, successor fleet.Stored) {
	//safeguard:overlapping-claim
	if evidence := findOverlap(number, ceiling, successor, view.Fleet.Fence()); evidence != "" {
		g.reportLoss(view, evidence)
	}
}

// reportLoss has Run raise a fence, unless one has been raised since view.
func (g *Guard) reportLoss(view View, evidence string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.config.Memory.Recall().Fence == view.Fleet.FenceID {
		g.evidence = cmp.Or(g.evidence, evidence)
		g.publish(Lost, view.Fleet, view.pulse)
	}
}

// NoteTwin tells the guard that another process has this one's memory, and so also its blocks of counters.
func (g *Guard) NoteTwin() {
	g.mu.Lock()
	defer g.mu.Unlock()
	s := *g.Standing()
	//safeguard:twin-drops-blocks
	s.Generation++
	g.standing.Store(&s)
}

// Hurry has Run look at the store now.
func (g *Guard) Hurry() { g.wake.Raise() }
