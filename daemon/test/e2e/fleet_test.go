package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"syscall"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

// Not parallel: sixteen start-ups would starve the tests that hold short leases.
func TestSixteenDaemonsStartedAtOnce(t *testing.T) {
	fleet, ledger, thread := newFleet(t), newLedger(t), mustLayout(t, "thread")
	var daemons []*harness.Daemon
	for range 16 {
		// With no number to spare, the daemons are sure to contend.
		daemons = append(daemons, harness.NewDaemon(t, fleet.Flags("--machines", "0-15")...).Start())
	}
	var loads []*load
	for _, d := range daemons {
		d.WaitReady()
	}
	for _, d := range daemons {
		loads = append(loads, startLoad(t, d, ledger, ids(protocol.MaxCount)), startLoad(t, d, ledger, ids(7)))
	}
	waitAllServed(loads, 20)
	harness.Eventually(t, "ten million IDs", func() error {
		if count := ledger.Count(); count < 10_000_000 {
			return fmt.Errorf("%d so far", count)
		}
		return nil
	})

	taken := map[uint64]bool{}
	for i, l := range loads {
		calls, number := l.stop(), *daemons[i/2].Status().Machine
		wantNoError(t, calls)
		taken[number] = true
		if got := thread.Value(calls[0].lowest, layout.Machine); got != number {
			t.Errorf("the holder of %d issued an ID of machine %d", number, got)
		}
	}
	listed := daemons[0].Machines().Machines
	held := slices.DeleteFunc(slices.Clone(listed), func(m protocol.Machine) bool { return m.State != "held" })
	if len(taken) != 16 || len(held) != 16 {
		t.Errorf("16 daemons took %d numbers, and list %+v", len(taken), listed)
	}
}

func TestSecondClaimantSaysWhyItIsNotReady(t *testing.T) {
	t.Parallel()
	flags := newFleet(t).Flags("--machines", "5")
	first := harness.StartDaemon(t, flags...)
	second := harness.NewDaemon(t, flags...).Start()

	status := waitNotReady(t, second, "held")
	if status.Code != "NO_LEASE" || status.Machine != nil {
		t.Errorf("status: %+v", status)
	}
	wantMentions(t, status.Reason, "5", first.Machines().Machines[0].Host)
	_, err := second.Dial().IDs(1)
	wantRefusal(t, err, protocol.NoLease, "held")
	wantFailure(t, second.Try("status"), "held")
	if info, err := second.Dial().Info(); err != nil || info["ready"] != "false" || info["reason"] == "" || info["machine"] != "" {
		t.Errorf("INFO: %v, %v", info, err)
	}
	for path, want := range map[string]int{"/healthz": 200, "/readyz": 503, "/v1/ids": 503, "/v1/uuids": 200} {
		reply := second.HTTP().Get(path)
		if reply.Status != want || want == http.StatusServiceUnavailable && reply.Header.Get("Retry-After") == "" {
			t.Errorf("%s: %+v, want status %d", path, reply, want)
		}
	}
	nextID(t, first.Dial())
}

func TestNumberPassesOnWithinASecondOfACleanStop(t *testing.T) {
	t.Parallel()
	flags, ledger := newFleet(t).Flags("--machines", "5"), newLedger(t)
	holder, waiter := harness.StartDaemon(t, flags...), harness.NewDaemon(t, flags...)
	holderLoad, waiterLoad := startLoad(t, holder, ledger, ids(1000)), startLoad(t, waiter, ledger, ids(1000))
	var gaps []time.Duration
	for range 5 {
		holderLoad.waitServed(3)
		waitNotReady(t, waiter.Start(), "held")
		earlier, signalled := len(served(waiterLoad.history())), time.Now()
		holder.Stop()
		waiterLoad.waitServed(1)
		gaps = append(gaps, served(waiterLoad.history())[earlier].ended.Sub(signalled))
		holder, waiter, holderLoad, waiterLoad = waiter, holder, waiterLoad, holderLoad
	}
	wantOrdered(t, slices.Concat(holderLoad.stop(), waiterLoad.stop()))
	// The tight limit is on the median, so that one stall of the machine does not fail the test. A daemon that waited
	// for the lease to end would take a minute.
	if slices.Sort(gaps); gaps[2] > time.Second || gaps[4] > 20*time.Second {
		t.Errorf("the next holder served after %v", gaps)
	}
}

func TestNumberPassesOnWithoutARepeat(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		signal syscall.Signal
		slower time.Duration
	}{
		"killed":                     {syscall.SIGKILL, 0},
		"paused":                     {syscall.SIGSTOP, 0},
		"stopped, to a slower clock": {syscall.SIGTERM, 6 * time.Second},
		"killed, to a slower clock":  {syscall.SIGKILL, 6 * time.Second},
		"paused, to a slower clock":  {syscall.SIGSTOP, 6 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fleet, ledger := newFleet(t), newLedger(t)
			flags := fleet.Flags("--machines", "5", "--lease-ttl", "3s")
			first, second := harness.StartDaemon(t, flags...), harness.NewDaemon(t, flags...)
			if tc.slower > 0 {
				second.Clock = harness.NewClock(t, -tc.slower)
			}
			waitNotReady(t, second.Start(), "held")
			firstLoad, secondLoad := startLoad(t, first, ledger, ids(5000)), startLoad(t, second, ledger, ids(5000))
			firstLoad.waitServed(20)

			session, ceiling := fleet.Record("machines/5").Session, first.Machines().Machines[0].Ceiling
			first.Signal(tc.signal)
			secondLoad.waitServed(20)
			lowest := served(secondLoad.history())[0].lowest
			if fleet.Store() == "consul" {
				if entry, _, err := harness.SharedConsul(t).API.Session().Info(session, nil); entry != nil || err != nil {
					t.Errorf("the second serves, yet the first's session is %+v, %v", entry, err)
				}
			}
			if at := timeOf(mustLayout(t, "thread"), lowest); tc.signal != syscall.SIGTERM && at.Before(ceiling) {
				t.Errorf("the second issued an ID of %v, below the first's ceiling of %v", at, ceiling)
			}

			if tc.signal == syscall.SIGSTOP {
				first.Signal(syscall.SIGCONT)
				firstLoad.waitRefused(protocol.NoLease)
				waitNotReady(t, first, "held")
				secondLoad.waitServed(20)
			}
			if calls := served(firstLoad.stop()); calls[len(calls)-1].highest >= lowest {
				t.Errorf("the first issued %d, and the second began at %d", calls[len(calls)-1].highest, lowest)
			}
		})
	}
}
