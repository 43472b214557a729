package node

import (
	"context"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/schedule"
)

// watchClock reports steps of the wall clock. After a jump the leases have to be confirmed, so it brings on a renewal.
func (n *Node) watchClock(ctx context.Context) {
	before := n.Config.Clock.Now()
	for ctx.Err() == nil {
		schedule.Sleep(ctx, n.Config.Scheduler, before.ToNextSecond())
		now := n.Config.Clock.Now()
		switch step := clock.StepBetween(before, now); {
		case now.Jumps != before.Jumps:
			n.Leases.Hurry()
			n.StepsForward.Add(1)
			n.Config.Log.Warn("the clock stepped forward, or the machine was suspended", zap.Duration("step", step))
		case step <= -clock.LeastJump:
			n.StepsBack.Add(1)
			n.Config.Log.Warn("the clock stepped back", zap.Duration("step", -step))
		}
		before = now
	}
}
