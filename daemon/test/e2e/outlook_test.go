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

func TestHowFarADaemonReserves(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		flags, env string
		want       time.Duration
		limit      string
	}{
		"by default":                    {want: 6 * time.Hour},
		"with a lease-ttl":              {flags: "--lease-ttl 2m", want: 2 * time.Minute, limit: "setting"},
		"with the default lease-ttl":    {flags: "--lease-ttl 1m", want: time.Minute, limit: "setting"},
		"with that in the environment":  {env: "IDGEN_LEASE_TTL=1m", want: time.Minute, limit: "setting"},
		"with both settings":            {flags: "--lease-ttl 1m --reservation 2h", want: 2 * time.Hour},
		"with a pinned number":          {flags: "--machines 5", want: time.Minute, limit: "crowded"},
		"with only even numbers to use": {flags: "--machines 0,2,4,6", want: time.Minute, limit: "even"},
		"with shards":                   {flags: "--layout instagram --shards 5", want: time.Minute, limit: "shards"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := harness.NewDaemon(t, newFleet(t).Flags(strings.Fields(tc.flags)...)...)
			d.Env = strings.Fields(tc.env)
			began := time.Now()
			d.Start().WaitReady()
			var status protocol.DaemonStatus
			harness.Eventually(t, "a reservation", func() error {
				if status = d.Status(); status.ReservationMS == 0 {
					return fmt.Errorf("the status is %+v", status)
				}
				return nil
			})
			if status.ReservationMS != tc.want.Milliseconds() || status.ShortReservation != tc.limit {
				t.Errorf("want %v under the limit %q; the status is %+v", tc.want, tc.limit, status)
			}
			if ceiling := d.Machines().Machines[0].Ceiling; ceiling.Before(began.Add(tc.want)) || time.Until(ceiling) > tc.want+time.Second {
				t.Errorf("the stored ceiling is %v ahead, want %v", time.Until(ceiling), tc.want)
			}
			if tc.limit != "" {
				wantMentions(t, d.Run("status"), "Reserves", status.ShortReservationReason)
				wantMentions(t, d.HTTP().Get("/metrics").Body, fmt.Sprintf("idgen_short_reservation{reason=%q} 1", tc.limit))
			}
		})
	}
}

func TestStatusWarnsOfAStoreThatDidNotAnswerJustNow(t *testing.T) {
	t.Parallel()
	const warning = "did not answer just now"
	proxy, fleet := proxied(t, newFleet(t))
	// With renewals 30 s apart, only the status's own look at the store can find the fault.
	d := harness.StartDaemon(t, fleet.Flags("--lease-ttl", "10m")...)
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
	d := harness.StartDaemon(t, consul.NewFleet().Flags("--lease-ttl", "2m", "--clock-tolerance", "5m")...)
	if status := d.Run("status"); strings.Contains(status, "fence") {
		t.Errorf("before any restore the status is:\n%s", status)
	}
	consul.Wipe()
	harness.Eventually(t, "a warning", func() error {
		if status := d.Run("status"); !strings.Contains(status, "a fence lies ahead: IDs will pause from") {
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
	watch := func(flags ...string) *writeCounter {
		return &writeCounter{path: filepath.Join(harness.StartDaemon(t, flags...).StateDir, "store.json")}
	}
	everySecond, idle := watch("--reservation", "3s"), watch()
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
