package counter

import (
	"bytes"
	"context"
	"encoding/json"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/restore"
	"example.com/idgen/daemon/internal/schedule"
	"example.com/idgen/daemon/internal/state/memory"
	"example.com/idgen/daemon/internal/state/resume"
)

// A clean stop leaves the blocks in hand to the next process, as a parcel in the resume record. Package resume sees to it that a
// parcel is delivered once at most, and never after a reboot, a copy or a jump of the clock. What remains for this file is to
// treat the blocks as if the daemon had never stopped: they end at a fence or a doubt, and they obey the changes made meanwhile.

// storePatience is how long kept blocks wait for a first answer of the store, before they are served without one.
const storePatience = 500 * time.Millisecond

// A parcel is a keptHeader and then a keptBuffer for each counter, in JSON.
type keptHeader struct {
	Store   storeMark `json:"store"`
	Changes uint64    `json:"changes"` // the count of the list of changes that the blocks obey; 0 if that is not known
}

// storeMark changes with every event that ends the blocks in hand, as far as the state folder remembers it.
type storeMark struct {
	Identity string `json:"identity"`
	Fence    int64  `json:"fence"`
	Doubt    int64  `json:"doubt"`
}

func markOf(known memory.Fleet) storeMark { return storeMark{known.Identity, known.Fence, known.Doubt} }

type keptBuffer struct {
	Key         string      `json:"key"`
	Served      uint64      `json:"served"`
	ServedSince time.Time   `json:"served_since"`
	Blocks      []keptBlock `json:"blocks"`
}

type keptBlock struct {
	First         uint64          `json:"first"`
	Count         uint64          `json:"count"`
	TakenAt       time.Time       `json:"taken_at"`
	FamilyVersion uint64          `json:"family_version,omitempty"`
	Record        json.RawMessage `json:"record"`
}

// Stop leaves the blocks in hand to the next process on this host. Call it at a clean stop, once Run and the refills have ended.
func (a *Allocator) Stop() {
	// The mark is taken first, so that a fence which comes in between ends the blocks.
	header, now := keptHeader{Store: markOf(a.config.Memory.Recall().Fleet)}, a.now()
	if a.audits.following && a.audits.generation == now.generation {
		header.Changes = a.audits.count
	}
	var parcel bytes.Buffer
	out, counters := json.NewEncoder(&parcel), 0
	_ = out.Encode(header) // These have only numbers, texts and records that were encoded before.
	a.eachBuffer(func(b *buffer) {
		if b.inHand(now) > 0 {
			_ = out.Encode(b.toKeep(now))
			counters++
		}
		//safeguard:kept-blocks-leave-the-hand
		b.blocks = nil
	})
	end := a.now() // Encoding many blocks takes a while.
	if counters == 0 || a.config.Guard.Standing().Blocked || end.Jumps != now.Jumps {
		return
	}
	if err := a.config.Resume.LeaveParcel(parcel.Bytes(), end.Wall); err != nil {
		a.config.Log.Info("the values in hand of sequences and pools are skipped, since they cannot be kept", zap.Error(err))
	}
}

func (b *buffer) toKeep(now moment) keptBuffer {
	served, counted := b.served.recent(now.Mono, b.policy.window())
	kept := keptBuffer{Key: b.key(), Served: served, ServedSince: now.Wall.Add(-counted)}
	for _, h := range b.blocks {
		// The wall clock may step back by less than a jump before the next process reads it.
		takenAt := now.Wall.Add(-h.age(now) - clock.LeastJump)
		kept.Blocks = append(kept.Blocks, keptBlock{h.first, h.count, takenAt, h.familyVersion, record.Encode(h.record)})
	}
	return kept
}

// resumption is the time from the start of a process that was left a parcel until its first audit. No value is served or fetched
// meanwhile, since an advance may have passed the kept blocks, and a new block must not be served before them.
type resumption struct {
	underWay atomic.Bool
	done     chan struct{}

	// These are as they were at the start.
	parcel resume.Parcel
	store  storeMark
	start  moment
}

func (r *resumption) begin(config Config, now moment) {
	r.done, r.store, r.start = make(chan struct{}), markOf(config.Memory.Recall().Fleet), now
	r.underWay.Store(true)
	if r.parcel = config.Resume.TakeParcel(now.Wall); r.parcel == nil {
		r.end()
	}
}

func (r *resumption) end() {
	if r.underWay.CompareAndSwap(true, false) {
		close(r.done)
	}
}

// resume puts the blocks that the last process left into buffers. It runs in the background, so that IDs do not wait for it.
func (a *Allocator) resume(ctx context.Context) {
	r, in := &a.resuming, json.NewDecoder(bytes.NewReader(a.resuming.parcel.Open()))
	r.parcel = nil
	var header keptHeader
	//safeguard:kept-blocks-same-fence
	if in.Decode(&header) != nil || header.Store != r.store {
		r.end()
		return
	}
	counters := 0
	for kept := (keptBuffer{}); in.Decode(&kept) == nil; kept = (keptBuffer{}) {
		if a.resumeBuffer(kept, r.start) {
			counters++
		}
	}
	a.audits.following, a.audits.count, a.audits.generation = header.Changes > 0, header.Changes, r.start.generation
	a.config.Log.Info("resumed the values that the last process had in hand", zap.Int("counters", counters))
	a.config.Scheduler.Go("resume", func() {
		//safeguard:kept-blocks-await-the-audit
		schedule.Sleep(ctx, a.config.Scheduler, storePatience)
		if a.config.Guard.Standing().Trust == restore.Unread {
			r.end()
		}
	})
}

// resumeBuffer reports whether this release can read what was kept of a counter.
func (a *Allocator) resumeBuffer(kept keptBuffer, start moment) bool {
	at, ok := a.config.Kinds.addressOf(kept.Key)
	if !ok || len(kept.Blocks) == 0 {
		return false
	}
	monoAt := func(wall time.Time) time.Duration { return start.Mono - start.Wall.Sub(wall) }
	blocks := make([]heldBlock, len(kept.Blocks))
	for i, k := range kept.Blocks {
		r, err := at.kind.Decode(at.name, k.Record)
		if err != nil || r.Prepare() != nil {
			return false
		}
		blocks[i] = newHeldBlock(k.First, k.Count, r, clock.Instant{Wall: k.TakenAt, Mono: monoAt(k.TakenAt), Jumps: start.Jumps}, start.generation)
		if at.kind.Parent != nil {
			blocks[i].family, blocks[i].familyVersion = a.versionOfFamily(at.group()), k.FamilyVersion
		}
	}
	b := a.bufferFor(at)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.blocks, b.policy = blocks, blocks[len(blocks)-1].record.Policy()
	b.served = demand{current: kept.Served, since: monoAt(kept.ServedSince)}
	b.dropBelowFloor()
	return true
}
