package faults

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// scopeLedgers is all that a test has drawn from the family tenants, by scope. It is checked for duplicates when the test ends.
type scopeLedgers struct {
	t       *testing.T
	ledgers []harness.Ledger
}

func newScopeLedgers(t *testing.T, scopes int) *scopeLedgers {
	s := &scopeLedgers{t: t, ledgers: make([]harness.Ledger, scopes)}
	t.Cleanup(func() {
		var total uint64
		for scope := range s.ledgers {
			total += s.ledgers[scope].Count()
			if err := s.ledgers[scope].Check(); err != nil {
				t.Fatalf("in the scope %d, %v", scope, err)
			}
		}
		t.Logf("drew %d values from %d scopes", total, scopes)
	})
	return s
}

func (s *scopeLedgers) try(conn *harness.Conn, scope int) error {
	runs, err := conn.Sequence(fmt.Sprint("tenants/t", scope), 3)
	s.ledgers[scope].Add(conn.RemoteAddr().String(), runs...)
	return err
}

// load draws from the scopes below a bound through each daemon, on several connections that it opens again as needed.
func (s *scopeLedgers) load(daemons []*harness.Daemon, bound *atomic.Int64) (stop func()) {
	const connections = 4
	var stopped atomic.Bool
	var running sync.WaitGroup
	for i := range len(daemons) * connections {
		running.Go(func() {
			for turn := i * 83; !stopped.Load(); time.Sleep(20 * time.Millisecond) {
				conn, err := harness.Dial(daemons[i/connections].Socket)
				if err != nil {
					continue // The daemon has been killed.
				}
				for err == nil && !stopped.Load() {
					turn++
					err = s.try(conn, turn%int(bound.Load()))
					time.Sleep(time.Millisecond)
				}
				_ = conn.Close()
			}
		})
	}
	stop = func() { stopped.Store(true); running.Wait() }
	s.t.Cleanup(stop)
	return stop
}

// waitDrawn waits until each of the first scopes has issued more values.
func (s *scopeLedgers) waitDrawn(scopes int) {
	s.t.Helper()
	before := make([]uint64, scopes)
	for scope := range before {
		before[scope] = s.ledgers[scope].Count()
	}
	for scope := range before {
		harness.Eventually(s.t, fmt.Sprint("values of the scope ", scope), func() error {
			if s.ledgers[scope].Count() == before[scope] {
				return errors.New("it has issued none")
			}
			return nil
		})
	}
}

func startThree(t *testing.T, fleet harness.Fleet) (daemons []*harness.Daemon) {
	for range 3 {
		daemons = append(daemons, startPlain(t, fleet.Flags("--lease-ttl", "3s", "--clock-tolerance", "1s")...))
	}
	return daemons
}

func TestAThousandScopesThroughKillsDeletesChangesAndARestore(t *testing.T) {
	t.Parallel()
	const early, all = 500, 1000 // The snapshot has only the early scopes.
	consul, s := harness.StartConsul(t, harness.ConsulOptions{}), newScopeLedgers(t, all+1)
	fleet := consul.NewFleet()
	daemons := startThree(t, fleet)
	first, second, third := daemons[0], daemons[1], daemons[2]
	first.Run("sequence", "create", "tenants", "--scoped")
	first.Run("sequence", "create", "typo")
	var bound atomic.Int64
	bound.Store(early)
	stop := s.load(daemons, &bound)
	s.waitDrawn(early)
	snapshot := consul.Snapshot()

	bound.Store(all)
	second.Kill()
	second.Start().WaitReady()
	first.Run("sequence", "set", "tenants", "--block", "50", "--timeout", "1m")
	for scope := range 5 {
		third.Run("sequence", "delete", "tenants", "--scope", fmt.Sprint("t", scope), "--yes", "--timeout", "1m")
	}
	s.waitDrawn(all)
	first.Run("sequence", "delete", "typo", "--yes", "--timeout", "1m")
	second.Run("sequence", "delete", "tenants", "--yes", "--timeout", "1m")
	first.Kill()
	second.Run("sequence", "create", "tenants", "--scoped", "--start", "2", "--stride", "3", "--timeout", "1m")
	first.Start().WaitReady()
	s.waitDrawn(all)
	wantNoFence(t, fleet, daemons...)

	// Only a host that is then lost draws from the last scope, so that the restore forgets it altogether.
	lost := startPlain(t, fleet.Flags("--lease-ttl", "3s", "--clock-tolerance", "1s")...)
	harness.Eventually(t, "the last scope", func() error { return s.try(lost.Dial(), all) })
	lost.Kill()
	consul.Restore(snapshot)
	waitFenced(t, fleet)
	harness.Eventually(t, "a recovery", func() error { return third.Try("recover", "--margin", "1000000").Err() })
	s.waitDrawn(all)
	stop()

	harness.Eventually(t, "the last scope", func() error { return s.try(first.Dial(), all) })
	var family protocol.Sequence
	second.HTTP().JSON("GET", "/v1/sequences/tenants", "", &family)
	if family.Stride != 3 || family.Scopes != all+1 {
		t.Errorf("want the family as it was created again, with %d scopes; got %+v", all+1, family)
	}
	check(t, failure(second.Try("sequence", "next", "typo"), "NOT_FOUND"))
}

func TestEveryDaemonStopsServingWhatIsDeleted(t *testing.T) {
	t.Parallel()
	fleet := harness.SharedConsul(t).NewFleet()
	daemons := startThree(t, fleet)
	admin, holder := daemons[0], daemons[1]
	// The blocks are so large that only word of the delete can end them.
	for _, command := range []string{"plain", "family --scoped", "tenants --scoped"} {
		admin.Run(strings.Fields("sequence create --block 1000000 " + command)...)
	}
	admin.Run("keys", "create", "links")
	for _, what := range []string{"sequence %s plain", "sequence %s family --scope a", "keys %s links"} {
		next := strings.Fields(fmt.Sprintf(what, "next"))
		holder.Run(next...)
		admin.Run(next[0], "delete", next[2], "--yes")
		harness.Eventually(t, "the end of "+next[2], func() error { return failure(holder.Try(next...), "NOT_FOUND") })
	}
	holder.Run("sequence", "next", "tenants", "--scope", "a")
	admin.Run("sequence", "delete", "tenants", "--scope", "a", "--yes")
	harness.Eventually(t, "the scope to start again above its old block", func() error {
		return lacks(holder.Run("sequence", "next", "tenants", "--scope", "a"), "1000001")
	})
	wantNoFence(t, fleet, daemons...)
}

func TestMaxScopesHoldsAcrossDaemons(t *testing.T) {
	t.Parallel()
	const allowed, wanted = 20, 60
	daemons, s := startThree(t, harness.SharedConsul(t).NewFleet()), newScopeLedgers(t, wanted)
	daemons[0].Run("sequence", "create", "tenants", "--scoped", "--max-scopes", fmt.Sprint(allowed))
	outcomes := make([]error, wanted)
	var callers sync.WaitGroup
	for scope := range outcomes {
		conn := daemons[scope%len(daemons)].Dial()
		callers.Go(func() {
			for range 30 { // A caller who waits too long for the store is told to try again.
				outcomes[scope] = s.try(conn, scope)
				if !errors.Is(outcomes[scope], &protocol.Error{Status: protocol.Store}) {
					return
				}
			}
		})
	}
	callers.Wait()
	var started int
	for _, err := range outcomes {
		if err == nil {
			started++
		} else {
			check(t, refusal(err, protocol.Exhausted, "max-scopes"))
		}
	}
	if started != allowed {
		t.Errorf("%d scopes started, want %d", started, allowed)
	}
}
