package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

// wantFresh checks an ID's time against the call that drew it, at the default max-age.
func wantFresh(t *testing.T, at, began, ended time.Time, tick time.Duration) {
	t.Helper()
	const maxAge = 10 * time.Millisecond
	if at.Before(began.Truncate(tick).Add(-maxAge)) || at.After(ended) {
		t.Errorf("an ID of %v was drawn between %v and %v", at, began.UTC(), ended.UTC())
	}
}

func TestIDsAreFreshAfterIdling(t *testing.T) {
	t.Parallel()
	conn, thread := harness.StartDaemon(t, newFleet(t).Flags()...).Dial(), mustLayout(t, "thread")
	nextID(t, conn)
	for _, count := range []uint32{1, protocol.MaxCount} {
		time.Sleep(3 * time.Second)
		began := time.Now()
		runs, err := conn.IDs(count)
		must(t, err)
		ended := time.Now()
		for _, run := range runs {
			wantFresh(t, timeOf(thread, run.First), began, ended, thread.Tick)
		}
	}
}

func TestSlowlyDrawnIDsSpreadEvenly(t *testing.T) {
	t.Parallel()
	conn := harness.StartDaemon(t, newFleet(t).Flags()...).Dial()
	drawn := make([]uint64, 2048)
	for i := range drawn {
		time.Sleep(3 * time.Millisecond)
		drawn[i] = nextID(t, conn)
	}
	// Evenly random IDs pass each limit on chi-squared in all but one run in ten million.
	for modulus, limit := range map[uint64]float64{2: 30, 16: 65, 256: 400, 1024: 1300} {
		counts := make([]float64, modulus)
		for _, id := range drawn {
			counts[id%modulus]++
		}
		var chiSquared float64
		expected := float64(len(drawn)) / float64(modulus)
		for _, count := range counts {
			chiSquared += (count - expected) * (count - expected) / expected
		}
		if chiSquared > limit {
			t.Errorf("modulo %d, chi-squared is %.0f: %v", modulus, chiSquared, counts)
		}
	}
}

func TestWithoutSpreadQuietTicksCountFromZero(t *testing.T) {
	t.Parallel()
	conn, thread := harness.StartDaemon(t, "--spread=false").Dial(), mustLayout(t, "thread")
	for range 20 {
		time.Sleep(3 * time.Millisecond)
		if counter := thread.Value(nextID(t, conn), layout.Counter); counter != 0 {
			t.Fatalf("the counter is %d", counter)
		}
	}
}

func TestNewConnectionStartsAboveAllThatWasIssued(t *testing.T) {
	t.Parallel()
	d := harness.StartDaemon(t)
	var highest uint64
	for i := range 200 {
		conn := d.Dial()
		runs, err := conn.IDs([]uint32{1, 5000, 64}[i%3])
		must(t, err)
		if runs[0].First <= highest {
			t.Fatalf("connection %d began with %d, after %d", i, runs[0].First, highest)
		}
		highest = runs[len(runs)-1].Last()
		must(t, conn.Close())
	}
}

func TestEveryPresetServesAndDecodes(t *testing.T) {
	t.Parallel()
	const number = 37
	for name, bits := range map[string]int{
		"thread": 63, "snowflake": 63, "instagram": 63, "pods": 63, "compact56": 55, "js53": 53, "sonyflake": 63,
		"time:41,shard:8,machine:7,counter:7": 63,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l, field := mustLayout(t, name), layout.Machine
			if l.Bits(field) == 0 {
				field = layout.Shard
			}
			d := harness.StartDaemon(t, newFleet(t).Flags("--layout", name, "--"+field+"s", strconv.Itoa(number))...)
			began := time.Now()
			printed := d.Run("next", "-n", "1000")
			ended := time.Now()
			drawn := numbers(t, strings.Fields(printed))
			if len(drawn) != 1000 {
				t.Fatalf("got %d IDs", len(drawn))
			}

			decoder := json.NewDecoder(strings.NewReader(d.Exec(harness.Command{Args: []string{"decode", "--json"}, Stdin: printed}).Stdout))
			for i, id := range drawn {
				var decoded map[string]any
				must(t, decoder.Decode(&decoded))
				if id>>bits != 0 || i > 0 && id <= drawn[i-1] || l.Value(id, field) != number ||
					decoded["id"] != strconv.FormatUint(id, 10) || decoded[field] != float64(number) {
					t.Fatalf("ID %d is %d, decoded as %v", i, id, decoded)
				}
				at, err := time.Parse(time.RFC3339, fmt.Sprint(decoded["time"]))
				must(t, err)
				wantFresh(t, at, began, ended, l.Tick)
			}
		})
	}
}

