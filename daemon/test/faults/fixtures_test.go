package faults

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol/layout"
)

// The parts of a fixture. testdata/README.md describes them.
const (
	fixtureState      = "state"
	fixtureConsul     = "consul.json"
	fixtureTranscript = "transcript.txt"
	fixturePrefix     = "idgen"
	serveLine         = "$ idgen serve "
)

func TestStoredDataOfEachFormatOpens(t *testing.T) {
	t.Parallel()
	each(t, map[string]string{
		"1, local": "format1/local", "1, consul": "format1/consul", "1, fenced": "format1/consul-fenced",
		"2, local": "format2/local", "2, consul": "format2/consul", "2, fenced": "format2/consul-fenced",
	}, func(t *testing.T, name string) {
		dir := filepath.Join("testdata", name)
		want := string(readFile(t, filepath.Join(dir, fixtureTranscript)))
		if got := replay(t, dir, want); got != want {
			t.Errorf("the transcript is now:\n%s\nand was:\n%s", got, want)
		}
	})
}

func TestAnExportOfEachFormatOpens(t *testing.T) {
	t.Parallel()
	each(t, map[string]string{"1": "format1", "2": "format2"}, func(t *testing.T, name string) {
		first, want, _ := strings.Cut(string(readFile(t, filepath.Join("testdata", name, "local", fixtureTranscript))), "\n")
		s := newInConsul(t, strings.Fields(strings.TrimPrefix(first, serveLine))...)
		s.Start().WaitReady().Run("import", "--final", filepath.Join("testdata", "exports", name+".json"))
		if got := runCommands(s, want, false); got != want {
			t.Errorf("the transcript is now:\n%s\nand was:\n%s", got, want)
		}
	})
}

// The last release cannot tell a copy or find an archived scope, so it must not serve a folder that this one has used.
func TestTheLastReleaseRefusesAnUpgradedFolder(t *testing.T) {
	t.Parallel()
	s := newEmbedded(t)
	s.Binary = harness.ReleasedBinary(t)
	v := s.use(t)
	s.Binary = ""
	v.drawAll(s.Start())
	s.Stop()
	s.Binary = harness.ReleasedBinary(t)
	s.wantNoStart(t, "state.json", upgrade)
	check(t, os.Remove(s.path("state.json")))
	s.wantNoStart(t, "store.json", upgrade)
}

// replay opens a copy of a fixture, runs the commands of a transcript, and returns a new transcript.
func replay(t *testing.T, dir, transcript string) string {
	first, rest, _ := strings.Cut(transcript, "\n")
	s := openFixture(t, dir, strings.Fields(strings.TrimPrefix(first, serveLine)))
	before := s.read()
	s.Unattended = true
	s.Start().WaitRead()
	defer s.Stop()
	blocked := strings.Contains(string(before["fleet"]), `"blocked":true`)
	if !s.embedded && !blocked { // Its store has long been silent. Vouching for that leaves the imported counter blocked.
		check(t, failure(s.Try("recover", "--nothing-lost"), "restored", "Not all sequences and pools serve again"))
	}
	out := first + "\n" + runCommands(s, rest, blocked)
	wantLeasesKept(t, s, before, blocked)
	return out
}

// asMeant returns the command that does today what a transcript's did. A recovery used to skip
// exactly its margin, and unless the whole fleet was blocked, only the counter that was.
func asMeant(command string, fleetBlocked bool) string {
	switch {
	case command != "recover --margin 1000":
		return command
	case fleetBlocked:
		return command + " --allowance 0"
	}
	return "recover --margin restored=1000 --allowance 0"
}

// runCommands runs the commands of a transcript, and returns them with what they print.
func runCommands(s store, transcript string, fleetBlocked bool) (out string) {
	for line := range strings.Lines(transcript) {
		if command, ok := strings.CutPrefix(line, "$ idgen "); ok {
			command, quiet := strings.CutSuffix(command, " >/dev/null\n") // the wording of a report is no part of the format
			result := s.Try(strings.Fields(asMeant(command, fleetBlocked))...)
			if quiet {
				result.Stdout = ""
			}
			if out += line + result.Stdout; result.Code != 0 {
				out += fmt.Sprintf("(exit %d)\n", result.Code)
			}
		}
	}
	return out
}

func openFixture(t *testing.T, dir string, flags []string) store {
	var s store
	if _, err := os.Stat(filepath.Join(dir, fixtureConsul)); err != nil {
		s = newEmbedded(t, flags...)
	} else {
		s, _ = newForFixture(t, flags...)
		var all map[string]string
		check(t, json.Unmarshal(readFile(t, filepath.Join(dir, fixtureConsul)), &all))
		for key, value := range all {
			s.write(key, []byte(value))
		}
	}
	check(t, os.CopyFS(s.StateDir, os.DirFS(filepath.Join(dir, fixtureState))))
	return s
}

// newForFixture starts a Consul of its own, since a state folder remembers its prefix.
func newForFixture(t *testing.T, flags ...string) (store, *harness.Consul) {
	consul := harness.StartConsul(t, harness.ConsulOptions{})
	fleet := consul.NewFleet()
	fleet.Prefix = fixturePrefix
	return inFleet(t, consul, fleet, flags...), consul
}

// wantLeasesKept checks that the daemon goes on from the stored fleet and numbers. Each fixture last held 5, and before that 3.
func wantLeasesKept(t *testing.T, s store, before records, recovered bool) {
	status := s.WaitReady().Status()
	l, err := layout.Parse(status.Layout)
	check(t, err)
	fleet, old, own := decode(t, before["fleet"]), decode(t, before["machines/3"]), decode(t, before["machines/5"])
	if now := decode(t, s.read()["fleet"]); status.Fleet != fleet.Identity || now.Fence < fleet.Fence || !recovered && now.Fence != fleet.Fence {
		t.Errorf("the fleet went from %+v to %+v", fleet, now)
	}
	if listed := s.Machines().Machines[0]; listed.Number != 3 || !listed.Ceiling.Equal(l.TimeOf(old.Ceiling)) {
		t.Errorf("the record %+v is listed as %+v", old, listed)
	}
	if now := decode(t, s.read()["machines/5"]); now.Writes <= own.Writes {
		t.Errorf("the daemon's own record went from %+v to %+v", own, now)
	}
	runs, err := s.Dial().IDs(1)
	check(t, err)
	id := runs[0].First
	if l.Value(id, s.Machines().Field) != 5 || int64(l.Value(id, layout.Time)) < max(own.Ceiling, fleet.Fence) {
		t.Errorf("the ID %d does not follow on from %+v and the fence %d", id, own, fleet.Fence)
	}
}
