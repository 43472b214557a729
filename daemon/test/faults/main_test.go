package faults

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

func TestMain(m *testing.M) {
	// Most of the time goes on waiting for elections and time limits, not on the processor.
	_ = flag.Set("test.parallel", "8") // the flag exists, and the command line overrides it
	os.Exit(m.Run())
}

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// each runs a parallel subtest for each case.
func each[T any](t *testing.T, cases map[string]T, test func(*testing.T, T)) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, c)
		})
	}
}

// lacks returns an error unless text holds every one of the phrases.
func lacks(text string, phrases ...string) error {
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			return fmt.Errorf("want %q in: %.1500s", phrase, text)
		}
	}
	return nil
}

// refusal returns an error unless err is a refusal with the status and the phrases.
func refusal(err error, status protocol.Status, phrases ...string) error {
	if !errors.Is(err, &protocol.Error{Status: status}) {
		return errors.Join(fmt.Errorf("want %v", status), err)
	}
	return lacks(err.Error(), phrases...)
}

// failure returns an error unless a command exited with 1 and said the phrases.
func failure(result harness.Result, phrases ...string) error {
	if result.Code != 1 {
		return fmt.Errorf("want exit code 1, got %+v", result)
	}
	return lacks(result.Stdout+result.Stderr, phrases...)
}

// startPlain starts a daemon without the race detector, for tests in which its speed or size matters.
func startPlain(t *testing.T, flags ...string) *harness.Daemon {
	d := harness.NewDaemon(t, flags...)
	d.Binary = harness.PlainBinary(t)
	return d.Start().WaitReady()
}

// stored has the fields of the fleet's record, the pulse and the machines' records that the tests look at.
type stored struct {
	Identity       string
	Format         int
	Fence, Ceiling int64
	LongFence      int64 `json:"long_fence"`
	Writes         uint64
	TimeMS         int64 `json:"time_ms"`
	Doubt          json.RawMessage
}

func decode(t *testing.T, value []byte) (record stored) {
	t.Helper()
	check(t, json.Unmarshal(value, &record))
	return record
}

// timeOf returns when a tick of a daemon's layout begins.
func timeOf(d *harness.Daemon, tick int64) time.Time {
	status := d.Status()
	return time.UnixMilli(status.EpochMS + tick*status.TickMS)
}

// numberKey returns the key of the machine number that a daemon holds.
func numberKey(t *testing.T, d *harness.Daemon) string {
	t.Helper()
	return fmt.Sprint("machines/", *d.WaitReady().Status().Machine)
}

// waitRenewed waits until each of some records has been written once more, under a session.
func waitRenewed(t *testing.T, fleet harness.Fleet, keys ...string) {
	t.Helper()
	before := map[string]uint64{}
	for _, key := range keys {
		before[key] = decode(t, fleet.Record(key).Value).Writes
	}
	for _, key := range keys {
		harness.Eventually(t, "a renewal of "+key, func() error {
			if pair := fleet.Record(key); pair.Session == "" || decode(t, pair.Value).Writes == before[key] {
				return fmt.Errorf("it is %s, with the session %q", pair.Value, pair.Session)
			}
			return nil
		})
	}
}

// leasing describes a kind of number that daemons lease, machine numbers or shards: the layout that selects it, and
// the flag that lists the numbers.
type leasing struct{ layout, flag string }

var leasings = map[string]leasing{"machines": {"thread", "--machines"}, "shards": {"instagram", "--shards"}}

// flags turns spread off, so that two holders of a number in one tick would issue the very same IDs.
func (l leasing) flags(numbers string, more ...string) []string {
	return append([]string{"--layout", l.layout, l.flag, numbers, "--spread=false"}, more...)
}
