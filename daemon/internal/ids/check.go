package ids

import (
	"math"
	"time"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/lease"
	"example.com/idgen/protocol"
)

// storePoll is how often a request looks whether the store has answered.
const storePoll = time.Millisecond

// check returns why span allows no ID at now, which lies in tick, or nil if it does.
func (i *Issuer) check(grant *lease.Grant, span *lease.Span, now clock.Instant, tick int64) *Refusal {
	if over := now.Behind() - i.clock.Tolerance(); over > 0 {
		refusal := refuse(protocol.Clock, "the clock stepped back and is %v behind the last time used, more than the tolerance of %v. "+
			"Correct the clock, or wait %v. If the clock is right now and was ahead before, restart idgen, which takes another number",
			now.Behind().Round(time.Millisecond), i.clock.Tolerance(), over.Round(time.Millisecond))
		refusal.Until, refusal.retry = now.Wall.Add(over), over
		return refusal
	}
	if tick > i.lastTick {
		remedy := "move to another layout"
		if i.layout.Width() == 64 && !i.layout.Unsigned {
			remedy = "restart with --unsigned if the columns allow it, or " + remedy
		}
		return refuse(protocol.Exhausted, "the time field ran out at %s; check the clock, then %s", i.layout.End().Format(time.RFC3339), remedy)
	}
	if span.Covers(tick, now) {
		return nil
	}
	why, soon := i.leases.Explain(grant, now)
	refusal := &Refusal{Status: why.Status, Reason: why.Reason, Until: why.Until}
	if soon || grant.Span() != span {
		refusal.retry = storePoll
	} else if !why.Until.IsZero() && span != nil {
		refusal.retry = why.Until.Sub(now.Time)
	}
	return refusal
}

// tooEarly refuses a request for IDs after one whose tick has not come.
func (i *Issuer) tooEarly(after uint64, now clock.Instant) *Refusal {
	due := i.layout.TimeOf(int64(min(after>>i.timeShift, math.MaxInt64)))
	wait := due.Sub(now.Time)
	refusal := refuse(protocol.Clock, "the ID %d is from %s, %v ahead of this host's clock; try again then, "+
		"and check both hosts' clocks and that the ID has this layout", after, due.Format(time.RFC3339Nano), wait.Round(time.Millisecond))
	refusal.Until, refusal.retry = due, max(wait, 1)
	return refusal
}

// Ready returns why no ID can be issued now, or else how long the lease lasts without the store.
func (i *Issuer) Ready() (time.Duration, *Refusal) {
	source, refusal := i.route(&Cursor{}, &Request{})
	if refusal != nil {
		return 0, refusal
	}
	span, now := source.grant.Span(), i.clock.Now()
	if refusal := i.check(source.grant, span, now, i.layout.TickAt(now.Time)); refusal != nil {
		return 0, refusal
	}
	return min(span.Deadline-now.Mono, i.layout.TimeOf(span.Ceiling).Sub(now.Time)), nil
}
