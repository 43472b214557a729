package simulation

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/counter/keys"
	"example.com/idgen/daemon/internal/counter/sequence"
	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/protocol"
)

const maxCounters = 4

// tracked is a sequence or pool, and the ledger of what it has issued.
type tracked struct {
	kind     *counter.Kind
	name     string
	slot     int
	initial  func() counter.Record
	most     uint64 // that a caller asks for
	capacity uint64 // positions in all, or at the first length
	created  bool

	ranges  []valueRange
	texts   map[string]bool // a sample of the keys
	secrets map[int]string  // with which keys of each length were made
	highest uint64
	behind  bool // a rollback has changed its record

	confirmed bool          // whether any daemon has had a write of it confirmed
	record    counterRecord // as stored
	unused    counterRecord
	takings   []*taking
}

// A position is how far a counter has come. Sequences have the length 0.
type position struct {
	length int
	offset uint64 // from the start of that length
}

func (p position) before(other position) bool {
	return p.length < other.length || p.length == other.length && p.offset < other.offset
}

// counterRecord is what the checks read of a stored sequence or pool.
type counterRecord struct {
	Next      uint64 `json:"next,string"`
	Base      uint64 `json:"base,string"`
	Tail      uint64 `json:"tail,string"`
	Length    int    `json:"length"`
	MaxLength int    `json:"max_length"`
	TTLMS     int64  `json:"ttl_ms"`
	Blocked   bool   `json:"blocked"`
}

func (r counterRecord) position() position { return position{r.Length, r.Next - r.Base} }

func (r counterRecord) space() uint64 { return uint64(math.Pow10(r.Length)) }

// A valueRange is values of a sequence, or the inputs to a pool's permutation at one length.
type valueRange struct {
	length      int
	first, last uint64
	by          *process
	at          time.Duration
	offset      uint64 // the position of first, within its length
	from        *taking
}

// positionOf returns the position from which one of the range's values came.
func (r *valueRange) positionOf(value uint64, stride uint64) position {
	return position{r.length, r.offset + (value-r.first)/stride}
}

func (c *tracked) key() string { return c.kind.Folder + c.name }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (w *world) track(kind *counter.Kind, name string, most uint64, initial func() counter.Record) *tracked {
	c := &tracked{kind: kind, name: name, slot: len(w.counters), initial: initial, most: most, texts: map[string]bool{}, secrets: map[int]string{}}
	c.capacity, c.unused = initial().Policy().Capacity, decoded[counterRecord](record.Encode(initial()))
	w.counters = append(w.counters, c)
	return c
}

func (w *world) addSequence(name string, most uint64, settings protocol.SequenceSettings) *tracked {
	return w.track(sequence.Kind, name, most, func() counter.Record { return must(sequence.New(settings)) })
}

func (w *world) addPool(name string, most uint64, settings protocol.PoolSettings) *tracked {
	return w.track(keys.Kind, name, most, func() counter.Record { return w.newPool(settings) })
}

// newPool returns a pool that starts with the fewest keys allowed, a million. Its secret follows from the seed.
func (w *world) newPool(settings protocol.PoolSettings) *keys.Record {
	settings.Alphabet = "digits"
	r := must(keys.New(settings))
	for i := range r.Secret {
		r.Secret[i] = byte(w.rand.Uint32())
	}
	return r
}

// counterAt returns the counter that is stored under key, or nil.
func (w *world) counterAt(key string) *tracked {
	if i := slices.IndexFunc(w.counters, func(c *tracked) bool { return c.key() == key }); i >= 0 {
		return w.counters[i]
	}
	return nil
}

func (w *world) stored(c *tracked) counterRecord {
	return decoded[counterRecord](w.consul.table.Entries[c.key()].Value)
}

// counterCallers is the callers of one process.
type counterCallers struct {
	waiting []*draw
	last    [maxCounters]uint64
}

// A draw is one request for values.
type draw struct {
	counter *tracked
	count   uint64
	above   uint64 // the highest value that any caller had when it began
	earlier int    // how many ranges had been issued by then
	created bool   // whether the counter existed by then
	waiter  *counter.Waiter
	done    bool
	status  protocol.Status
	served  uint64 // how many values it was given
	first   uint64 // the first value that a sequence gave it
}

