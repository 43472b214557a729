package adoption

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
)

func TestBackfillsAtOnceShareFewNumbersAndNoID(t *testing.T) {
	t.Parallel()
	flags := harness.NewFleet(t).Flags("--layout", "compact56") // A number of this layout has 8 shares.
	hosts := []*harness.Daemon{harness.StartDaemon(t, flags...), harness.StartDaemon(t, flags...)}
	backfills, generators := make([]harness.Result, 12), make([]harness.Result, 4)
	var all sync.WaitGroup
	for i := range backfills {
		all.Go(func() { backfills[i] = backfill(hosts[i%2], "--timeout", "1m") })
	}
	for i := range generators {
		all.Go(func() { generators[i] = generator(hosts[i%2], "shop", "--timeout", "1m") })
	}
	all.Wait()
	var ledger harness.Ledger
	for _, result := range backfills {
		record(t, &ledger, result)
	}
	for _, result := range generators {
		wantEqual(t, "the generator's number", numberOf(t, result), numberOf(t, generators[0]))
		wantEqual(t, "its script", result.Stdout, generators[0].Stdout)
	}
	wantEqual(t, "numbers set aside", len(setAside(hosts[0])), 3)
	if listing := hosts[1].Run("machines"); !regexp.MustCompile(`(?m)^` + numberOf(t, generators[0]) + ` .* aside .* for the generator shop$`).MatchString(listing) {
		t.Errorf("the generator is missing from:\n%s", listing)
	}
}

// waitUntilAside waits until the store has at least the given numbers set aside.
func waitUntilAside(t *testing.T, d *harness.Daemon, want map[string]string) {
	t.Helper()
	harness.Eventually(t, "the numbers to be set aside", func() error {
		got := setAside(d)
		if maps.DeleteFunc(got, func(number, _ string) bool { return want[number] == "" }); !maps.Equal(got, want) {
			return fmt.Errorf("got %v, want %v", got, want)
		}
		return nil
	})
}

// proposedNumber returns the number that a refusal proposes for want of an operator's word.
func proposedNumber(t *testing.T, refused harness.Result) string {
	t.Helper()
	wantRefusal(t, refused, "a number that looks unused may have been used")
	return regexp.MustCompile(`give --machine (\d+)`).FindStringSubmatch(refused.Stderr)[1]
}

func TestARestoreRepeatsNothingThatWasSetAside(t *testing.T) {
	t.Parallel()
	consul := harness.StartConsul(t, harness.ConsulOptions{})
	fleet := consul.NewFleet()
	d := harness.StartDaemon(t, fleet.Flags("--machines", "512-1023")...)
	var ledger harness.Ledger
	record(t, &ledger, backfill(d))
	snapshot, counted := consul.Snapshot(), string(fleet.Record("fleet").Value)
	record(t, &ledger, backfill(d))
	if string(fleet.Record("fleet").Value) == counted {
		t.Fatal("a share was given without a write of the fleet record, so no other daemon could notice its loss")
	}
	shop := numberOf(t, generator(d, "shop"))
	before := setAside(d)

	// The daemon has only its state folder to go by.
	d.Reboot()
	consul.Restore(snapshot)
	d.Start().WaitListening().WaitLogged("the store went back in time")
	wantEqual(t, "the generator's number", numberOf(t, generator(d, "shop", "--timeout", "1m")), shop)
	waitUntilAside(t, d, before)
	wantRefusal(t, backfill(d, "--machine", "2000"), "does not fit")
	wantRefusal(t, backfill(d, "--machine", "2"), "run `idgen recover` first")

	d.Run("recover", "--margin", "1")
	proposedNumber(t, generator(d, "other"))
	record(t, &ledger, backfill(d, "--machine", proposedNumber(t, backfill(d))))
	record(t, &ledger, backfill(d))
}

func TestAnotherDaemonPutsTheNumbersBackAfterAWipe(t *testing.T) {
	t.Parallel()
	fleet := harness.NewFleet(t)
	asked := harness.StartDaemon(t, fleet.Flags("--lease-ttl", "6s", "--machines", "512-1023")...)
	other := harness.StartDaemon(t, fleet.Flags("--lease-ttl", "6s", "--machines", "512-1023")...)
	numberOf(t, generator(asked, "shop", "--machine", "0"))
	check(t, backfill(asked).Err())
	before := setAside(asked)
	harness.Eventually(t, "the other daemon to remember both", func() error {
		if state, err := os.ReadFile(other.StateDir + "/state.json"); len(regexp.MustCompile(`"\d+": ?\{`).FindAll(state, -1)) != 2 {
			return fmt.Errorf("its state is %s, %w", state, err)
		}
		return nil
	})
	asked.Kill()
	fleet.Wipe()
	other.WaitLogged("put back a number that is set aside")
	waitUntilAside(t, other, before)
}

