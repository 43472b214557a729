//go:build !race

package simulation

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/idgen/daemon/internal/lease"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

// A scenario is a story that is told in a file under testdata, one sentence to a line. The daemons have their default
// settings and 16 machine numbers. Callers ask each for IDs all along, and every promise is checked as in the random worlds.
type scenario struct {
	*story
	named     map[string]*host
	snapshots map[string]*snapshot // by the word before "snapshot"
	image     image
}

// A sentence is a pattern, and what a line that matches it does. If the pattern starts with
// HOST, the line may name several, as in "a and b stop", and do is called for each of them.
type sentence struct {
	pattern string
	do      func(s *scenario, h *host, argument string)
}

var sentences = []sentence{
	{`the layout is (\S+)`, func(s *scenario, _ *host, name string) { s.layout = must(layout.Parse(name)) }},
	{`(\S+) pass(?:es)?`, func(s *scenario, _ *host, d string) {
		if duration(d) > time.Hour {
			skipIfShort(s.t)
		}
		s.run(duration(d))
	}},

	{`a (later )?snapshot is taken`, func(s *scenario, _ *host, which string) { s.snapshots[which] = s.consul.snapshot() }},
	{`the (later )?snapshot is restored`, func(s *scenario, _ *host, which string) { s.consul.restore(s.snapshots[which]) }},
	{`the store is wiped`, func(s *scenario, _ *host, _ string) { s.consul.wipe() }},
	{`the store is down for (\S+)`, func(s *scenario, _ *host, d string) { s.consul.loseQuorum(duration(d)) }},

	{`HOST starts?(?: on the numbers? (\S+))?`, (*scenario).start},
	{`HOST stops?`, func(s *scenario, h *host, _ string) { h.stop(nil); s.run(moment) }},
	{`HOST crash(?:es)?`, func(_ *scenario, h *host, _ string) { h.crash() }},
	{`HOST (?:goes with its folders|go with their folders)`, func(_ *scenario, h *host, _ string) { h.vanish() }},
	{`HOST (?:is|are) cut off for (\S+)`, func(_ *scenario, h *host, d string) { h.cut(duration(d)) }},
	{`HOST (?:is|are) denied for (\S+)`, func(_ *scenario, h *host, d string) { h.deny(duration(d)) }},
	{`HOST is suspended for (\S+)`, func(_ *scenario, h *host, d string) { h.suspend(duration(d)) }},
	{`HOST asks for a value, and is paused for (\S+) before its next write`, func(s *scenario, h *host, d string) {
		h.trap = &trap{phase: "draw", step: "commit", name: "pause", spring: func(*process) { h.pause(duration(d)) }}
		h.process.draw(s.counters[0], 1)
		s.run(moment)
	}},
	{`HOST has a clock that is (\S+) ahead`, func(_ *scenario, h *host, d string) { h.stepClock(duration(d)) }},
	{`HOST has a proxy that repeats each write for (\S+)`, func(s *scenario, h *host, d string) {
		h.retriedUntil = s.now + duration(d)
		h.trouble(duration(d))
	}},
	{`HOST gets? a copy of the state folder of (\w+)`, func(s *scenario, h *host, of string) { h.replaceDisk(s.host(of).disk.copy()) }},
	{`HOST is saved as an image, with its memory`, func(s *scenario, h *host, _ string) { s.image = h.image() }},
	{`HOST starts from the image`, func(s *scenario, h *host, _ string) { h.become(s.image); s.start(h, "") }},

	{`HOST runs idgen (.*), which is refused`, func(s *scenario, h *host, line string) { s.want(s.command(h, line) != nil, "the command succeeds") }},
	{`HOST runs idgen (.*)`, func(s *scenario, h *host, line string) {
		err := s.command(h, line)
		s.want(err == nil, "the command fails: %v", err)
	}},

	{`HOST serves? IDs`, func(s *scenario, h *host, _ string) { s.wantIDs(h, protocol.OK) }},
	{`HOST refuses? IDs with (\w+)`, func(s *scenario, h *host, status string) { s.wantIDs(h, statusNamed(status)) }},
	{`HOST serves? (\d+) values?`, func(s *scenario, h *host, count string) {
		s.wantValues(h, s.counters[0], must(strconv.ParseUint(count, 10, 64)))
	}},
	{`HOST refuses? values with (\w+)`, func(s *scenario, h *host, status string) { s.wantValue(h, s.counters[0], statusNamed(status)) }},
	{`HOST has no number`, func(s *scenario, h *host, _ string) {
		s.want(len(h.process.node.Leases.Held()) == 0, "it has one")
	}},
	{`(\d+) fences? (?:has|have) been raised`, func(s *scenario, _ *host, count string) {
		s.want(fmt.Sprint(s.reached["fence"]) == count, "the count is %d", s.reached["fence"])
	}},
	{`(\d+) doubts? (?:has|have) been recorded`, func(s *scenario, _ *host, count string) {
		s.want(fmt.Sprint(s.reached["doubt"]) == count, "the count is %d", s.reached["doubt"])
	}},
	{`IDs have repeated, because of (.*)`, func(s *scenario, _ *host, why string) { s.wantLimit(limit("limit: "+why), repeatedID) }},
	{`values have repeated, because of (.*)`, func(s *scenario, _ *host, why string) { s.wantLimit(limit("limit: "+why), repeatedValue) }},
}

