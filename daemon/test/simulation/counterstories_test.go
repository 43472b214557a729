//go:build !race

package simulation

import (
	"testing"
	"time"

	"example.com/idgen/protocol"
)

func TestCountersServeThroughTenMinutesWithoutConsulAndACleanRestart(t *testing.T) {
	const perSecond = 40
	s := tell(t, "thread", 16)
	a := s.startHost()
	counters := []*tracked{s.createSequence(a), s.addPool("links", 1, protocol.PoolSettings{Length: new(8)})}
	_ = s.await(a.process.create(counters[1]))
	serveFor := func(d time.Duration) {
		for end := s.now + d; s.now < end; s.run(time.Second - 2*moment) {
			for _, c := range counters {
				s.wantValues(a, c, perSecond)
			}
		}
	}
	serveFor(20 * time.Minute)

	s.consul.loseQuorum(11 * time.Minute)
	serveFor(5 * time.Minute)
	a.stop(a.start)
	s.run(5 * time.Second)
	s.want(len(a.processes) == 2, "the daemon has not restarted")
	serveFor(5 * time.Minute)
	s.want(s.now < s.consul.downUntil, "the outage is over")
}

func TestAGeneralMarginLeavesASmallPoolBlockedAndNotUsedUp(t *testing.T) {
	s := tell(t, "thread", 16)
	a := s.startHost()
	links := s.addPool("links", 1, protocol.PoolSettings{Length: new(6)})
	_ = s.await(a.process.create(links))
	s.wantValue(a, links, protocol.OK)
	_ = s.await(a.process.recoverAllBy(1 << 60))
	s.run(time.Minute)
	s.wantValue(a, links, protocol.Blocked)
}