func TestAnExportKeepsWhatIsSetAside(t *testing.T) {
	t.Parallel()
	var ledger harness.Ledger
	old := harness.StartDaemon(t, "--machines", "0-63")
	record(t, &ledger, backfill(old))
	shop, export := numberOf(t, generator(old, "shop")), old.Run("export")
	record(t, &ledger, backfill(old))

	fleet := harness.NewFleet(t)
	moved := harness.StartDaemon(t, fleet.Flags("--machines", "64-127")...)
	moved.Import(export)
	if index := fleet.Record("aside"); index == nil || !strings.Contains(string(index.Value), "shop") {
		t.Errorf("the other daemons cannot learn of the generator from %v", index)
	}
	wantEqual(t, "what is set aside", fmt.Sprint(setAside(moved)), fmt.Sprint(setAside(old)))
	again := generator(moved, "shop")
	wantEqual(t, "the generator's number", numberOf(t, again), shop)
	wantEqual(t, "whether its script is too old to install", strings.Contains(again.Stdout, "only until 1970-"), true)
	record(t, &ledger, backfill(moved, "--machine", proposedNumber(t, backfill(moved))))
}

func TestWhichNumbersCanBeSetAside(t *testing.T) {
	t.Parallel()
	d := harness.StartDaemon(t, "--machines", "7")
	wantRefusal(t, backfill(d), "have no spare number")
	wantRefusal(t, generator(d, "shop", "--machine", "7"), "is held by")
	wantRefusal(t, generator(d, "a'b"), "not a valid name")
	wantRefusal(t, generator(d, "shop", "--epoch", "2020-01-01"), "has the daemon's layout")
	wantRefusal(t, d.Try("sql", "mysql", "--generator", "shop"), "only for postgres")
	wantRefusal(t, backfill(d, "--shard", "1"), "has no shard 1")
	d.Stop()
	d.Flags = []string{"--machines", "8"}
	d.Start().WaitReady()
	wantRefusal(t, backfill(d, "--machine", "7"), "its past has IDs")

	var ledger harness.Ledger
	wantEqual(t, "the number that a daemon has left", numberOf(t, generator(d, "shop", "--machine", "7")), "7")
	record(t, &ledger, backfill(d, "--machine", "9"))
	wantRefusal(t, generator(d, "shop", "--machine", "10"), "has machine 7 for good")
	wantRefusal(t, generator(d, "other", "--machine", "7"), "is set aside for the generator shop")
	wantRefusal(t, generator(d, "other", "--machine", "9"), "is set aside for backfills")
	wantRefusal(t, d.Try("fleet", "reclaim", "7", "--yes"), "for good")
	wantRefusal(t, d.Exec(harness.Command{Args: []string{"backfill"}, Stdin: time.Now().Add(time.Hour).Format(time.RFC3339)}), "is in the future")

	d.Kill()
	d.Flags = []string{"--machines", "7"}
	waitForReason(t, d.Start().WaitListening(), "machine 7 is set aside")
	wantEqual(t, "the number after a crash", numberOf(t, generator(d, "shop")), "7")
	record(t, &ledger, backfill(d))

	wantRefusal(t, backfill(harness.StartDaemon(t, "--layout", "instagram", "--shards", "1")), "has no machine field")
}

func waitForReason(t *testing.T, d *harness.Daemon, part string) {
	t.Helper()
	harness.Eventually(t, "the daemon to say "+part, func() error {
		if status := d.Status(); status.Ready || !strings.Contains(status.Reason, part) {
			return fmt.Errorf("its status is %+v", status)
		}
		return nil
	})
}

func TestTheLastReleaseLeavesSuchANumberAlone(t *testing.T) {
	t.Parallel()
	fleet := harness.SharedConsul(t).NewFleet()
	current := harness.StartDaemon(t, fleet.Flags("--machines", "0-1")...)
	numberOf(t, generator(current, "shop", "--machine", "4"))
	check(t, backfill(current, "--machine", "6").Err())
	before := setAside(current)

	released := harness.NewDaemon(t, fleet.Flags("--machines", "4,6")...)
	released.Binary = harness.ReleasedBinary(t)
	waitForReason(t, released.Start().WaitListening(), "2 reserved")
	current.Import(released.Run("export"))
	released.Stop()
	released.Flags = fleet.Flags("--machines", "4,6,8")
	wantEqual(t, "its number", *released.Start().WaitReady().Status().Machine, 8)
	wantEqual(t, "what is set aside", fmt.Sprint(setAside(current)), fmt.Sprint(before))
}