func TestScenarios(t *testing.T) {
	paths := must(filepath.Glob("testdata/*/*.txt"))
	if len(paths) == 0 {
		t.Fatal("there are no scenarios")
	}
	patterns := make([]*regexp.Regexp, len(sentences))
	for i, each := range sentences {
		patterns[i] = regexp.MustCompile("^" + strings.Replace(each.pattern, "HOST", `(?P<hosts>\w+(?: and \w+)*)`, 1) + "$")
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			s := &scenario{story: tell(t, "thread", 16), named: map[string]*host{}, snapshots: map[string]*snapshot{}}
			for i, line := range strings.Split(string(must(os.ReadFile(path))), "\n") {
				line, _, _ = strings.Cut(line, "#")
				if line = strings.TrimSpace(line); line != "" && s.broken == nil {
					s.place = fmt.Sprintf("%s:%d: %s: ", path, i+1, line)
					s.say(line, patterns)
				}
			}
		})
	}
}

// say carries out one line.
func (s *scenario) say(line string, patterns []*regexp.Regexp) {
	s.logf("story", "%s", line)
	for i, pattern := range patterns {
		match := pattern.FindStringSubmatch(line)
		switch {
		case match == nil:
			continue
		case pattern.SubexpIndex("hosts") < 0:
			sentences[i].do(s, nil, match[len(match)-1])
		default:
			for name := range strings.SplitSeq(match[1], " and ") {
				sentences[i].do(s, s.host(name), match[len(match)-1])
			}
		}
		return
	}
	s.want(false, "there is no such sentence")
}

func (s *scenario) host(name string) *host {
	if s.named[name] == nil {
		s.named[name] = s.addHost()
		s.named[name].name = name
	}
	return s.named[name]
}

func (s *scenario) start(h *host, numbers string) {
	if numbers != "" {
		h.choices = must(lease.ParseNumbers(numbers, s.layout.Size(lease.Field(s.layout))))
	}
	h.start()
	s.run(moment)
}

// command runs one of the operator's commands to its end.
func (s *scenario) command(h *host, line string) error {
	p := h.process
	switch name, argument, _ := strings.Cut(line, "="); name {
	case "init":
		return s.await(p.found())
	case "sequence create orders":
		if len(s.counters) == 0 {
			s.addSequence("orders", 1, protocol.SequenceSettings{})
		}
		return s.await(p.create(s.counters[0]))
	case "pool create links":
		if len(s.counters) == 0 {
			s.addPool("links", 1, protocol.PoolSettings{})
		}
		return s.await(p.create(s.counters[0]))
	case "recover --nothing-lost":
		return s.await(p.vouch())
	case "recover --margin":
		return s.await(p.recoverAllBy(must(strconv.ParseUint(argument, 10, 64))))
	case "export":
		p.export()
		return nil
	case "import":
		return s.await(p.importFile(s.operator.exports[0]))
	}
	s.want(false, "there is no such command")
	return nil
}

func duration(text string) time.Duration { return must(time.ParseDuration(text)) }

func statusNamed(name string) protocol.Status {
	for status := range protocol.Status(32) {
		if status.String() == name {
			return status
		}
	}
	panic("there is no status " + name)
}
