package faults

import (
	"fmt"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// silentHolder is a fleet that was restored while one of its three daemons was cut off with blocks in hand.
type silentHolder struct {
	*values
	home, away *harness.Daemon
	link       *harness.Proxy
}

// restoreWithASilentHolder runs the daemon with the given number from the last release, and the others from today's binary.
// Number 0 is cut off, number 1 raises the fence, and number 2 is where the operator works.
func restoreWithASilentHolder(t *testing.T, released int) silentHolder {
	consul := harness.StartConsul(t, harness.ConsulOptions{})
	fleet, homeLink := consul.NewFleet(), harness.StartProxy(t, consul.Addr)
	s := silentHolder{values: newValues(t), link: harness.StartProxy(t, consul.Addr)}
	var daemons []*harness.Daemon
	for number, addr := range []string{s.link.Addr, consul.Addr, homeLink.Addr} {
		d := harness.NewDaemon(t, fleet.Via(addr).Flags("--machines", fmt.Sprint(number), "--lease-ttl", "9s", "--clock-tolerance", "1s")...)
		if number == released {
			d.Binary = harness.ReleasedBinary(t)
			d.Start().WaitReady() // It must be the one to found the fleet.
		}
		daemons = append(daemons, d)
	}
	for _, d := range daemons {
		if !d.Running() {
			d.Start().WaitReady()
		}
	}
	s.away, s.home = daemons[0], daemons[2]
	createCounters(s.home)
	snapshot := consul.Snapshot()
	s.drawAll(daemons...)

	s.link.Refuse()
	homeLink.Refuse()
	consul.Restore(snapshot)
	waitFenced(t, fleet)
	homeLink.Heal()
	s.waitUnreported(1)

	// An operator may well come to recover only after the silent holder's session has run out.
	if session := fleet.Record("machines/0").Session; session != "" {
		_, err := consul.API.Session().Destroy(session, nil)
		check(t, err)
	}
	return s
}

func (s silentHolder) waitUnreported(count int) {
	s.t.Helper()
	harness.Eventually(s.t, fmt.Sprint(count, " holders that have not reported"), func() error {
		var plan protocol.Recovery
		s.home.HTTP().JSON("GET", "/v1/recover", "", &plan)
		if plan.WaitMS > 0 || len(plan.Unreported) != count {
			return fmt.Errorf("the plan is %+v", plan)
		}
		return nil
	})
}

func TestRecoverAsksForAMarginWhileAHolderHasNotReported(t *testing.T) {
	t.Parallel()
	each(t, map[string]int{"no release": -1, "the release is silent": 0, "the release raises the fence": 1}, func(t *testing.T, released int) {
		s := restoreWithASilentHolder(t, released)
		check(t, lacks(s.home.Try("recover", "--dry-run").Stderr, "have not reported", "(number 0)"))
		check(t, failure(s.home.Try("recover"), "have not reported", "(number 0)", "--margin"))
		s.wantBlocked(s.home)

		s.link.Heal()
		s.waitUnreported(0)
		check(t, lacks(s.home.Run("recover"), "Recovered"))
		s.drawAll(s.home, s.away)
	})
}

func TestRecoverTakesAMarginWhileAHolderHasNotReported(t *testing.T) {
	t.Parallel()
	s := restoreWithASilentHolder(t, -1)
	check(t, lacks(s.home.Run("recover", "--margin", "1000000"), "Recovered"))
	s.drawAll(s.home)
}
