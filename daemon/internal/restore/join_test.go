package restore

import (
	"errors"
	"testing"

	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/state/memory"
	"example.com/idgen/protocol/layout"
)

func guardOf(t *testing.T, preset string, known memory.Fleet) *Guard {
	l, err := layout.Parse(preset)
	if err != nil {
		t.Fatal(err)
	}
	return &Guard{config: Config{Layout: l, Address: "here", Memory: memory.New(memory.Snapshot{Fleet: known}, memory.Config{})}}
}

func TestCheckMayJoin(t *testing.T) {
	g := guardOf(t, "thread", memory.Fleet{})
	ours, theirs := fleet.NewRecord("ours", g.config.Layout, fleet.Terms{}), fleet.NewRecord("theirs", g.config.Layout, fleet.Terms{})
	otherLayout := ours
	otherLayout.TickMS = 10
	here, elsewhere := toRemember(ours, pulse{}, "here"), toRemember(ours, pulse{}, "elsewhere")
	for name, test := range map[string]struct {
		stored          *fleet.Record
		known           memory.Fleet
		joined, refused bool
	}{
		"a newcomer":                    {&theirs, memory.Fleet{}, false, false},
		"its fleet at a new address":    {&ours, elsewhere, false, false},
		"another layout":                {&otherLayout, memory.Fleet{}, false, true},
		"another fleet":                 {&theirs, here, false, true},
		"a fleet founded after a wipe":  {&theirs, here, true, false},
		"a wipe":                        {nil, here, false, false},
		"an empty store somewhere else": {nil, elsewhere, false, true},
	} {
		if _, refused := errors.AsType[*MismatchError](g.checkMayJoin(test.stored, test.known, test.joined)); refused != test.refused {
			t.Errorf("%s: refused is %t", name, refused)
		}
	}
	if CheckRememberedLayout(here, g.config.Layout) != nil || CheckRememberedLayout(here, guardOf(t, "js53", here).config.Layout) == nil {
		t.Error("only another layout than the remembered one must be refused")
	}
}