func (p *process) draw(c *tracked, count uint64) *draw {
	d := &draw{counter: c, count: count, above: c.highest, earlier: len(c.ranges), created: c.created}
	p.after(0, func() {
		if p.stopping {
			return
		}
		block, waiter, err := p.node.Counters.Take(c.kind, c.name, count)
		if d.waiter = waiter; waiter == nil {
			p.finish(d, block, err)
			return
		}
		p.waiting = append(p.waiting, d)
		p.after(maxWait, func() {
			if !d.done {
				block, err := waiter.Result()
				p.finish(d, block, err)
			}
		})
	})
	return d
}

func (p *process) collectWaiters() {
	p.waiting = slices.DeleteFunc(p.waiting, func(d *draw) bool {
		select {
		case <-d.waiter.Done():
			block, err := d.waiter.Result()
			p.finish(d, block, err)
		default:
		}
		return d.done
	})
}

// finish holds the answer to a draw against the promises.
func (p *process) finish(d *draw, block counter.Block, err error) {
	d.done, d.served = true, block.Count
	switch {
	case err != nil:
		p.checkDenial(d, err)
	case block.Count == 0 || block.Count > d.count:
		p.fail(failsClosed, "%s answered a request for %d of %s with %d", p.name, d.count, d.counter.name, block.Count)
	case d.counter.kind == sequence.Kind:
		p.checkSequence(d, block)
	default:
		p.checkKeys(d.counter, block)
	}
}

func (p *process) checkDenial(d *draw, err error) {
	c := d.counter
	p.logf(p.name, "%s: %v", c.name, err)
	refusal, due := errors.AsType[*protocol.Error](err)
	if due {
		d.status = refusal.Status
		p.reached[c.kind.Name+" refused with "+d.status.String()]++
	}
	if errors.Is(err, store.ErrDenied) {
		d.status, due = protocol.Store, true // as the server reports it
	}
	switch rolledBack := p.limits.rollbacks > 0; d.status {
	case protocol.Store:
		if max(p.host.calmSince(), p.distrustedAt) < p.now-2*maxWait {
			p.fail(available, "%s refused %s with the store in reach: %v", p.name, c.name, err)
		}
	case protocol.Blocked:
		due = rolledBack || p.operator.mayHaveBlocked || p.reached["doubt"]+p.reached["fence"] > 0 // A needless fence breaks a promise of its own.
	case protocol.Clock:
		due = p.clocksMayDisagree()
	case protocol.NotFound:
		due = rolledBack || !d.created
	case protocol.Exhausted:
		due = rolledBack || p.stored(c).Next >= c.capacity
	default:
		due = false
	}
	if !due {
		p.fail(failsClosed, "%s refused %s with the wrong error: %v", p.name, c.name, err)
	}
}

func (p *process) checkSequence(d *draw, block counter.Block) {
	c, r, run := d.counter, block.Record.(*sequence.Record), sequence.Run(block)
	p.logf(p.name, "%s: %d to %d", c.name, run.First, run.Last())
	issued := valueRange{0, run.First, run.Last(), p, p.now, block.First, c.takingOf(p, block)}
	for _, earlier := range c.enter(issued) {
		value := max(run.First, earlier.first)
		p.failCounter(explained(&issued, earlier, earlier.positionOf(value, r.Stride), issued.positionOf(value, r.Stride)), uniqueValues,
			"%s issued the duplicate %d of %s, which %s had issued at %.6fs", p.name, value, c.name, earlier.by.name, earlier.at.Seconds())
	}
	if run.First < r.Start || run.Last() > r.Max || (run.First-r.Start)%r.Stride != 0 {
		p.fail(failsClosed, "%s issued %v, which is not of the sequence %s", p.name, run, r.Settings())
	}
	if run.First <= p.last[c.slot] {
		own := slices.DeleteFunc(slices.Clone(c.ranges[:len(c.ranges)-1]), func(other valueRange) bool { return other.by != p })
		p.failCounter(stepBackExplained(&issued, own, r.Stride), ordered, "%s issued %d of %s after %d", p.name, run.First, c.name, p.last[c.slot])
	}
	if r.Block == 1 && run.First <= d.above {
		p.failCounter(stepBackExplained(&issued, c.ranges[:d.earlier], r.Stride), strictOrder,
			"%s issued %d of %s to a caller who came after %d was out", p.name, run.First, c.name, d.above)
	}
	d.first = run.First
	p.last[c.slot], c.highest = run.Last(), max(c.highest, run.Last())
}

// checkKeys works on the inputs to the permutation, which costs the same for any number of keys, and spells out only one.
func (p *process) checkKeys(c *tracked, block counter.Block) {
	r := block.Record.(*keys.Record)
	space := uint64(math.Pow10(r.Length))
	first := (block.First - r.Base) % space
	p.logf(p.name, "%s: %d keys of length %d from input %d", c.name, block.Count, r.Length, first)
	if r.Length > r.FirstLength {
		p.reached["pool grown"]++
	}
	secret := string(r.Secret[:])
	if c.secrets[r.Length] = cmp.Or(c.secrets[r.Length], secret); c.secrets[r.Length] != secret {
		p.fail(uniqueValues, "%s issued keys of %s with a new secret, which can collide with earlier ones of that length", p.name, c.name)
	}
	offset, from := block.First-r.Base, c.takingOf(p, block)
	repeats := p.enterKeys(c, r, valueRange{r.Length, first, min(first+block.Count, space) - 1, p, p.now, offset, from})
	if first+block.Count > space {
		p.enterKeys(c, r, valueRange{r.Length, 0, first + block.Count - space - 1, p, p.now, offset + space - first, from})
	}
	block.Count = 1
	text := string(keys.Append(nil, block))
	if len(text) != r.Length+1 || r.TTLMS == 0 && c.texts[text] && !repeats {
		p.fail(uniqueValues, "%s issued the duplicate or misshapen key %q of %s", p.name, text, c.name)
	}
	c.texts[text] = true
	ttl := time.Duration(r.TTLMS) * time.Millisecond
	if expiry := keys.Expiry(block); expiry.IsZero() != (ttl == 0) || ttl > 0 && p.host.wall().Add(ttl).Sub(expiry).Abs() > time.Millisecond {
		p.fail(keysRest, "%s says at %v that keys of %s expire at %v", p.name, p.host.wall(), c.name, expiry)
	}
}

// enterKeys checks a range of inputs against all earlier ones, and reports whether it overlaps any.
func (p *process) enterKeys(c *tracked, r *keys.Record, issued valueRange) bool {
	// This one promise leans on clocks: what they have differed by comes off the quarantine.
	rest := time.Duration(r.TTLMS+r.QuarantineMS)*time.Millisecond - p.skew()
	overlaps := c.enter(issued)
	for _, earlier := range overlaps {
		input := max(issued.first, earlier.first)
		excused := explained(&issued, earlier, earlier.positionOf(input, 1), issued.positionOf(input, 1))
		switch age := p.now - earlier.at; {
		case r.TTLMS == 0:
			p.failCounter(excused, uniqueValues,
				"%s issued duplicate keys of %s, which %s had issued at %.6fs", p.name, c.name, earlier.by.name, earlier.at.Seconds())
		case age < rest:
			p.failCounter(excused, keysRest, "%s issued keys of %s only %v after %s did, not %v", p.name, c.name, age, earlier.by.name, rest)
		default:
			p.reached["key back after its quarantine"]++
		}
	}
	return len(overlaps) > 0
}

// enter adds a range to the ledger, and returns the earlier ones that it overlaps.
func (c *tracked) enter(r valueRange) (overlaps []*valueRange) {
	for i := range c.ranges {
		if other := &c.ranges[i]; other.length == r.length && other.first <= r.last && r.first <= other.last {
			overlaps = append(overlaps, other)
		}
	}
	c.ranges = append(c.ranges, r)
	return overlaps
}

func (p *process) failCounter(excused bool, broken promise, format string, args ...any) {
	if excused {
		p.limits.noteRepeat(p, repeatedValue)
	} else {
		p.fail(broken, format, args...)
	}
}
