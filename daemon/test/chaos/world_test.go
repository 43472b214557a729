package chaos

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// Leases are short, so that a fault of a few seconds makes a number change hands.
const (
	leaseTTL  = 2 * time.Second
	tolerance = 2 * time.Second
	silence   = 3 * time.Second // after which a store on that lease-ttl is no longer trusted

	longReservation = 5 * leaseTTL

	machines  = 3 // one fewer than the daemons that compete for them; the visitors have the next number
	shards    = 2 // two daemons both want all of them
	allShards = "0-1"
)

// host is a daemon with a clock and a link to the store of its own.
type host struct {
	*harness.Daemon
	name    string
	link    *harness.Proxy
	world   *world
	fleet   *fleet
	callers []*caller
}

type fleet struct {
	harness.Fleet
	store   store
	hosts   []*host
	daemons []*harness.Daemon // of its hosts and their copies
}

func newFleet(s store) *fleet { return &fleet{Fleet: s.newFleet(), store: s} }

// world is three fleets under load on one store: one that leases machine numbers, one that leases shards, and one with long reservations.
type world struct {
	t          *testing.T
	random     *rand.Rand
	began      time.Time
	trueClocks bool

	store   store
	fleets  []*fleet
	hosts   []*host // without the visitors
	traffic *traffic
	ledgers []*namedLedger
	needs   []need

	byMachine, byShard, byLane      *fleet
	machineIDs, laneIDs, keptValues *namedLedger
	visitors                        int // how many have come

	hostDeck   deck[*host]
	storeDeck  deck[*rand.Rand]
	faults     map[string]int
	fences     []int64 // of each fleet, as the last loss left them
	restoreOld func()  // takes the store back to before the last few rounds
	vouched    int
}

// need says how many of a group of callers must be served when no fault is active.
type need struct {
	callers []*caller
	least   int
}

var createCounters = [][]string{
	{"sequence", "create", "demand"}, {"sequence", "create", "fixed", "--block", "500"}, {"sequence", "create", "strict", "--block", "1"},
	{"sequence", "create", "kept", "--block", "1000"}, {"keys", "create", "links"},
}

func newWorld(t *testing.T, random *rand.Rand, trueClocks bool) *world {
	harness.PlainBinary(t)
	w := &world{
		t: t, random: random, trueClocks: trueClocks, began: time.Now(), store: startStore(t, random), faults: map[string]int{},
		hostDeck: deck[*host]{all: hostFaults},
	}
	w.storeDeck.all = w.store.faults()
	w.byMachine = w.addFleet("machine-host", machines+1, "--machines", fmt.Sprint("0-", machines-1), "--workers", "2")
	w.byShard = w.addFleet("shard-host", 2, "--layout", "instagram", "--shards", allShards)
	byMachine, byShard := w.byMachine.hosts, w.byShard.hosts
	for _, command := range createCounters {
		byMachine[0].insist(command...)
	}

	// The large requests take the IDs of nearly every tick, so two holders whose ticks overlap repeat some.
	// That is cheap, since a tick's IDs travel and are recorded as one run. The pauses keep the load to a part of one core.
	w.traffic = newTraffic(t)
	w.machineIDs = w.addLedger("IDs by machine")
	shardIDs := w.addLedger("IDs by shard")
	w.addCallers(byMachine, machines, w.machineIDs, 25*time.Millisecond, drawIDs(protocol.MaxCount))
	w.addCallers(byMachine, machines, w.machineIDs, 50*time.Millisecond, drawIDs(1))
	for shard := range uint32(shards) {
		w.addCallers(byShard, 1, shardIDs, 25*time.Millisecond, drawShardIDs(shard, protocol.MaxCount))
	}
	all := len(byMachine)
	w.addCallers(byMachine, all, w.addLedger("sequence, blocks by demand"), 100*time.Millisecond, drawSequence("demand", 1000))
	w.addCallers(byMachine, all, w.addLedger("sequence, blocks of 500"), 100*time.Millisecond, drawSequence("fixed", 100))
	w.addCallers(byMachine, all, w.addLedger("sequence, blocks of 1"), 250*time.Millisecond, drawSequence("strict", 3))
	w.addCallers(byMachine, all, w.addLedger("short keys"), 100*time.Millisecond, drawKeys("links", 100))
	w.keptValues = w.addLedger("sequence, from kept blocks")
	w.addLaneFleet()

	w.waitRecovered()
	w.began, w.fences = time.Now(), make([]int64, len(w.fleets))
	return w
}

// addFleet starts daemons, and founds their fleet.
func (w *world) addFleet(name string, count int, flags ...string) *fleet {
	f := newFleet(w.store)
	for i := range count {
		h := w.newHost(f, fmt.Sprint(name, "-", i), i, flags...)
		h.start()
		f.hosts, f.daemons = append(f.hosts, h), append(f.daemons, h.Daemon)
	}
	f.hosts[0].insist("init")
	w.fleets, w.hosts = append(w.fleets, f), append(w.hosts, f.hosts...)
	return f
}

