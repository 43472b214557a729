package compat

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
)

func TestRollingUpgrade(t *testing.T) {
	t.Parallel()
	// Without spread, two holders of a number in one tick would issue the very same IDs.
	// Under the short lease-ttl, the versions meet each other's renewals, and the pulse falls silent within seconds.
	for name, flagsOf := range map[string]func(number string) []string{
		"defaults": func(string) []string { return nil },
		"pinned": func(number string) []string {
			return []string{"--lease-ttl", "6s", "--spread=false", "--machines", number}
		},
		"shards": func(number string) []string {
			return []string{"--lease-ttl", "6s", "--spread=false", "--layout", "instagram", "--shards", number}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newMixedFleet(t, harness.SharedConsul(t).NewFleet())
			f.sharded, f.renewsOften = name == "shards", name != "defaults"
			for number := range 3 {
				f.add(released, f.Flags(flagsOf(fmt.Sprint(number))...))
			}
			first, second, third := f.hosts[0], f.hosts[1], f.hosts[2]
			f.createCounters(first)
			f.startLoad()

			f.replace(first, first.Stop, today)
			f.createCounters(first) // The release must serve what today's daemon creates.
			f.replace(second, second.Kill, released)
			f.replace(first, first.Kill, today)
			f.replace(third, third.Stop, released)

			// The release takes a number back from today's daemon, whose state folder it cannot read. That leaves nobody to beat the pulse.
			first.StateDir += "-empty"
			f.replace(first, first.Stop, released)
			if f.renewsOften {
				f.waitForSilence()
			}

			f.replace(second, second.Kill, today)
			f.replace(first, first.Stop, today)
			f.replace(third, third.Stop, today)
			f.replace(second, second.Stop, today)
		})
	}
}

// waitForSilence waits until the pulse is too old to vouch for the store under a short lease-ttl.
func (f *mixedFleet) waitForSilence() {
	f.t.Helper()
	harness.Eventually(f.t, "the pulse to fall silent", func() error {
		var pulse struct {
			TimeMS int64 `json:"time_ms"`
		}
		check(f.t, json.Unmarshal(f.Record("pulse").Value, &pulse))
		if age := time.Since(time.UnixMilli(pulse.TimeMS)); age < 4*time.Second {
			return fmt.Errorf("it is %v old", age)
		}
		return nil
	})
}

func TestTheReleasesLeaseIsResumedDuringAnOutage(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*harness.Daemon){"stopped": (*harness.Daemon).Stop, "killed": (*harness.Daemon).Kill} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newMixedFleet(t, harness.SharedConsul(t).NewFleet())
			proxy, viaProxy := f.Proxied(t)
			f.add(released, f.Flags())
			h := f.add(released, viaProxy.Flags("--spread=false"))
			number := *h.WaitReserved(5 * time.Hour).Status().Machine
			f.startLoad()

			proxy.Refuse()
			f.replace(h, func() { end(h.Daemon) }, today)
			if status := h.Status(); !status.Resumed || *status.Machine != number || status.LeaseLeftMS < (5*time.Hour).Milliseconds() {
				t.Errorf("the release held %d for hours, and the status is now %+v", number, status)
			}

			proxy.Heal()
			f.waitRenewed(h)
			f.createCounters(h)
			if status := h.Status(); *status.Machine != number {
				t.Errorf("with Consul back, it left the number %d: %+v", number, status)
			}
		})
	}
}

func TestAnEmbeddedStoreUpgradesByItself(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*harness.Daemon){"stopped": (*harness.Daemon).Stop, "killed": (*harness.Daemon).Kill} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newMixedFleet(t, harness.Fleet{})
			h := f.add(released, nil)
			f.createCounters(h)
			f.startLoad()
			f.replace(h, func() { end(h.Daemon) }, today)

			f.replace(h, func() {
				h.Stop()
				h.Binary = released.binary(t)
				if result := h.StartAndWait(); result.Code == 0 || matches(result.Stderr, "upgrade idgen") != nil {
					t.Errorf("on the upgraded folder, the release gave %+v", result)
				}
			}, today)
		})
	}
}

func TestEitherVersionListsAMixedFleet(t *testing.T) {
	t.Parallel()
	fleet := harness.SharedConsul(t).NewFleet()
	old := released.newDaemon(t, fleet.Flags("--machines", "0")...).Start().WaitReady()
	current := today.newDaemon(t, fleet.Flags("--machines", "2")...).Start().WaitReady()
	check(t, matches(current.Run("machines"), `(?m)^0 +\S+ +held +\S+ +\S+ +2 +1m\n2 +\S+ +held +\S+ +\S+ +2 +\S+ +this daemon$`))
	check(t, matches(old.Run("machines"), `(?m)^0 +\S+ +held +\S+ +\S+ +2 +1m +this daemon\n2 +\S+ +held +\S+ +\S+ +2 +\S+$`))
}
