package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// startThree starts three daemons of one fleet, each with its own link to the store.
func startThree(t *testing.T) (daemons []*harness.Daemon, links []*harness.Proxy) {
	fleet := newFleet(t)
	for range 3 {
		proxy, member := fleet.Proxied(t)
		daemons, links = append(daemons, harness.StartDaemon(t, member.Flags()...)), append(links, proxy)
	}
	return daemons, links
}

func TestCountersRepeatNothingUnderFaults(t *testing.T) {
	t.Parallel()
	daemons, links := startThree(t)
	daemons[0].Run("sequence", "create", "fixed", "--block", "100")
	daemons[0].Run("sequence", "create", "adaptive")
	daemons[0].Run("keys", "create", "links")

	const delay = 20 * time.Millisecond
	fixed, adaptive, keys := newLedger(t), newLedger(t), newLedger(t)
	var all []*load
	var rising [][]*load // each holds the callers of one sequence on one daemon
	for i, d := range daemons {
		links[i].Delay(delay)
		links[i].LoseReplies(3)
		rising = append(rising,
			[]*load{startLoad(t, d, fixed, sequenceValues("fixed", 30)), startLoad(t, d, fixed, sequenceValues("fixed", 1))},
			[]*load{startLoad(t, d, adaptive, sequenceValues("adaptive", protocol.MaxCount))})
		all = append(all, startLoad(t, d, keys, poolKeys("links", 200)))
	}
	all = append(all, slices.Concat(rising...)...)
	progress := func() {
		lostBefore := make([]int, len(links))
		for i, link := range links {
			lostBefore[i] = link.Lost()
		}
		waitAllServed(all, 20)
		harness.Eventually(t, "replies to be lost", func() error {
			for i, link := range links {
				if lost := link.Lost() - lostBefore[i]; lost < 3 {
					return fmt.Errorf("%d so far on link %d", lost, i)
				}
			}
			return nil
		})
	}

	progress()
	daemons[0].Kill()
	daemons[0].Start()
	links[1].Delay(3 * time.Second) // its writes now land after their callers have given up
	rising[2][0].waitRefused(protocol.Store)
	links[1].Delay(delay)
	progress()

	for _, callers := range rising {
		var calls []call
		for _, l := range callers {
			calls = append(calls, l.stop()...)
		}
		wantOrdered(t, calls)
	}
}

// Not parallel: a thousand callers must be served within the default max-wait.
func TestThousandCallersOnSmallBlocksFromAFarStore(t *testing.T) {
	proxy, fleet := newFleet(t).Proxied(t)
	d, ledger := harness.StartDaemon(t, fleet.Flags()...), newLedger(t)
	d.Run("sequence", "create", "orders", "--block", "10")
	conns := make([]*harness.Conn, 1000)
	for i := range conns {
		conns[i] = d.Dial()
		_, err := conns[i].Info()
		must(t, err)
	}

	proxy.Delay(200 * time.Millisecond)
	const rounds = 5
	calls := make([]call, rounds*len(conns))
	var callers sync.WaitGroup
	for i, conn := range conns {
		callers.Go(func() {
			for round := range rounds {
				_, err := sequenceValues("orders", 1)(conn, ledger)
				calls[i*rounds+round] = call{ended: time.Now(), err: err}
			}
		})
	}
	callers.Wait()
	wantNoError(t, calls)
}

func TestBlockOfOneIsInStrictOrderAcrossDaemons(t *testing.T) {
	t.Parallel()
	daemons, links := startThree(t)
	daemons[0].Run("sequence", "create", "invoices", "--block", "1")
	ledger := newLedger(t)
	var calls []call
	// Under load a prefetched value would be used at once and go unnoticed. Drawing from the daemons in turn would
	// reveal it as a value out of order.
	for turn := range 3 * len(daemons) {
		l := startLoad(t, daemons[turn%len(daemons)], ledger, sequenceValues("invoices", 1))
		l.waitFor(time.Time{}, 2, succeeded)
		calls = append(calls, l.stop()...)
	}

	var loads []*load
	for i, d := range daemons {
		links[i].Delay(4 * time.Millisecond)
		links[i].LoseReplies(10)
		for _, count := range []uint32{1, 1, 5} {
			loads = append(loads, startLoad(t, d, ledger, sequenceValues("invoices", count)))
		}
	}
	waitAllServed(loads, 20)
	for _, l := range loads {
		calls = append(calls, l.stop()...)
	}
	wantOrdered(t, calls)
}

func TestSequenceKeepsToItsSettings(t *testing.T) {
	t.Parallel()
	onEachStore(t, func(t *testing.T, store []string) {
		d := harness.StartDaemon(t, store...)
		create := []string{"sequence", "create", "even", "--start", "2", "--stride", "2", "--max", "9"}
		d.Run(create...)
		first := d.Run("sequence", "next", "even")
		d.Run(create...)
		wantFailure(t, d.Try("sequence", "create", "even"), "even")
		if got := first + d.Run("sequence", "next", "even", "-n", "3"); got != "2\n4\n6\n8\n" {
			t.Errorf("got %q", got)
		}
		_, err := d.Dial().Sequence("even", 1)
		wantRefusal(t, err, protocol.Exhausted, "even")

		d.Run("sequence", "create", "orders")
		d.Run("sequence", "next", "orders")
		d.Run("sequence", "advance", "orders", "5000000")
		if got := numbers(t, strings.Fields(d.Run("sequence", "next", "orders")))[0]; got <= 5_000_000 {
			t.Errorf("after advancing past 5000000 came %d", got)
		}
	})
}