// newHost prepares a daemon of a fleet. Its own flags override the common ones.
func (w *world) newHost(f *fleet, name string, turn int, flags ...string) *host {
	// Without spread, two holders of one number in one tick would issue the very same IDs.
	// With a long max-age, a caller that pauses misses no tick.
	common := []string{"--lease-ttl", leaseTTL.String(), "--clock-tolerance", tolerance.String(), "--spread=false", "--max-age", "60ms"}
	h := &host{name: name, link: f.store.newLink(turn), world: w, fleet: f}
	h.Daemon = harness.NewDaemon(w.t, f.Via(h.link.Addr).Flags(append(common, flags...)...)...)
	h.Binary, h.Unattended = harness.PlainBinary(w.t), true
	if !w.trueClocks {
		h.Clock = harness.NewClock(w.t, 0)
	}
	return h
}

// addLedger starts a ledger. The report adds up those that share a name.
func (w *world) addLedger(name string) *namedLedger {
	w.ledgers = append(w.ledgers, &namedLedger{name: name})
	return w.ledgers[len(w.ledgers)-1]
}

func (w *world) addCallers(hosts []*host, least int, ledger *namedLedger, pause time.Duration, next draw) {
	n := need{least: least}
	for _, h := range hosts {
		c := &caller{source: h.name, socket: h.Socket, ledger: ledger, pause: pause, draw: next}
		w.traffic.start(c)
		n.callers, h.callers = append(n.callers, c), append(h.callers, c)
	}
	w.needs = append(w.needs, n)
}

// callLike gives a host the same kinds of callers as a model has, until stop is called.
func (w *world) callLike(model, h *host) (stop func()) {
	var stops []func()
	for _, c := range model.callers {
		stops = append(stops, w.traffic.start(&caller{source: h.name, socket: h.Socket, ledger: c.ledger, pause: c.pause, draw: c.draw}))
	}
	return func() {
		for _, stop := range stops {
			stop()
		}
	}
}

// waitRecovered waits until every number and shard is being served, and every counter on every host.
func (w *world) waitRecovered() {
	w.t.Helper()
	w.waitUntil(w.servedSince)
}

// waitUntil waits until the store is healthy, and then until recovered, which is told since when it has been, returns nil.
func (w *world) waitUntil(recovered func(since time.Time) error) {
	w.t.Helper()
	const slow = 10 * time.Second
	began := time.Now()
	w.store.waitHealthy()
	since := time.Now()
	var lastFailure error
	harness.Eventually(w.t, "the fleets to recover", func() error {
		err := recovered(since)
		if err != nil && time.Since(since) < slow {
			lastFailure = err
		}
		return err
	})
	if took := time.Since(began); took > slow {
		w.note("the recovery took %v, of which the store's took %v; it was held up by %v",
			took.Round(time.Second), since.Sub(began).Round(time.Second), lastFailure)
	}
}

// servedSince returns nil if enough callers of each kind have been served after since.
func (w *world) servedSince(since time.Time) error {
	for _, n := range w.needs {
		var failures []error
		for _, c := range n.callers {
			if err := c.servedSince(since); err != nil {
				failures = append(failures, err)
			}
		}
		if len(n.callers)-len(failures) < n.least {
			return fmt.Errorf("%s: %v", n.callers[0].ledger.name, failures)
		}
	}
	return nil
}

// stored has the fields of the fleet record, the pulse and a lease that the run looks at.
type stored struct {
	Fence     int64
	LongFence int64 `json:"long_fence"`
	TimeMS    int64 `json:"time_ms"`
	Doubt     json.RawMessage
	Member    string
	Writes    uint64
}

func (f *fleet) read(key string) (record stored, err error) {
	value, err := f.store.read(f.Fleet, key)
	if err == nil && json.Unmarshal(value, &record) != nil {
		err = fmt.Errorf("the record %s is %q", key, value)
	}
	return record, err
}

// waitFor returns a fleet's record under key, once it is as wanted.
func (w *world) waitFor(what string, f *fleet, key string, wanted func(stored) bool) (record stored) {
	harness.Eventually(w.t, what, func() (err error) {
		if record, err = f.read(key); err == nil && !wanted(record) {
			err = fmt.Errorf("the record %s is %+v", key, record)
		}
		return err
	})
	return record
}

// readFences returns the fence of each fleet.
func (w *world) readFences() ([]int64, error) {
	var fences []int64
	for _, f := range w.fleets {
		record, err := f.read("fleet")
		if err != nil {
			return nil, err
		}
		fences = append(fences, record.Fence)
	}
	return fences, nil
}

func (w *world) currentFences() (fences []int64) {
	w.t.Helper()
	harness.Eventually(w.t, "the fleet records", func() (err error) {
		fences, err = w.readFences()
		return err
	})
	return fences
}

func (w *world) wantNoNewFence() {
	w.t.Helper()
	for i, fence := range w.currentFences() {
		if fence != w.fences[i] {
			w.t.Errorf("the fence of fleet %d moved from %d to %d, though the store did not go back", i, w.fences[i], fence)
		}
	}
}
