package simulation

import (
	"container/heap"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"time"

	"example.com/idgen/protocol/layout"
)

// origin is the true time at which every world begins.
var origin = time.Date(2027, time.March, 1, 0, 0, 0, 0, time.UTC)

// A promise names what a violation broke.
type promise string

const (
	uniqueIDs      promise = "unique-ids"
	disjointSpans  promise = "disjoint-spans"
	uniqueValues   promise = "unique-values"
	keysRest       promise = "keys-rest"
	neverUsedUp    promise = "never-used-up"
	ordered        promise = "ordered"
	strictOrder    promise = "strict-order"
	fresh          promise = "fresh"
	available      promise = "available"
	failsClosed    promise = "fails-closed"
	positive       promise = "positive"
	vouched        promise = "vouched"
	noFalseFence   promise = "no-false-fence"
	leasesCounted  promise = "leases-counted"
	longOnlyIfSafe promise = "long-only-if-safe"
	servesAgain    promise = "serves-again"
	noPanic        promise = "no-panic"
)

type violation struct {
	promise promise
	at      time.Duration
	detail  string
}

func (v *violation) Error() string {
	return fmt.Sprintf("broke %q at %.6fs: %s", v.promise, v.at.Seconds(), v.detail)
}

// settings are what all hosts of a world share.
type settings struct {
	layout    layout.Layout
	numbers   uint64 // the machines or shards in use
	ttl       time.Duration
	long      time.Duration // the reservation; no more than ttl for none
	tolerance time.Duration
	maxAge    time.Duration
	workers   int
	daring    bool // whether faults may go where the manual promises nothing
}

// A world is a fleet, its store and its callers, on one thread in virtual time.
type world struct {
	settings
	rand    *rand.Rand
	now     time.Duration // true time since the origin
	events  agenda
	serial  uint64
	running *task

	consul   *consul
	hosts    []*host
	issued   map[uint64][]issue  // by ID without its counter
	tenures  map[uint64][]tenure // by number
	latestID uint64
	counters []*tracked
	tenants  *tenants // if set, it follows all counters in place of the above
	operator operator
	limits   limits

	slowest, fastest time.Duration // the extremes of all wall clocks' errors so far
	mostOffset       time.Duration // no fault sets a clock further from the true time

	reached map[string]int // how often each fault and rare state came about
	only    promise        // if set, other promises go unchecked
	broken  *violation
	trace   io.Writer
}

func newWorld(seed uint64, s settings) *world {
	w := &world{
		settings: s, rand: rand.New(rand.NewPCG(seed, 1)),
		mostOffset: math.MaxInt64, issued: map[uint64][]issue{}, tenures: map[uint64][]tenure{}, reached: map[string]int{},
	}
	w.consul = newConsul(w)
	w.limits = limits{world: w, granted: map[uint64]grant{}, forgotten: map[uint64]grant{}, excusedBelow: map[uint64]int64{}}
	return w
}

type event struct {
	at     time.Duration
	serial uint64 // breaks ties
	do     func()
}

type agenda []*event

func (a agenda) Len() int      { return len(a) }
func (a agenda) Swap(i, j int) { a[i], a[j] = a[j], a[i] }
func (a agenda) Less(i, j int) bool {
	return a[i].at < a[j].at || a[i].at == a[j].at && a[i].serial < a[j].serial
}
func (a *agenda) Push(e any) { *a = append(*a, e.(*event)) }
func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}

func (w *world) after(d time.Duration, do func()) {
	w.serial++
	heap.Push(&w.events, &event{w.now + max(d, 0), w.serial, do})
}

// run lets d pass, or stops at the first violation.
func (w *world) run(d time.Duration) {
	defer func() { w.survive(recover()) }()
	end := w.now + d
	for w.broken == nil && len(w.events) > 0 && w.events[0].at <= end {
		next := heap.Pop(&w.events).(*event)
		w.now = next.at
		next.do()
	}
	if w.now = end; w.broken != nil {
		w.trace = nil // the violation is its last line
	}
}

// survive turns a panic into a violation, so that it too comes with its seed.
func (w *world) survive(panicked any) {
	if panicked != nil && panicked != (killed{}) {
		w.only = ""
		w.fail(noPanic, "%v\n%s", panicked, debug.Stack())
	}
}

// close ends all coroutines.
func (w *world) close() {
	w.trace = nil
	for _, h := range w.hosts {
		for _, p := range h.processes {
			p.dead = true
			p.unwind()
		}
	}
}

func (w *world) fail(p promise, format string, args ...any) {
	if w.broken == nil && (w.only == "" || w.only == p) {
		w.broken = &violation{p, w.now, fmt.Sprintf(format, args...)}
		w.logf("FAIL", "%s", w.broken.detail)
	}
}

func (w *world) logf(who, format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%11.6f %-7s %s\n", w.now.Seconds(), who, fmt.Sprintf(format, args...))
	}
}

// note counts and traces a fault or a rare state.
func (w *world) note(who, what string) {
	w.reached[what]++
	w.logf(who, "* %s", what)
}

// skew returns the most by which two clocks can have differed so far.
func (w *world) skew() time.Duration { return w.fastest - w.slowest }

// clocksMayDisagree reports whether one host can find the time of another's beat to be far from its own.
// For a while it seems so too when further restores each bring a later beat than the one before.
func (w *world) clocksMayDisagree() bool {
	silence := w.consul.silence()
	return w.skew() > w.tolerance || w.limits.rollbacks > 1 && w.now < max(w.limits.wentBackAt, w.consul.revivedAt)+3*silence
}

func (w *world) chance(p float64) bool { return w.rand.Float64() < p }

func (w *world) between(least, most time.Duration) time.Duration {
	return least + time.Duration(w.rand.Int64N(int64(most-least)+1))
}

// upTo returns a duration that is often tiny and often near most, since bugs live at both scales.
func (w *world) upTo(most time.Duration) time.Duration {
	return w.between(0, most>>oneOf(w.rand, 0, 0, 0, 2, 5, 10))
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }
