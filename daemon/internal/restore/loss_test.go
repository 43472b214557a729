package restore

import (
	"errors"
	"strings"
	"testing"

	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/state/memory"
)

// intact returns what a daemon remembers, and a reading of a store that has lost none of it.
func intact() (memory.Snapshot, reading) {
	r := fleet.Record{Identity: "fleet", Writes: 5, FenceID: 100, LongestTTLMS: 60_000}
	p := pulse{beat: beat{Count: 40}}
	known := memory.Snapshot{
		Fleet:      toRemember(r, p, ""),
		LastWrites: memory.LastWrites{Number: new(uint64(6)), Writes: map[uint64]uint64{6: 20}, Ceiling: 500, CounterKey: "scopes/a/b", Counter: memory.Position{Next: 10}},
		Counters:   map[string]memory.Counter{"sequences/a": {Position: memory.Position{Next: 1000}}},
	}
	return known, reading{
		fleet: &r, pulse: p, machines: fleet.Machines{6: {Machine: fleet.Machine{Writes: 20}}},
		counters: map[string]*memory.Position{"sequences/a": {Next: 1000}, "scopes/a/b": {Next: 10}},
	}
}

func TestFindLoss(t *testing.T) {
	lessOfAll := func(r *reading) { r.fleet.Writes, r.pulse.Count, r.machines = 1, 1, nil }
	for name, test := range map[string]struct {
		change func(*reading)
		want   string
	}{
		"nothing has changed":            {func(*reading) {}, ""},
		"others have written":            {func(r *reading) { r.fleet.Writes, r.pulse.Count, r.counters["sequences/a"].Next = 9, 90, 9000 }, ""},
		"a damaged lease proves nothing": {func(r *reading) { r.machines[6] = fleet.Stored{Damage: errors.New("damaged")} }, ""},
		"a wipe":                         {func(r *reading) { r.fleet = nil }, "is missing"},
		"another fleet":                  {func(r *reading) { r.fleet.Identity = "other" }, "new identity"},
		"an older fleet record":          {func(r *reading) { r.fleet.Writes = 4 }, "4 writes, down from 5"},
		"a lost fence":                   {func(r *reading) { r.fleet.FenceID = 0 }, "lost its fence"},
		"an older pulse":                 {func(r *reading) { r.pulse.Count = 39 }, "39 beats, down from 40"},
		"an older lease":                 {func(r *reading) { r.machines = nil }, "machines/6 has had 0 writes"},
		"an older sequence":              {func(r *reading) { r.counters["sequences/a"].Next = 999 }, "sequences/a is missing or has gone back"},
		"a missing scope":                {func(r *reading) { r.counters["scopes/a/b"] = nil }, "scopes/a/b is missing"},
		"counters in a blocked fleet":    {func(r *reading) { r.fleet.NeedsRecovery, r.counters["sequences/a"] = true, nil }, ""},
		"a fence that covers the loss":   {func(r *reading) { lessOfAll(r); r.fleet.FenceID = 500 }, ""},
		"a fence below the ceiling":      {func(r *reading) { lessOfAll(r); r.fleet.FenceID = 499 }, "down from"},
		"a fence for shorter leases":     {func(r *reading) { lessOfAll(r); r.fleet.FenceID, r.fleet.LongestTTLMS = 500, 1000 }, "down from"},
		"a doubt about a later silence":  {func(r *reading) { r.pulse = doubted(40) }, ""},
		"beats that hide an older pulse": {func(r *reading) { r.pulse = doubted(39) }, "fell silent after 39 beats"},
	} {
		known, found := intact()
		test.change(&found)
		if got := findLoss(known, found); !strings.Contains(got, test.want) || test.want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func doubted(silentAfter uint64) pulse {
	return pulse{beat: beat{Count: 90}, Doubt: &doubt{Fence: fleet.Fence{RaisedAt: 700}, Last: beat{Count: silentAfter}}}
}

func TestALaterSnapshotDoesNotPassForALiftedDoubt(t *testing.T) {
	for dated, lost := range map[int64]bool{699: true, 70_700: false} {
		known, found := intact()
		known.Doubt, known.TickMS = 700, 1
		found.pulse.beat = beat{Count: 9000, TimeMS: dated}
		if got := findLoss(known, found); (got != "") != lost {
			t.Errorf("with a pulse dated %d, got %q", dated, got)
		}
	}
}

func TestFindOverlap(t *testing.T) {
	for name, test := range map[string]struct {
		successor fleet.Machine
		fence     int64
		lost      bool
	}{
		"an honest successor":      {fleet.Machine{Writes: 9, Floor: 500}, 0, false},
		"one below the ceiling":    {fleet.Machine{Writes: 9, Floor: 499}, 0, true},
		"the same, behind a fence": {fleet.Machine{Writes: 9, Floor: 499}, 500, false},
		"an import":                {fleet.Machine{Writes: 9, Nonce: fleet.ImportNonce}, 0, false},
	} {
		if got := findOverlap(6, 500, fleet.Stored{Machine: test.successor}, fleet.Fence{Even: test.fence}); (got != "") != test.lost {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
