package keys

import (
	"errors"
	"time"
)

// marksPerLife is into how many parts the time from taking a key to its return is cut.
// A mark's time is rounded up to such a part, which bounds the list and makes a key at most 1/128 late.
const marksPerLife = 128

// A Mark says that the positions below Next were taken no later than TimeMS.
type Mark struct {
	TimeMS int64  `json:"time_ms"`
	Next   uint64 `json:"next,string"`
}

// lifeMS is how long after its block was taken a key may be live or in quarantine.
func (r *Record) lifeMS() int64 {
	//safeguard:quarantine
	return r.HoldMS + r.TTLMS + r.QuarantineMS
}

func (r *Record) returnTime(mark Mark) time.Time { return time.UnixMilli(mark.TimeMS + r.lifeMS()) }

// mark notes that all positions up to Next have been taken by now.
func (r *Record) mark(now time.Time) {
	if r.TTLMS == 0 {
		return
	}
	part := r.lifeMS()/marksPerLife + 1
	mark := Mark{TimeMS: (now.UnixMilli()/part + 1) * part, Next: r.Next}
	last := len(r.Marks) - 1
	if last >= 0 && (r.Marks[last].TimeMS >= mark.TimeMS || last > 2*marksPerLife) {
		r.Marks[last] = Mark{TimeMS: max(r.Marks[last].TimeMS, mark.TimeMS), Next: r.Next}
	} else {
		r.Marks = append(r.Marks, mark)
	}
}

// Tidy implements counter.Record. It moves the tail past the keys that have expired and sat out the quarantine.
// The tail of a pool that awaits recovery stays, because Skip works out from it how soon the pool can have grown.
func (r *Record) Tidy(now time.Time) bool { return !r.AwaitsRecovery() && r.dropReturned(now) }

func (r *Record) dropReturned(now time.Time) (moved bool) {
	for len(r.Marks) > 0 && now.After(r.returnTime(r.Marks[0])) {
		r.Tail, r.Marks, moved = r.Marks[0].Next, r.Marks[1:], true
	}
	return moved
}

func (r *Record) validateMarks() error {
	previous := Mark{Next: r.Tail}
	for _, mark := range r.Marks {
		if r.TTLMS == 0 || mark.TimeMS < previous.TimeMS || mark.TimeMS > 1<<53 || mark.Next < previous.Next || mark.Next > r.Next {
			return errors.New("its marks are out of order")
		}
		previous = mark
	}
	if r.TTLMS == 0 && r.Tail != r.Base {
		return errors.New("its tail has moved, though its keys never expire")
	}
	return nil
}
