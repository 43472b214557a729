package fleet

import (
	"testing"

	"example.com/idgen/daemon/internal/state/memory"
)

func TestDetectRollback(t *testing.T) {
	const orders = "sequences/orders"
	for name, test := range map[string]struct {
		change  func(*memory.Snapshot, *Found)
		verdict Verdict
		key     string
	}{
		"all as remembered": {func(*memory.Snapshot, *Found) {}, Intact, ""},
		"all further on": {func(_ *memory.Snapshot, f *Found) {
			f.Fleet.Writes, f.Machines[7], f.Counters[orders] = 9, Machine{Writes: 99}, &memory.Position{Next: 9999}
		}, Intact, ""},
		"a newcomer knows nothing":      {func(k *memory.Snapshot, f *Found) { *k, f.Fleet = memory.Snapshot{}, nil }, Intact, ""},
		"an unknown counter is missing": {func(_ *memory.Snapshot, f *Found) { f.Counters["sequences/typo"] = nil }, Intact, ""},

		"a wipe":                             {func(_ *memory.Snapshot, f *Found) { f.Fleet = nil }, WentBack, Key},
		"a wipe and a new founder":           {func(_ *memory.Snapshot, f *Found) { f.Fleet.Identity = "other" }, WentBack, Key},
		"fewer fleet writes":                 {func(_ *memory.Snapshot, f *Found) { f.Fleet.Writes = 2 }, WentBack, Key},
		"a lost upgrade, behind a new fence": {func(k *memory.Snapshot, f *Found) { k.Format, f.Fleet.Fence = Format2, 500 }, WentBack, Key},
		"a lost fence":                       {func(_ *memory.Snapshot, f *Found) { f.Fleet.Fence = 0 }, WentBack, Key},
		"fewer writes to a number":           {func(_ *memory.Snapshot, f *Found) { f.Machines[7] = Machine{Writes: 19} }, WentBack, "machines/7"},
		"a missing number":                   {func(_ *memory.Snapshot, f *Found) { f.Machines[7] = Machine{} }, WentBack, "machines/7"},
		"a lower counter":                    {func(_ *memory.Snapshot, f *Found) { f.Counters[orders].Next = 999 }, WentBack, orders},
		"a missing counter":                  {func(_ *memory.Snapshot, f *Found) { f.Counters[orders] = nil }, WentBack, orders},

		"a lower counter while all await recovery": {func(_ *memory.Snapshot, f *Found) {
			f.Counters[orders], f.Fleet.NeedsRecovery = nil, true
		}, Intact, ""},
		"a new fence above the daemon's ceiling": {func(_ *memory.Snapshot, f *Found) {
			f.Machines[7], f.Fleet.Fence = Machine{}, 500
		}, AlreadyFenced, ""},
		"a new fence below the daemon's ceiling": {func(_ *memory.Snapshot, f *Found) {
			f.Machines[7], f.Fleet.Fence = Machine{}, 499
		}, WentBack, "machines/7"},
		"a new fence, but a recovery that fell short": {func(_ *memory.Snapshot, f *Found) {
			f.Counters[orders].Next, f.Fleet.Fence = 999, 500
		}, WentBack, orders},
	} {
		t.Run(name, func(t *testing.T) {
			known := memory.Snapshot{
				Fleet:  memory.Fleet{Identity: "ours", FleetWrites: 3, Fence: 100},
				Writes: map[uint64]uint64{7: 20}, Ceiling: 500,
				Counters: map[string]memory.Counter{orders: {Position: memory.Position{Next: 1000}}},
			}
			found := Found{
				Fleet:    &Record{Identity: "ours", Writes: 3, Fence: 100},
				Machines: map[uint64]Machine{7: {Writes: 20}},
				Counters: map[string]*memory.Position{orders: {Next: 1000}},
			}
			test.change(&known, &found)
			got := DetectRollback(known, found)
			if got.Verdict != test.verdict || got.Key != test.key || (got.Evidence != "") != (test.verdict == WentBack) {
				t.Errorf("got %+v, want the verdict %d on %q", got, test.verdict, test.key)
			}
		})
	}
}
