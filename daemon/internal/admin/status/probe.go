package status

import (
	"context"
	"fmt"
	"sync"
	"time"

	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/store"
)

const (
	probeLimit = time.Second
	probeLife  = 100 * time.Millisecond // for how long callers share one answer
)

// A Probe looks whether the store answers now. A lease would show that only at its next renewal.
type Probe struct {
	mu      sync.Mutex
	endedAt time.Time
	err     error
}

// Look returns why the store did not answer just now, or nil.
func (p *Probe) Look(s store.Store) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.endedAt) > probeLife {
		p.err = Ping(s)
		p.endedAt = time.Now()
	}
	return p.err
}

// Ping is Look with an answer of its own. It gives up on a store that hangs long before other calls would.
func Ping(s store.Store) error {
	ctx, cancel := context.WithTimeout(context.Background(), probeLimit)
	defer cancel()
	_, err := s.Read(ctx, fleet.Key)
	if ctx.Err() != nil {
		return fmt.Errorf("there was no reply within %v", probeLimit)
	}
	return err
}
