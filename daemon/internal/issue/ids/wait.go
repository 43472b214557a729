package ids

import (
	"sync/atomic"
	"time"

	"example.com/idgen/daemon/internal/issue/ring"
	"example.com/idgen/protocol"
)

// ticksPerRound is about how long a queue takes to serve everyone in it once.
const ticksPerRound = 8

// A queue lets requests wait for capacity in order of arrival, as senders on a channel do.
type queue struct {
	head   chan struct{}
	length atomic.Int64
}

func newQueue() queue { return queue{head: make(chan struct{}, 1)} }

// enter returns true once the caller is at the head, or false after limit.
func (q *queue) enter(limit time.Duration) bool {
	q.length.Add(1)
	select {
	case q.head <- struct{}{}:
		return true
	default:
	}
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case q.head <- struct{}{}:
		return true
	case <-timer.C:
		q.length.Add(-1)
		return false
	}
}

func (q *queue) leave() {
	q.length.Add(-1)
	<-q.head
}

// Take is Try that waits, in real time and up to MaxWait, for what will come by itself. It returns how long it waited.
func (i *Issuer) Take(dst []protocol.Run, cursor *Cursor, request Request) ([]protocol.Run, time.Duration, *Refusal) {
	lane, refusal := i.route(cursor, &request)
	if refusal != nil {
		return dst, 0, refusal
	}
	burst := request.Count > ring.SmallCount
	if refusal = atCapacity; !burst || lane.length.Load() == 0 {
		if dst, refusal = i.try(dst, lane, cursor, request, request.Count); refusal == nil {
			return dst, 0, nil
		}
	}
	start := time.Now()
	deadline := start.Add(i.config.MaxWait - request.Spent)
	for tries := 0; refusal != nil; tries++ {
		left := time.Until(deadline)
		// A small request first tries the next tick on its own, where bursts leave it a reserve.
		if refusal == atCapacity && (burst || tries > 0) {
			if dst, refusal = i.takeInTurn(dst, lane, cursor, request, deadline); refusal == atCapacity {
				break
			}
			continue
		}
		pause := refusal.retry
		if refusal == atCapacity {
			pause = i.untilNextTick()
		}
		if pause <= 0 || pause > left {
			break
		}
		time.Sleep(pause)
		if lane, refusal = i.route(cursor, &request); refusal == nil {
			dst, refusal = i.try(dst, lane, cursor, request, request.Count)
		}
	}
	return dst, time.Since(start), refusal
}

// takeInTurn queues for capacity. It returns atCapacity only when the request's time is up.
func (i *Issuer) takeInTurn(dst []protocol.Run, lane *lane, cursor *Cursor, request Request, deadline time.Time) ([]protocol.Run, *Refusal) {
	if !lane.enter(time.Until(deadline)) {
		return dst, atCapacity
	}
	defer lane.leave()
	for {
		count := uint64(request.Count)
		if waiting := uint64(lane.length.Load()); waiting > 1 {
			count = min(count, max(i.shape.PerTick()*ticksPerRound/waiting, 1))
		}
		runs, refusal := i.try(dst, lane, cursor, request, uint32(count))
		if refusal != atCapacity {
			return runs, refusal
		}
		pause := i.untilNextTick()
		if pause > time.Until(deadline) {
			return dst, atCapacity
		}
		time.Sleep(pause)
	}
}

func (i *Issuer) untilNextTick() time.Duration {
	now := i.clock.Now().Time
	return i.layout.TimeOf(i.layout.TickAt(now) + 1).Sub(now)
}
