//go:build !race

package simulation

import (
	"testing"
	"time"

	"example.com/idgen/daemon/internal/lease"
	"example.com/idgen/protocol"
)

// Each story shows that one of the limits in limits_test.go is real. If one stops repeating, drop that limit.

func TestNewcomerRepeatsValuesIfNoDaemonWithAMemoryHasNoticed(t *testing.T) {
	s := tell(t, "thread", 2)
	a := s.startHost()
	orders := s.createSequence(a)
	old := s.consul.snapshot()
	s.wantValue(a, orders, protocol.OK)

	a.cut(time.Minute)
	s.consul.restore(old)
	s.wantValue(s.startHost(), orders, protocol.OK)
	s.wantLimit(newcomer, repeatedValue)
}

// forgetHolder wipes the store under a host that goes on serving out of reach, and lets a witness raise the fence.
func (s *story) forgetHolder(holder *host) {
	holder.cut(time.Hour)
	s.consul.wipe()
	s.run(time.Second)
}

// claimAfter starts a host that wants the number of another, and has the same time.
func (s *story) claimAfter(holder *host) {
	h := s.addHost()
	h.choices, h.offset = lease.Of(holder.process.node.Leases.Held()...), holder.offset
	h.start()
	s.run(5 * time.Minute)
}

func TestFenceFallsShortOfAClockThatIsFarAhead(t *testing.T) {
	s := tell(t, "thread", 2)
	s.startHost()
	fast := s.startHost()
	fast.stepClock(time.Minute)
	s.run(2 * time.Second)

	s.forgetHolder(fast)
	s.claimAfter(fast)
	s.wantLimit(clockAhead, repeatedID)
}

func TestFenceFallsShortOfALeaseTTLThatTheWitnessNeverSaw(t *testing.T) {
	s := tell(t, "thread", 2)
	s.startHost()
	s.run(time.Second)
	patient := s.addHost()
	patient.ttl = 3 * time.Minute
	patient.start()
	s.run(moment)

	s.forgetHolder(patient)
	s.claimAfter(patient)
	s.wantLimit(unknownTTL, repeatedID)
}

func TestRecoverCannotSkipWhatNobodyReports(t *testing.T) {
	s := tell(t, "thread", 3)
	a, b := s.startHost(), s.startHost()
	orders := s.createSequence(a)
	old := s.consul.snapshot()
	s.run(11 * time.Second)
	b.process.draw(orders, 2_000_000) // more than the default margin
	s.run(moment)

	b.crash()
	s.consul.restore(old)
	s.run(30 * time.Second)
	a.process.recover()
	s.run(time.Second)
	s.wantValue(a, orders, protocol.Blocked) // It has asked for a margin.
	a.process.recover()                      // The operator gives one that is too small.
	s.run(time.Second)
	s.wantValue(a, orders, protocol.OK)
	s.wantLimit(unreported, repeatedValue)
}
