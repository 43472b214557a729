package faults

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
)

var makeFixtures = flag.String("make-fixtures", "", "write fixtures of the present format to this new folder")

// fixtureCounters leaves a counter in each state that a record can describe.
const fixtureCounters = `next
sequence create plain
sequence create tickets --start 2 --stride 2 --block 50
sequence create strict --block 1
sequence create advanced
sequence create spent --max 3
sequence create huge --start 9007199254740993
keys create links
keys create prefixed --alphabet base62 --length 7 --prefix p-
keys create grown --alphabet digits
keys create live --alphabet base32 --ttl 876000h
keys create lapped --alphabet digits --max-length 6 --ttl 1s --quarantine 1s
sequence next plain -n 1500
sequence next tickets -n 60
sequence next strict -n 7
sequence advance advanced 123456789
sequence next spent -n 3
sequence next huge
keys next links -n 1500
keys next prefixed
keys next grown -n 1000010
keys next live -n 20
keys next lapped -n 600000
sequence create tenants --scoped
sequence next tenants --scope acme -n 3
sequence create reborn
sequence next reborn
sequence delete reborn --yes
sequence create reborn --stride 3
keys create gone
keys delete gone --yes`

const fixtureDraws = `$ idgen sequence next restored
$ idgen recover --margin 1000 >/dev/null
$ idgen sequence next restored
$ idgen sequence next plain -n 2
$ idgen sequence next tickets -n 2
$ idgen sequence next strict -n 2
$ idgen sequence next advanced
$ idgen sequence next spent
$ idgen sequence next huge
$ idgen sequence next tenants --scope acme
$ idgen sequence next tenants --scope new
$ idgen sequence next reborn
$ idgen keys next gone
$ idgen sequence next filler0
$ idgen keys next links -n 3
$ idgen keys next prefixed -n 3
$ idgen keys next grown -n 3
$ idgen keys next live -n 3
$ idgen keys next lapped -n 3
`

func TestMakeFixtures(t *testing.T) {
	if *makeFixtures == "" {
		t.Skip("this makes the fixtures of a new format, when given a folder")
	}
	check(t, os.Mkdir(*makeFixtures, 0o755)) // fixtures that exist are never made again
	each(t, map[string]string{"local": "local", "consul": "consul", "fenced": "consul-fenced"}, func(t *testing.T, name string) {
		l, fenced := leasings["machines"], name == "consul-fenced"
		if fenced {
			l = leasings["shards"]
		}
		// Unsigned IDs keep the fixture's epoch usable until 2095.
		flags := []string{"--layout", l.layout, "--unsigned", "--clock-tolerance", "1s"}
		s, consul := newEmbedded(t, flags...), (*harness.Consul)(nil)
		if name != "local" {
			s, consul = newForFixture(t, flags...)
		}
		// All its times lie on the epoch's first day, and so in the past wherever the fixture is opened.
		s.Clock = harness.NewClock(t, time.Until(time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)))
		s.Flags = append(s.Flags, l.flag, "3")
		s.Start().WaitReady().Run("next")
		s.Stop()
		s.Flags[len(s.Flags)-1] = "5"
		stock(t, s)
		if fenced {
			snapshot := consul.Snapshot()
			_, err := s.Dial().Sequence("strict", 500)
			check(t, err)
			consul.Restore(snapshot)
			harness.Eventually(t, "a counter to be put back", func() error { return lacks(string(s.read()["sequences/strict"]), `"blocked":true`) })
			s.WaitReady()
		}
		s.Stop()

		numbers := "5"
		if !fenced {
			numbers = "0-1023" // the state folder must make the daemon choose 5 from these
			// A pinned number is never reserved for long, and the records are to show a long reservation too.
			s.Flags = append(s.Flags, l.flag, numbers, "--reservation", "6h")
			s.Start().WaitReady().Stop()
		}
		saveFixture(t, s, filepath.Join(*makeFixtures, name), serveLine+strings.Join(append(flags, l.flag, numbers), " ")+"\n"+fixtureDraws)
	})
}

func stock(t *testing.T, s store) {
	s.Start().WaitReady()
	for i := range 100 { // so that the files of the state folder get logs
		s.HTTP().JSON("PUT", fmt.Sprint("/v1/sequences/filler", i), "{}", nil)
	}
	for command := range strings.Lines(fixtureCounters) {
		s.Run(strings.Fields(command)...)
	}
	// The pool issues all its keys and starts over, which it can do only after the first keys have expired.
	conn := s.Dial()
	for drawn := 0; drawn < 600_000; {
		harness.Eventually(t, "keys to come back", func() error {
			keys, _, err := conn.Keys("lapped", 4000)
			drawn += len(keys)
			return err
		})
	}

	other := harness.NewDaemon(t, "--layout", s.Status().Layout, "--unsigned", "--machines", "9")
	if s.Status().Shards != "" {
		other.Flags[len(other.Flags)-2] = "--shards"
	}
	other.Clock = s.Clock
	other.Start().WaitReady().Run("sequence", "create", "restored")
	other.Run("sequence", "next", "restored")
	s.Import(other.Run("export"))
}

func saveFixture(t *testing.T, s store, dir, commands string) {
	check(t, os.MkdirAll(filepath.Join(dir, fixtureState), 0o755))
	home := regexp.MustCompile(`"home":{[^}]*},`) // With it, a fixture would be a copy wherever it is opened.
	for name, contents := range s.contents(t) {
		contents = home.ReplaceAllString(contents, "")
		check(t, os.WriteFile(filepath.Join(dir, fixtureState, name), []byte(contents), 0o644))
	}
	if !s.embedded {
		all := map[string]string{}
		for key, value := range s.read() {
			all[key] = string(value)
		}
		file, err := json.MarshalIndent(all, "", "  ")
		check(t, err, os.WriteFile(filepath.Join(dir, fixtureConsul), append(file, '\n'), 0o644))
	}
	check(t, os.WriteFile(filepath.Join(dir, fixtureTranscript), []byte(replay(t, dir, commands)), 0o644))
}
