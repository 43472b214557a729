package ids

import (
	"context"
	"sync/atomic"
	"time"

	"example.com/idgen/daemon/internal/ids/ring"
	"example.com/idgen/daemon/internal/schedule"
	"example.com/idgen/protocol"
)

// ticksPerRound is about how long a queue takes to serve everyone in it once.
const ticksPerRound = 8

// A queue lets requests wait for capacity in order of arrival, as receivers on a channel do.
type queue struct {
	turn   schedule.Signal // raised while no request is at the head
	length atomic.Int64
}

func newQueue() queue {
	turn := schedule.NewSignal()
	turn.Raise()
	return queue{turn: turn}
}

// Take appends at least one ID to dst, or says why it cannot. It waits up to MaxWait
// for what will come by itself, such as the next tick, and returns how long it waited.
func (i *Issuer) Take(dst []protocol.Run, cursor *Cursor, request Request) ([]protocol.Run, time.Duration, *Refusal) {
	source, refusal := i.route(cursor, &request)
	if refusal != nil {
		return dst, 0, refusal
	}
	// A burst may not overtake the bursts that are waiting already.
	burst := request.Count > ring.SmallCount
	refusal = atCapacity
	if !burst || source.length.Load() == 0 {
		dst, refusal = i.try(dst, source, cursor, request, request.Count)
		if refusal == nil {
			return dst, 0, nil
		}
	}
	start := i.clock.Now().Mono
	deadline := start + i.config.MaxWait - request.Spent
	for tries := 0; refusal != nil; tries++ {
		// A small request first tries the next tick on its own, where bursts leave it a reserve.
		if refusal == atCapacity && (burst || tries > 0) {
			dst, refusal = i.takeInTurn(dst, source, cursor, request, deadline)
			if refusal == atCapacity {
				break
			}
			continue
		}
		pause := refusal.retry
		if refusal == atCapacity {
			pause = i.untilNextTick()
		}
		if !i.sleep(pause, deadline) {
			break
		}
		source, refusal = i.route(cursor, &request)
		if refusal == nil {
			dst, refusal = i.try(dst, source, cursor, request, request.Count)
		}
	}
	return dst, i.clock.Now().Mono - start, refusal
}

// takeInTurn queues for capacity. It returns atCapacity only when the request's time is up.
func (i *Issuer) takeInTurn(dst []protocol.Run, source *source, cursor *Cursor, request Request, deadline time.Duration) ([]protocol.Run, *Refusal) {
	source.length.Add(1)
	if !i.scheduler.Wait(context.Background(), deadline-i.clock.Now().Mono, source.turn) {
		source.length.Add(-1)
		return dst, atCapacity
	}
	defer source.turn.Raise()
	defer source.length.Add(-1)
	for {
		count := uint64(request.Count)
		if waiting := uint64(source.length.Load()); waiting > 1 {
			count = min(count, max(i.shape.PerTick()*ticksPerRound/waiting, 1))
		}
		runs, refusal := i.try(dst, source, cursor, request, uint32(count))
		if refusal != atCapacity || !i.sleep(i.untilNextTick(), deadline) {
			return runs, refusal
		}
	}
}

// sleep waits for pause and returns true, unless there is no pause or it would end after the deadline.
func (i *Issuer) sleep(pause, deadline time.Duration) bool {
	if pause <= 0 || pause > deadline-i.clock.Now().Mono {
		return false
	}
	schedule.Sleep(context.Background(), i.scheduler, pause)
	return true
}

func (i *Issuer) untilNextTick() time.Duration {
	now := i.clock.Now().Time
	return i.layout.TimeOf(i.layout.TickAt(now) + 1).Sub(now)
}
