// Package keys is the counter whose values are short keys: positions under a secret permutation.
package keys

import (
	"fmt"
	"math"
	"time"

	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/counter/ff1"
	"example.com/idgen/protocol"
)

// Kind describes pools to an allocator.
var Kind = &counter.Kind{Name: "pool", Command: "keys", Folder: "pools/", MostHeld: 5000, New: func() counter.Record { return &Record{} }}

// Record is a stored pool. Its position n is the key Prefix + FF1(Secret, no tweak, (n - Base) mod space),
// in Length characters. That mapping is part of the stored format.
type Record struct {
	counter.Progress
	FirstLength  int    `json:"first_length"`
	MaxLength    int    `json:"max_length"`
	Alphabet     string `json:"alphabet"`
	Prefix       string `json:"prefix"`
	TTLMS        int64  `json:"ttl_ms"`
	QuarantineMS int64  `json:"quarantine_ms"`
	HoldMS       int64  `json:"hold_ms"` // the longest that a daemon may use a block
	Secret       []byte `json:"secret"`

	Filter  *Filter `json:"filter,omitempty"`
	Retired []Shape `json:"retired,omitempty"` // the keys of deleted pools of this name

	Length int    `json:"length"`
	Base   uint64 `json:"base,string"` // the position at which Length began
	Tail   uint64 `json:"tail,string"` // the keys of positions below it may be issued again
	Marks  []Mark `json:"marks,omitempty"`

	characters string      // set by Validate
	cipher     *ff1.Cipher // set by Prepare
	matcher    *matcher    // set by Prepare, if there is a filter
}

// space returns how many keys have a length.
func (r *Record) space(length int) uint64 {
	space := uint64(1)
	for range length {
		space *= uint64(len(r.characters))
	}
	return space
}

// free returns how many keys of the present length can be taken. A recovery may have taken more than there are.
func (r *Record) free() uint64 {
	if !r.isOpen(r.Length) {
		return 0
	}
	return r.space(r.Length) - min(r.Next-r.Tail, r.space(r.Length))
}

// Policy implements counter.Record. Its blocks shrink towards the pool's end, and never hold much of one length.
func (r *Record) Policy() counter.Policy {
	policy := counter.Policy{
		Least: 1000, Most: min(r.Left()/64, r.space(r.Length)/16, math.MaxUint32), Hold: time.Duration(r.HoldMS) * time.Millisecond,
		Capacity: r.space(r.FirstLength), Reuses: r.TTLMS > 0,
	}
	if policy.Hold > 0 {
		policy.Least = 16 // what is left of a block at the end of its hold is lost for a whole lap
		policy.Most = min(policy.Most, r.free()/16)
	}
	return policy
}

// Reserve implements counter.Record. A pool whose keys come back grows only for a caller who is waiting.
func (r *Record) Reserve(want uint64, urgent bool, now time.Time) (uint64, error) {
	r.Tidy(now)
	if r.free() == 0 && (!urgent && r.TTLMS > 0 || !r.grow()) {
		remedy := "raise that with `idgen keys set`, or create another with longer keys or another prefix"
		if len(r.Marks) > 0 {
			remedy = "wait for keys to come back, from " + r.returnTime(r.Marks[0]).UTC().Format(time.RFC3339) + " on, or " + remedy
		}
		return 0, counter.ExhaustedError(fmt.Sprintf("has no free key left at its max-length, %d; %s", r.MaxLength, remedy))
	}
	if err := r.Prepare(); err != nil {
		return 0, err
	}
	count := min(want, r.free())
	r.Next += count
	r.mark(now)
	return count, nil
}

// Prepare implements counter.Record.
func (r *Record) Prepare() (err error) {
	if r.Filter != nil {
		r.matcher = newMatcher(r.Filter, r.Prefix)
	}
	r.cipher, err = ff1.New(r.Secret, nil, len(r.characters), r.Length)
	return err
}

func (r *Record) grow() bool {
	length, ok := r.openFrom(r.Length + 1)
	if !ok {
		return false
	}
	r.Length, r.Base, r.Tail, r.Marks = length, r.Next, r.Next, nil
	return true
}

// Show implements counter.Record.
func (r *Record) Show(position uint64) uint64 { return position }

// Append appends the keys of a block of a pool, each followed by a newline. The pool's filter may leave out some, or all.
func Append(dst []byte, block counter.Block) []byte {
	r := block.Record.(*Record)
	space := r.space(r.Length)
	first := (block.First - r.Base) % space
	beforeLap := min(block.Count, space-first)
	start := len(dst)
	dst = r.cipher.AppendKeys(dst, first, int(beforeLap), r.Prefix, r.characters)
	dst = r.cipher.AppendKeys(dst, 0, int(block.Count-beforeLap), r.Prefix, r.characters)
	if r.matcher == nil {
		return dst
	}
	return dst[:start+len(r.matcher.keep(dst[start:], len(r.Prefix)+r.Length+1))]
}

// Expiry returns when the keys of a block expire, or the zero time if they never do.
func Expiry(block counter.Block) time.Time {
	r := block.Record.(*Record)
	if r.TTLMS == 0 {
		return time.Time{}
	}
	return time.UnixMilli(block.Time.UnixMilli() + r.TTLMS).UTC()
}

// Describe returns the pool as users see it.
func (r *Record) Describe(name string, blocked bool) protocol.Pool {
	pool := protocol.Pool{
		Name: name, FirstLength: r.FirstLength, Length: r.Length, MaxLength: r.MaxLength,
		Alphabet: r.Alphabet, Characters: r.characters, Prefix: r.Prefix, TTLMS: r.TTLMS, QuarantineMS: r.QuarantineMS,
		Used: r.space(r.Length) - r.free(), Recovered: r.Tail - r.Base, Free: r.free(), Blocked: blocked || r.AwaitsRecovery(),
	}
	if r.Filter != nil {
		pool.Filter, pool.AddedWords = true, len(r.Filter.Added)
	}
	return pool
}

// UsedRatio returns how much of the pool is out of reach, over all its lengths, from 0 to 1.
func (r *Record) UsedRatio() float64 {
	all, free := 0.0, float64(r.free())
	for length := r.FirstLength; length <= r.MaxLength; length++ {
		if all += float64(r.space(length)); length > r.Length && r.isOpen(length) {
			free += float64(r.space(length))
		}
	}
	return 1 - free/all
}
