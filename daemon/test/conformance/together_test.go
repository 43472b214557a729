package conformance

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

var togetherIDs = flag.Uint64("together", 0, "keep all clients drawing from one daemon, under faults, until they have this many `IDs`")

// maxAge is the default of the daemon and of the clients.
const maxAge = 10 * time.Millisecond

// host is one daemon, and the clients that draw from it at the same time.
type host struct {
	layout layout.Layout
	socket string
	issued harness.Ledger
	over   atomic.Bool

	stepping sync.RWMutex  // a command holds it for reading, since the clocks of several processes cannot step at one instant
	offset   time.Duration // of the host's wall clock
	furthest time.Duration // that offset has been: after a step back, the daemon's time stays ahead for a while
}

// TestTogether has all clients draw from one daemon, which is killed and whose clock steps, while those that can fork do so.
func TestTogether(t *testing.T) {
	daemon := harness.NewDaemon(t, harness.StartConsul(t, harness.ConsulOptions{}).NewFleet().Flags()...)
	daemon.Binary, daemon.Clock = harness.PlainBinary(t), harness.NewClock(t, 0)
	l, err := layout.Parse("thread")
	check(t, err)
	h := &host{layout: l, socket: daemon.Start().WaitReady().Socket}

	var running sync.WaitGroup
	defer running.Wait()
	defer h.over.Store(true)
	var rounds []chan struct{}
	for i, lang := range languages {
		done := make(chan struct{})
		rounds = append(rounds, done)
		running.Go(func() {
			defer close(done)
			t.Run(lang.name, func(t *testing.T) {
				lang.run(t, func(t *testing.T, lang language) { h.draw(t, lang, uint64(i), done) })
			})
		})
	}
	step := func(by time.Duration) func() {
		return func() {
			h.stepping.Lock()
			defer h.stepping.Unlock()
			h.offset += by
			h.furthest = max(h.furthest, h.offset)
			daemon.Clock.Set(h.offset)
			time.Sleep(maxAge) // so that no ID from before is still fresh
		}
	}
	kill := func() {
		harness.Eventually(t, "a lane to outlive the daemon", func() error {
			if h.issued.Count() > 0 && !t.Failed() && daemon.Metric("idgen_lanes") == 0 {
				return errors.New("none is granted")
			}
			return nil
		})
		daemon.Kill()
		time.Sleep(100 * time.Millisecond)
		daemon.Start().WaitReady()
	}
	// Each client gets through a whole round of its commands between two faults.
	awaitRounds := func() {
		for range 2 {
			for _, done := range rounds {
				<-done
			}
		}
	}
	faults := 0
	for awaitRounds(); faults == 0 || h.issued.Count() < *togetherIDs && !t.Failed(); {
		for _, fault := range []func(){kill, step(-200 * time.Millisecond), step(2 * time.Second), step(-5 * time.Millisecond), kill, step(50 * time.Millisecond)} {
			fault()
			awaitRounds()
			faults++
		}
		t.Logf("%d IDs under %d faults", h.issued.Count(), faults)
	}
	h.over.Store(true)
	running.Wait()
	check(t, h.issued.Check())
}

// bracket is when a command ran, by the machine's own clock.
type bracket struct{ start, end time.Time }

// draw runs rounds of commands on one client until the test is over, and offers word of each round's end.
func (h *host) draw(t *testing.T, lang language, seed uint64, done chan<- struct{}) {
	type command struct {
		text  string
		count int
	}
	repeat := func(count int) command { return command{fmt.Sprintf("repeat %d next", count), count} }
	commands := []command{repeat(1), repeat(1), repeat(1), repeat(1), repeat(9), repeat(20), repeat(100), repeat(300), {"take 3", 3}}
	if lang.forks {
		commands = append(commands, command{"fork repeat 20 next", 20})
	}
	if *togetherIDs > 0 {
		commands = append(commands, repeat(20_000))
	}
	c := &guest{host: h, driver: startDriver(t, lang, h.socket)}
	c.do("open %d %d", forever.Milliseconds(), maxAge.Milliseconds()).is()
	for random := rand.New(rand.NewPCG(seed, 0)); !h.over.Load(); {
		for _, i := range random.Perm(len(commands)) {
			time.Sleep(time.Duration(random.IntN(3)) * maxAge * 3 / 4)
			c.drawChecked(commands[i].text, commands[i].count)
		}
		select {
		case done <- struct{}{}:
		default:
		}
	}
	c.finish()
}

// guest is one client of a host.
type guest struct {
	*driver
	host   *host
	offset time.Duration // that the driver has been told
	last   uint64
	recent []bracket // the commands that may have fetched IDs which are still fresh
}

// drawChecked runs a command, whose IDs must rise, and carry a time from max-age before they were asked for until they came.
func (c *guest) drawChecked(command string, count int) {
	h := c.host
	h.stepping.RLock()
	defer h.stepping.RUnlock()
	if c.offset != h.offset {
		c.offset = h.offset
		c.do("clock %d", c.offset.Milliseconds()).is()
	}
	start := time.Now()
	a := c.do("%s", command)
	c.recent = append(c.recent, bracket{start, time.Now()})
	c.recent = slices.DeleteFunc(c.recent, func(b bracket) bool { return start.Sub(b.end) > maxAge })

	drawn := a.rising(count)
	earliest := c.recent[0].start.Add(c.offset - maxAge).Truncate(h.layout.Tick)
	latest := c.recent[len(c.recent)-1].end.Add(h.furthest)
	if first, last := timeOf(h.layout, drawn[0]), timeOf(h.layout, drawn[count-1]); first.Before(earliest) || last.After(latest) {
		a.fail("times from %v to %v, not from %v to %v", earliest.UTC(), latest.UTC(), first, last)
	}
	if drawn[0] <= c.last {
		a.fail("IDs above %d", c.last)
	}
	if !strings.HasPrefix(command, "fork") { // a child is a client of its own
		c.last = drawn[count-1]
	}
	runs := make([]protocol.Run, count)
	for i, id := range drawn {
		runs[i] = protocol.Run{First: id, Length: 1}
	}
	h.issued.Add(c.lang.name+"'s "+command, runs...)
}
