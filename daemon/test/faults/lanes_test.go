package faults

import (
	"fmt"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// takeLane asks for a lane, counts all its IDs as issued, and returns when it ends.
func (v *values) takeLane(d *harness.Daemon) (end time.Time) {
	v.t.Helper()
	lane, err := d.Dial().Lane(time.Now(), time.Minute)
	check(v.t, err)
	before := v.ids.Count()
	for tick := lane.StartMS; tick < lane.EndMS; tick += uint64(lane.TickMS) {
		v.ids.Add("a lane", protocol.Run{First: lane.Lowest(tick), Length: uint32(lane.Width), Step: lane.Step})
	}
	if v.ids.Count() == before {
		v.t.Fatalf("the lane %+v is empty", lane)
	}
	return time.UnixMilli(int64(lane.EndMS))
}

// drain takes all the IDs that a daemon gives, until it has served after a moment.
func (v *values) drain(d *harness.Daemon, until time.Time) {
	v.t.Helper()
	conn := d.WaitListening().Dial()
	harness.Eventually(v.t, "IDs past the lane's end", func() error {
		left := time.Until(until)
		runs, err := conn.IDs(protocol.MaxCount)
		if v.ids.Add(d.Socket, runs...); err == nil && left > 0 {
			return fmt.Errorf("%v are left", left)
		}
		return err
	})
}

func TestLanesOfPinnedNumbersAndShardsMeetNoOtherID(t *testing.T) {
	t.Parallel()
	successions := map[string]succession{
		"the same process": func(_ *testing.T, d *harness.Daemon) *harness.Daemon { return d },
		"the next process after a crash": func(_ *testing.T, d *harness.Daemon) *harness.Daemon {
			d.Kill()
			return d.Start()
		},
		"another host after a clean stop": func(t *testing.T, d *harness.Daemon) *harness.Daemon {
			d.Stop()
			return harness.NewDaemon(t, d.Flags...).Start()
		},
	}
	each(t, leasings, func(t *testing.T, l leasing) { each(t, successions, l.wantLaneSpared) })
}

// A succession returns the daemon that serves a number after the given one.
type succession func(*testing.T, *harness.Daemon) *harness.Daemon

func (l leasing) wantLaneSpared(t *testing.T, succeed succession) {
	// With a long max-age, a caller that pauses misses no tick.
	d := harness.StartDaemon(t, harness.NewFleet(t).Flags(l.flags("7", "--workers", "1", "--max-age", "60ms")...)...)
	v := newValues(t)
	end := v.takeLane(d.WaitReserved(50 * time.Second))
	v.drain(succeed(t, d), end)
}
