package httpapi

import (
	"sync"
	"sync/atomic"
)

// drain counts the keep-alive connections that a stop should see off.
type drain struct {
	begun atomic.Bool // changed only under mu
	done  chan struct{}

	mu      sync.Mutex
	awaited int
}

// await counts a connection, unless the drain has begun. If it returns true, closed must follow.
func (d *drain) await() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.begun.Load() {
		return false
	}
	d.awaited++
	return true
}

func (d *drain) closed() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.awaited--
	if d.awaited == 0 && d.begun.Load() {
		close(d.done)
	}
}

// Drain makes /readyz fail, and every answer from now on end its connection with "Connection: close". The channel is
// closed once the keep-alive connections that have used a route under /v1/ have ended. Probes and scrapers are not
// waited for, since they call seldom and lose nothing.
func (api *API) Drain() <-chan struct{} {
	d := &api.drain
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.begun.Swap(true) && d.awaited == 0 {
		close(d.done)
	}
	return d.done
}
