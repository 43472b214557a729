package faults

import (
	"errors"
	"os/exec"
	"slices"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// It does not run in parallel, to leave the processor to the daemon that is starting.
func TestCrashLoopServesAtOnceAndTiesUpFewNumbers(t *testing.T) {
	const restarts, apart, mostTiedUp = 30, 500 * time.Millisecond, 10
	fleet, v := harness.SharedConsul(t).NewFleet(), newValues(t)
	d := startPlain(t, fleet.Flags()...)

	var delays []time.Duration
	tiedUp := 0
	for i := range restarts {
		d.Reboot() // A process that can resume takes no other number.
		began := time.Now()
		// One request, with no retry: the daemon refuses it if a number takes more than a second.
		if err := v.tryIDs(d.Start().WaitListening().Dial()); err != nil {
			t.Fatalf("restart %d: %v", i+1, err)
		}
		delays = append(delays, time.Since(began))
		inUse := slices.DeleteFunc(d.Machines().Machines, func(m protocol.Machine) bool { return m.State == "free" })
		if tiedUp = max(tiedUp, len(inUse)); tiedUp > mostTiedUp {
			t.Fatalf("restart %d leaves %d numbers held or reserved: %+v", i+1, tiedUp, inUse)
		}
		time.Sleep(apart - time.Since(began))
	}
	slices.Sort(delays)
	t.Logf("from exec to the first ID: median %v, at most %v; at most %d numbers held or reserved", delays[restarts/2], delays[restarts-1], tiedUp)
	if delays[restarts/2] > time.Second { // one slow exec is the machine's doing, but not most
		t.Errorf("most restarts took over a second: %v", delays)
	}
	wantNoFence(t, fleet, d)
}

func TestCopiedStateFolderDisturbsNobody(t *testing.T) {
	t.Parallel()
	each(t, map[string]string{"numbers to spare": "0-9", "one number": "4"}, func(t *testing.T, numbers string) {
		fleet, v := harness.SharedConsul(t).NewFleet(), newValues(t)
		flags := fleet.Flags("--machines", numbers, "--spread=false", "--lease-ttl", "18s")
		original, clone := harness.StartDaemon(t, flags...), harness.NewDaemon(t, flags...)
		createCounters(original)
		v.drawAll(original)
		key, s := numberKey(t, original), v.stream(original)
		session := fleet.Record(key).Session
		// The copy is of a running daemon's folder, so it names that daemon's session as left by a crash.
		harness.Eventually(t, "a copy", func() error { return exec.Command("cp", "-aT", original.StateDir, clone.StateDir).Run() })

		for _, end := range []func(){clone.Kill, clone.Stop} {
			conn := clone.Start().WaitListening().Dial()
			if numbers == "4" {
				harness.Eventually(t, "a refusal", func() error { return refusal(v.tryIDs(conn), protocol.NoLease, "is held by") })
				harness.Eventually(t, "counters", func() error { return errors.Join(v.tryCounters(conn)...) })
			} else if v.drawAll(clone); numberKey(t, clone) == key {
				t.Errorf("both daemons hold %s", key)
			}
			end()
		}

		waitRenewed(t, fleet, key)
		v.drawAll(original)
		s.wantUnbroken("a copy of the state folder")
		if now := fleet.Record(key).Session; now != session || numberKey(t, original) != key {
			t.Errorf("the original went from %s under %s to %s under %s", key, session, numberKey(t, original), now)
		}
		wantNoFence(t, fleet, original)
	})
}
