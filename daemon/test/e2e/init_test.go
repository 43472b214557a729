package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// startUnattended starts a daemon for which the harness neither founds a fleet nor vouches.
func startUnattended(t *testing.T, flags ...string) *harness.Daemon {
	t.Helper()
	d := harness.NewDaemon(t, flags...)
	d.Unattended = true
	return d.Start().WaitListening()
}

// runFleetCommand runs init or fleet raise, and returns the fleet that it describes.
func runFleetCommand(t *testing.T, d *harness.Daemon, command string) (fleet protocol.Fleet) {
	t.Helper()
	must(t, json.Unmarshal([]byte(d.Run(strings.Fields(command+" --json")...)), &fleet))
	return fleet
}

func TestDaemonsWaitForInitAndSaySo(t *testing.T) {
	t.Parallel()
	fleet := newFleet(t)
	asked := startUnattended(t, fleet.Flags("--layout", "snowflake", "--lease-ttl", "45s", "--reservation", "2h")...)
	other := startUnattended(t, fleet.Flags("--layout", "snowflake")...)
	waitNotReady(t, other, "idgen init")
	if status := waitNotReady(t, asked, "idgen init"); status.Trust != "no-fleet" || status.Fleet != "" || status.StoreError != "" {
		t.Errorf("status: %+v", status)
	}
	for _, command := range []string{"status", "next", "sequence next orders", "sequence create orders", "keys next links", "keys create links",
		"fleet raise --lease-ttl 2m", "recover --nothing-lost", "recover --margin 5"} {
		wantFailure(t, asked.Try(strings.Fields(command+" --timeout 3s")...), "idgen init")
	}
	_, err := asked.Dial().IDs(1)
	wantRefusal(t, err, protocol.NoLease, "idgen init")
	for _, path := range []string{"/readyz", "/v1/ids", "/v1/sequences/orders/next"} {
		if reply := asked.HTTP().Get(path); reply.Status != http.StatusServiceUnavailable || !strings.Contains(reply.Body, "idgen init") {
			t.Errorf("%s: %+v", path, reply)
		}
	}
	asked.WaitLogged("idgen init")
	getValues(t, asked.HTTP(), "/v1/uuids")
	wantNoRecords(t, fleet)

	founded := runFleetCommand(t, asked, "init")
	if !founded.Founded || founded.Layout != "time:41,machine:10,counter:12" || founded.LeaseTTLMS != 45_000 || founded.ReservationMS != 7_200_000 {
		t.Errorf("init gave %+v", founded)
	}
	for _, d := range []*harness.Daemon{asked, other} {
		createCounters(t, d.WaitReady())
		d.Run("sequence", "next", "orders")
		if wantUnfenced(t, d); d.Status().Fleet != founded.Identity {
			t.Errorf("init founded %s, and the status is %+v", founded.Identity, d.Status())
		}
	}
}

func TestAMistypedPrefixStartsNoSecondFleet(t *testing.T) {
	t.Parallel()
	fleet := newFleet(t)
	member := harness.StartDaemon(t, fleet.Flags()...)
	mistyped := fleet
	mistyped.Prefix += "x"
	d := startUnattended(t, mistyped.Flags()...)

	waitNotReady(t, d, "idgen init")
	wantFailure(t, d.Try("status"), mistyped.Prefix, "prefix")
	_, err := d.Dial().IDs(1)
	wantRefusal(t, err, protocol.NoLease, "prefix", "idgen init")
	d.Stop()
	wantNoRecords(t, mistyped)

	d.Flags = fleet.Flags()
	if got, want := d.Start().WaitReady().Status().Fleet, member.Status().Fleet; got != want {
		t.Errorf("with the prefix corrected, it joined %q and not %q", got, want)
	}
}

func TestInitAgainChangesNothing(t *testing.T) {
	t.Parallel()
	fleet := newFleet(t)
	founder := startUnattended(t, fleet.Flags()...)
	wantMentions(t, founder.Run("init"), "Founded the fleet")
	before, identity := fleet.Record("fleet"), founder.WaitReady().Status().Fleet

	for _, d := range []*harness.Daemon{founder, startUnattended(t, fleet.Flags("--lease-ttl", "5m", "--reservation", "24h")...)} {
		wantMentions(t, d.Run("init"), "Nothing to do", identity)
		if again := runFleetCommand(t, d, "init"); again.Founded || again.LeaseTTLMS != time.Minute.Milliseconds() {
			t.Errorf("init gave %+v", again)
		}
	}
	if after := fleet.Record("fleet"); after.ModifyIndex != before.ModifyIndex {
		t.Errorf("the fleet record went from %s to %s", before.Value, after.Value)
	}
	wantMentions(t, harness.StartDaemon(t).Run("init"), "Nothing to do") // The embedded store needs none.
}

