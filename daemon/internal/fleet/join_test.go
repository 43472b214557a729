package fleet

import (
	"errors"
	"strings"
	"testing"

	"example.com/idgen/daemon/internal/state/memory"
	"example.com/idgen/protocol/layout"
)

func mustLayout(t *testing.T, name string) layout.Layout {
	t.Helper()
	l, err := layout.Parse(name)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestCheckMayJoin(t *testing.T) {
	member := NewMember(Config{Layout: mustLayout(t, "thread"), Address: "here:8500", Identity: "ours"})
	ours := member.draft(memory.Fleet{})
	theirs, otherEpoch := ours, ours
	theirs.Identity = "theirs"
	otherEpoch.EpochMS++

	for name, test := range map[string]struct {
		stored  *Record
		known   memory.Fleet
		joined  bool
		setting string // at fault
		says    string
	}{
		"a first daemon":                    {},
		"a newcomer":                        {stored: &theirs},
		"a member":                          {stored: &ours, known: ours.toRemember("here:8500")},
		"a member at a new address":         {stored: &ours, known: ours.toRemember("there:8500")},
		"a member after a wipe":             {known: ours.toRemember("here:8500")},
		"a folder of the first release":     {known: memory.Fleet{Identity: "ours"}},
		"a running member in a new fleet":   {stored: &theirs, known: ours.toRemember("here:8500"), joined: true},
		"a newcomer with another epoch":     {stored: &otherEpoch, setting: "epoch"},
		"another epoch after a wipe":        {known: otherEpoch.toRemember("here:8500"), setting: "epoch"},
		"an empty store at another address": {known: ours.toRemember("there:8500"), setting: "consul", says: "at there:8500, but Consul at here:8500"},
		"another fleet":                     {stored: &theirs, known: ours.toRemember("there:8500"), setting: "state-dir", says: "at there:8500, but the store at here:8500"},
	} {
		err := member.checkMayJoin(test.stored, test.known, test.joined)
		refusal, refused := errors.AsType[*MismatchError](err)
		if refused != (test.setting != "") || refused && (refusal.Setting != test.setting || !strings.Contains(refusal.Reason, test.says)) {
			t.Errorf("%s: got %v, want a fault in %q that says %q", name, err, test.setting, test.says)
		}
	}
}