func TestAfterGivesAnIDAboveAnotherHosts(t *testing.T) {
	t.Parallel()
	const maxWait = 20 * time.Second
	d, thread := harness.StartDaemon(t, "--machines", "0", "--max-wait", maxWait.String()), mustLayout(t, "thread")
	fromAhead := func(lead time.Duration) uint64 {
		id, err := thread.Compose(thread.TickAt(time.Now().Add(lead)), map[string]uint64{layout.Machine: 1023})
		must(t, err)
		return id
	}
	for transport, after := range map[string]func(uint64) uint64{
		"frame": func(id uint64) uint64 {
			runs, err := d.Dial().After(id, 1)
			must(t, err)
			return runs[0].First
		},
		"HTTP": func(id uint64) uint64 { return numbers(t, getValues(t, d.HTTP(), fmt.Sprint("/v1/ids?after=", id)))[0] },
		"command": func(id uint64) uint64 {
			return numbers(t, strings.Fields(d.Run("next", "--after", strconv.FormatUint(id, 10))))[0]
		},
	} {
		for _, lead := range []time.Duration{-time.Hour, 0, 700 * time.Millisecond} {
			known := fromAhead(lead)
			if id := after(known); id <= known || timeOf(thread, id).After(time.Now()) {
				t.Errorf("%s: after %d came %d, of %v", transport, known, id, timeOf(thread, id))
			}
		}
	}

	conn, began := d.Dial(), time.Now()
	_, err := conn.After(fromAhead(time.Hour), 1)
	wantRefusal(t, err, protocol.Clock)
	if took := time.Since(began); took > maxWait/2 {
		t.Errorf("CLOCK came after %v", took)
	}
	if runs, err := conn.After(math.MaxUint64, 1); statusOf(err) == protocol.OK {
		t.Errorf("after the highest possible ID: %v, %v", runs, err)
	}
	began = time.Now()
	id := nextID(t, conn)
	wantFresh(t, timeOf(thread, id), began, time.Now(), thread.Tick)
}

func TestLastTickIsServedAndTheNextIsExhausted(t *testing.T) {
	t.Parallel()
	for name, fields := range map[string]string{
		"time field full":  "time:8,machine:4,counter:14",
		"sign bit reached": "time:31,machine:16,thread:3,counter:14",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fleet, l := newFleet(t), mustLayout(t, fields)
			harness.Binary(t) // the build must not eat into the layout's last seconds
			l.Tick = time.Second
			l.Epoch = time.Now().Truncate(time.Second).Add(time.Duration(10-l.LastTick()) * time.Second)
			d := harness.StartDaemon(t, fleet.Flags("--layout", fields, "--tick", "1s", "--epoch", l.Epoch.Format(time.RFC3339))...)
			if status := d.Status(); !status.ExhaustedAt.Equal(l.End()) || len(status.Warnings) == 0 {
				t.Errorf("the layout ends at %v, yet: %+v", l.End(), status)
			}

			caller := startLoad(t, d, newLedger(t), ids(3))
			caller.waitAnswered(l.End(), 3)
			calls := caller.stop()
			for _, c := range calls {
				if c.ended.Before(l.End()) {
					must(t, c.err)
				} else if c.began.After(l.End()) {
					wantRefusal(t, c.err, protocol.Exhausted)
				}
			}
			calls = served(calls)
			if last := calls[len(calls)-1].highest; last > math.MaxInt64 || last>>l.Shift(layout.Time) != uint64(l.LastTick()) {
				t.Errorf("the last ID is %d, of %v; the layout ends at %v", last, timeOf(l, last), l.End())
			}
			wantProblem(t, d.HTTP().Get("/v1/ids"), 410, "EXHAUSTED")

			if l.Width() == 64 {
				d.Stop()
				d.Flags = append(d.Flags, "--unsigned")
				if id := nextID(t, d.Start().WaitReady().Dial()); id <= math.MaxInt64 {
					t.Errorf("with --unsigned, it went on at %d", id)
				}
			}
		})
	}
}