func TestInitOnSeveralHostsAtOnceFoundsOneFleet(t *testing.T) {
	t.Parallel()
	fleet := newFleet(t)
	var daemons []*harness.Daemon
	var callers []keepAlive
	for range 4 {
		// The delay lets each read an empty store before any has written.
		proxy, distant := fleet.Proxied(t)
		d := startUnattended(t, distant.Flags()...)
		waitNotReady(t, d, "idgen init")
		proxy.Delay(200 * time.Millisecond)
		daemons, callers = append(daemons, d), append(callers, dialKeepAlive(t, "unix", d.Socket))
	}
	for _, caller := range callers {
		caller.send("POST /v1/fleet/init")
	}
	founders, identities := 0, map[string]bool{}
	for i, caller := range callers {
		var reply protocol.Fleet
		must(t, json.Unmarshal(caller.receive(http.StatusOK, false), &reply))
		if reply.Founded {
			founders++
		}
		identities[reply.Identity], identities[daemons[i].WaitReady().Status().Fleet] = true, true
	}
	if founders != 1 || len(identities) != 1 {
		t.Errorf("%d daemons say that they founded a fleet, and the identities are %v", founders, identities)
	}
}

func TestInitRefusesWhileTheDaemonRemembersAFleet(t *testing.T) {
	t.Parallel()
	proxy, fleet := newFleet(t).Proxied(t)
	d := harness.StartDaemon(t, fleet.Flags()...)
	identity := d.Status().Fleet
	d.WaitReserved(time.Minute) // by when its state folder knows the fleet
	proxy.RefuseWrites()        // so that the daemon cannot put its fleet back before init comes
	fleet.Wipe()
	wantFailure(t, d.Try("init"), "no fleet was founded", "remembers", "idgen recover")
	d.Kill()
	wantFailure(t, d.Start().WaitListening().Try("init"), "no fleet was founded", "remembers", "idgen recover")

	proxy.Heal()
	harness.Eventually(t, "the fleet to be put back", func() error {
		if status := d.Status(); status.Fleet != identity || status.Trust != "trusted" {
			return fmt.Errorf("the status is %+v", status)
		}
		return nil
	})
	wantMentions(t, d.Run("init"), "Nothing to do", identity)
	if status := d.Status(); !status.Blocked || status.FenceUntil.IsZero() {
		t.Errorf("after a wipe and init, the status is %+v", status)
	}
}

func TestADaemonIsHeldToTheFleetsTermsUntilTheyAreRaised(t *testing.T) {
	t.Parallel()
	fleet := newFleet(t)
	founder := harness.StartDaemon(t, fleet.Flags("--lease-ttl", "20s", "--reservation", "30s")...)
	d := harness.StartDaemon(t, fleet.Flags("--lease-ttl", "25s", "--reservation", "50s")...)
	warning := func() string {
		warnings := d.Status().Warnings
		return strings.Join(slices.DeleteFunc(warnings, func(w string) bool { return !strings.Contains(w, "held to the fleet") }), "")
	}

	// Two seconds into a claim, nothing but the terms keeps it below two minutes.
	d.WaitReserved(25 * time.Second)
	waitForBeats(t, fleet, 2*time.Second)
	if status := d.Status(); status.ReservationMS != 30_000 || status.LeaseLeftMS > 30_001 {
		t.Errorf("held to 30 s, its status is %+v", status)
	}
	wantMentions(t, d.Run("status"), "held to the fleet's lease-ttl of 20s and reservation of 30s")
	d.WaitLogged("idgen fleet raise")

	_, remedy, _ := strings.Cut(warning(), "`idgen ")
	if raised := runFleetCommand(t, founder, strings.TrimSuffix(remedy, "`")); raised.LeaseTTLMS != 25_000 || raised.ReservationMS != 50_000 {
		t.Errorf("%s gave %+v", remedy, raised)
	}
	if d.WaitReserved(40 * time.Second); warning() != "" || founder.Status().ReservationMS != 30_000 {
		t.Errorf("after the raise, the warning is %q, and the founder's status %+v", warning(), founder.Status())
	}
	wantUnfenced(t, d)
}

func TestRaiseNeverLowersTheTerms(t *testing.T) {
	t.Parallel()
	d := harness.StartDaemon(t, newFleet(t).Flags()...)
	wantMentions(t, d.Run("fleet", "raise", "--reservation", "12h"), "lease-ttl of up to 1m", "reservation of up to 12h")
	wantMentions(t, d.Run("fleet", "raise", "--lease-ttl", "2m", "--reservation", "1h"), "lease-ttl of up to 2m", "reservation of up to 12h")
	wantFailure(t, d.Try("fleet", "raise"), "--lease-ttl", "--reservation")
	wantFailure(t, d.Try("fleet", "raise", "--reservation", "400d"), "reservation")
	if fleet := runFleetCommand(t, d, "init"); fleet.LeaseTTLMS != 120_000 || fleet.ReservationMS != (12*time.Hour).Milliseconds() {
		t.Errorf("the fleet is %+v", fleet)
	}
}

func TestAFleetThatIsFoundedAfterALossStartsFencedAndBlocked(t *testing.T) {
	t.Parallel()
	d := harness.NewDaemon(t, newFleet(t).Flags()...)
	d.Unattended = true
	d.Start().WaitListening().Run("init", "--after-loss")
	if status := d.Status(); status.Ready || status.FenceUntil.IsZero() || !status.Blocked {
		t.Errorf("the status is %+v", status)
	}
	d.Try("sequence", "create", "orders")
	_, err := d.Dial().Sequence("orders", 1)
	wantRefusal(t, err, protocol.Blocked)
}
