package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// fullAge is an age at which a claim has its whole reservation. Tests step the daemon's clock to get there.
const fullAge = 10 * time.Minute

// quickRollCall holds flags for a daemon whose clock will step far ahead. It then takes its store for silent, and this makes that brief.
var quickRollCall = []string{"--lease-ttl", "6s", "--reservation", "6h"}

func TestHowFarADaemonReserves(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		flags, env string
		want       time.Duration
		limit      string
	}{
		"by default":                    {want: 6 * time.Hour},
		"with a lease-ttl":              {env: "IDGEN_LEASE_TTL=6s", want: 6 * time.Hour},
		"with both settings":            {flags: "--lease-ttl 6s --reservation 2h", want: 2 * time.Hour},
		"with both the same":            {flags: "--lease-ttl 2m --reservation 2m", want: 2 * time.Minute, limit: "setting"},
		"with two numbers to use":       {flags: "--machines 4-5", env: "IDGEN_LEASE_TTL=6s", want: 6 * time.Hour},
		"with a pinned number":          {flags: "--machines 5", want: time.Minute, limit: "pinned"},
		"with only odd numbers to use":  {flags: "--machines 1,3,5,7", want: time.Minute, limit: "pinned"},
		"with only even numbers to use": {flags: "--machines 0,2,4,6", want: time.Minute, limit: "pinned"},
		"with shards":                   {flags: "--layout instagram --shards 5", want: time.Minute, limit: "shards"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := harness.NewDaemon(t, newFleet(t).Flags(strings.Fields(tc.flags)...)...)
			d.Env, d.Clock = strings.Fields(tc.env), harness.NewClock(t, 0)
			began := time.Now()
			d.Start().WaitReady()
			if tc.limit == "" {
				d.Clock.Set(fullAge)
			}
			var status protocol.DaemonStatus
			harness.Eventually(t, fmt.Sprintf("%v under the limit %q", tc.want, tc.limit), func() error {
				if status = d.Status(); !status.Ready || status.ReservationMS != tc.want.Milliseconds() || status.ShortReservation != tc.limit {
					return fmt.Errorf("the status is %+v", status)
				}
				return nil
			})
			if ceiling := d.Machines().Machines[0].Ceiling.Add(-d.Clock.Offset()); ceiling.Before(began.Add(tc.want)) || time.Until(ceiling) > tc.want+time.Second {
				t.Errorf("the stored ceiling is %v ahead, want %v", time.Until(ceiling), tc.want)
			}
			if tc.limit != "" {
				wantMentions(t, d.Run("status"), "Reserves", status.ShortReservationReason)
				wantMentions(t, d.HTTP().Get("/metrics").Body, fmt.Sprintf("idgen_short_reservation{reason=%q} 1", tc.limit))
			}
		})
	}
}

func TestAReservationGrowsWithTheAgeOfItsClaim(t *testing.T) {
	t.Parallel()
	d := harness.NewDaemon(t, newFleet(t).Flags()...)
	began := time.Now()
	d.Start().WaitReady()
	harness.Eventually(t, "a reservation of three minutes", func() error {
		ahead := time.Until(d.Machines().Machines[0].Ceiling)
		if age := time.Since(began); ahead > max(60*age, 3*time.Second)+time.Second {
			t.Fatalf("at an age of at most %v, the ceiling is %v ahead", age, ahead)
		}
		if ahead < 3*time.Minute {
			return fmt.Errorf("the ceiling is %v ahead", ahead)
		}
		return nil
	})
}

func TestStatusWarnsOfAStoreThatDidNotAnswerJustNow(t *testing.T) {
	t.Parallel()
	const warning = "did not answer just now"
	proxy, fleet := newFleet(t).Proxied(t)
	// With renewals seconds apart, it is mostly the status's own look at the store that finds the fault.
	d := harness.StartDaemon(t, fleet.Flags()...).WaitReserved(3 * time.Minute)
	waitWarned := func(want bool) {
		t.Helper()
		harness.Eventually(t, fmt.Sprint("the warning to be ", want), func() error {
			if status := d.Run("status"); strings.Contains(status, warning) != want {
				return fmt.Errorf("the status is:\n%s", status)
			}
			return nil
		})
	}
	waitWarned(false)
	proxy.Drop()
	waitWarned(true)
	nextID(t, d.Dial())
	proxy.Heal()
	waitWarned(false)
}

func TestStatusWarnsOfAFenceAhead(t *testing.T) {
	t.Parallel()
	consul := harness.StartConsul(t, harness.ConsulOptions{})
	// A ceiling that lies within the tolerance does not let its holder renew across a fence.
	d := harness.StartDaemon(t, consul.NewFleet().Flags("--lease-ttl", "2m", "--clock-tolerance", "5m")...).WaitReserved(90 * time.Second)
	if status := d.Run("status"); strings.Contains(status, "fence") {
		t.Errorf("before any restore the status is:\n%s", status)
	}
	consul.Wipe()
	harness.Eventually(t, "a warning", func() error {
		if status := d.Try("status").Stdout; !strings.Contains(status, "a fence lies ahead: IDs will pause from") {
			return fmt.Errorf("the status is:\n%s", status)
		}
		return nil
	})
	nextID(t, d.Dial())
	if left := d.Metric("idgen_fence_seconds_left"); left < 5*60 || left > 7*60+1 {
		t.Errorf("the metric puts the fence %v s ahead", left)
	}
}

// writeCounter counts the versions of an embedded store's file that it sees.
type writeCounter struct {
	path   string
	last   string
	writes int
}

func (c *writeCounter) look(t *testing.T) {
	contents, err := os.ReadFile(c.path)
	must(t, err)
	if c.last != "" && c.last != string(contents) {
		c.writes++
	}
	c.last = string(contents)
}

func TestIdleEmbeddedStoreRarelyWrites(t *testing.T) {
	t.Parallel()
	watch := func(d *harness.Daemon) *writeCounter {
		return &writeCounter{path: filepath.Join(d.StateDir, "store.json")}
	}
	aged := startWithClock(t)
	aged.Clock.Set(fullAge)
	everySecond, idle := watch(harness.StartDaemon(t, "--lease-ttl", "3s")), watch(aged.WaitReserved(time.Hour))
	harness.Eventually(t, "five writes under a short reservation", func() error {
		everySecond.look(t)
		idle.look(t)
		if everySecond.writes < 5 {
			return fmt.Errorf("there were %d", everySecond.writes)
		}
		return nil
	})
	if idle.writes > 1 {
		t.Errorf("on default settings the store wrote %d times meanwhile", idle.writes)
	}
}
