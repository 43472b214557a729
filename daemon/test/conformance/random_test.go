package conformance

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// randomKinds holds a call for one item of each kind that a client makes itself.
var randomKinds = []string{"uuid4 1", "uuid7 1", "objectid 1", "tokens 1 32 -"}

// TestRandomValues runs each client with a server that never answers, and that it must leave alone.
func TestRandomValues(t *testing.T) {
	scripts := []script{
		{"have their formats", (*scene).randomFormats},
		{"come in any number", (*scene).randomCounts},
		{"refuse a bad length or alphabet", (*scene).randomArguments},
		{"use each character equally", (*scene).tokenCharacters},
		{"use each random bit", (*scene).randomBits},
		{"are shared without a duplicate", (*scene).randomShared},
		{"repeat nothing after a fork", (*scene).randomForks},
		{"follow the clock, but never back", (*scene).randomTimes}, // last, since it leaves the process an hour ahead
	}
	eachLanguage(t, func(t *testing.T, lang language) {
		d := startDriver(t, lang, socketPath(t))
		for _, script := range scripts {
			t.Run(script.name, func(t *testing.T) {
				d.t = t
				s := &scene{t: t, driver: d}
				s.reopen(100*time.Millisecond, 10*time.Millisecond)
				script.play(s)
				s.expectNoConnection()
			})
		}
		d.t = t
		d.finish()
	})
}

func (s *scene) randomFormats() {
	const n = 3000
	for call, shape := range map[string]string{
		"uuid4 %d":             `[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}`,
		"uuid7 %d":             `[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}`,
		"objectid %d":          `[0-9a-f]{24}`,
		"tokens %d 32 -":       `[0-9A-Za-z]{32}`,
		"tokens %d 16 BASE32":  `[0-9a-hjkmnp-tv-z]{16}`,
		"tokens %d 128 digits": `\d{128}`,
	} {
		a, pattern := s.do(call, n), regexp.MustCompile("^"+shape+"$")
		new(ledger).add(a, n)
		if slices.ContainsFunc(a.values(), func(value string) bool { return !pattern.MatchString(value) }) {
			a.fail("values like %s", shape)
		}
	}
}

func (s *scene) randomCounts() {
	for _, call := range randomKinds {
		s.do("%s", strings.Replace(call, " 1", " 0", 1)).is()
	}
	new(ledger).add(s.do("objectid 70000"), 70000) // more than a reply could hold
}

func (s *scene) randomArguments() {
	for _, arguments := range []string{"0 -", "15 -", "129 -", "288 -", "32 runes", "32 " + strings.Repeat("n", 65542)} {
		s.do("tokens 1 %s", arguments).refusesArgument()
	}
}

func (s *scene) tokenCharacters() {
	for alphabet, class := range map[string]string{
		"base62": `[0-9A-Za-z]`, "base64url": `[\w-]`, "base32": `[0-9a-hjkmnp-tv-z]`, "digits": `\d`, "printable": `[!-~]`,
	} {
		a, pattern := s.do("tokens 3000 128 %s", alphabet), regexp.MustCompile(class)
		var counts [256]float64
		for _, character := range []byte(strings.Join(a.values(), "")) {
			counts[character]++
		}
		var size, total, squares float64
		for character, count := range counts {
			if belongs := pattern.MatchString(string(rune(character))); belongs != (count > 0) {
				a.fail("just the characters %s, but %q came %v times", class, rune(character), count)
			} else if belongs {
				size, total, squares = size+1, total+count, squares+count*count
			}
		}
		// Chance passes this bound less than once in 10^9 runs. A plain remainder of a byte gives 150 for digits, and more for the others.
		if unevenness := squares*size/total - total; unevenness > size+8*math.Sqrt(2*size)+30 {
			a.fail("equally likely characters, but chi-squared is %.0f", unevenness)
		}
	}
}

// randomBits expects each hexadecimal digit that should be random to take all its values.
func (s *scene) randomBits() {
	for call, shape := range map[string]string{
		"uuid4 1": "xxxxxxxx-xxxx-.xxx-.xxx-xxxxxxxxxxxx",
		"uuid7 1": "........-....-....-....-....xxxxxxxx",
	} {
		a := s.do("repeat 500 %s", call)
		values := a.values()
		for place, mark := range shape {
			seen := map[byte]bool{}
			for _, value := range values {
				seen[value[place]] = true
			}
			if mark == 'x' && len(seen) < 16 {
				a.fail("a random digit at place %d", place)
			}
		}
	}
}

func (s *scene) randomShared() {
	for _, call := range randomKinds {
		a := s.do("parallel %d repeat %d %s", s.lang.workers, 4000/s.lang.workers, call)
		new(ledger).add(a, 4000)
		for worker := range strings.SplitSeq(a.text, " / ") {
			if call == "uuid7 1" && !slices.IsSorted(strings.Fields(worker)) {
				a.fail("rising UUIDs for each worker")
			}
		}
	}
}

func (s *scene) randomForks() {
	if !s.lang.forks {
		return
	}
	// Parts that are random must differ by themselves, so that no passing of time between the calls hides a repeat.
	for call, part := range map[string][2]int{"uuid4 1": {0, 36}, "uuid7 1": {28, 36}, "objectid 1": {8, 18}, "tokens 1 32 -": {0, 32}} {
		parent := s.do("%s", call).values()[0][part[0]:part[1]]
		seen := map[string]bool{parent: true}
		for _, command := range []string{"fork ", "fork ", "fork ", ""} {
			a := s.do("%s%s", command, call)
			random := a.values()[0][part[0]:part[1]]
			if seen[random] && (command != "" || call != "objectid 1") {
				a.fail("no repeat of %s", random)
			}
			seen[random] = true
		}
	}
}

func (s *scene) randomTimes() {
	var uuids, objectIDs []string
	for _, step := range []struct{ clock, shown time.Duration }{{0, 0}, {time.Hour, time.Hour}, {0, time.Hour}} {
		s.do("clock %d", step.clock.Milliseconds()).is()
		latest := func() time.Time { return time.Now().Add(step.shown) }
		earliest := time.Now().Add(step.clock)
		for _, form := range []string{"%s 500", "repeat 500 %s 1"} {
			uuids = append(uuids, s.do(form, "uuid7").values()...)
			objectIDs = append(objectIDs, s.do(form, "objectid").values()...)
		}
		ms, _ := strconv.ParseInt(strings.ReplaceAll(uuids[len(uuids)-1], "-", "")[:12], 16, 64)
		seconds, _ := strconv.ParseInt(objectIDs[len(objectIDs)-1][:8], 16, 64)
		if ms < earliest.UnixMilli() || ms > latest().UnixMilli() || seconds < earliest.Unix() || seconds > latest().Unix() {
			s.t.Fatalf("a UUID of %v and an ObjectID of %v; want times from %v to %v", time.UnixMilli(ms), time.Unix(seconds, 0), earliest, latest())
		}
	}
	if !slices.IsSorted(uuids) || len(slices.Compact(uuids)) != 3000 {
		s.t.Error("the UUIDs do not rise strictly")
	}
	slices.Sort(objectIDs)
	if len(slices.Compact(objectIDs)) != 3000 {
		s.t.Error("an ObjectID came twice")
	}
}
