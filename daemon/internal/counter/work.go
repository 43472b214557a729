package counter

import (
	"slices"
	"sync/atomic"

	"example.com/idgen/protocol"
)

// work is a pass over more counters than one transaction holds.
type work struct {
	step  string
	total int
	done  atomic.Int64
}

// show makes Work report w until hide is called.
func (a *Allocator) show(w *work) (hide func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.working = append(a.working, w)
	return func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.working = slices.DeleteFunc(a.working, func(other *work) bool { return other == w })
	}
}

// Work says how far the latest long pass over the counters has come. It is nil if none is under way.
func (a *Allocator) Work() *protocol.Work {
	a.mu.RLock()
	defer a.mu.RUnlock()
	if len(a.working) == 0 {
		return nil
	}
	w := a.working[len(a.working)-1]
	return &protocol.Work{Step: w.step, Done: int(w.done.Load()), Total: w.total}
}
