package metrics

import (
	"context"
	"sync"
	"time"

	"example.com/idgen/daemon/internal/lease"
)

const (
	countLife  = 30 * time.Second // a count lists every machine record, so scrapes share one
	countLimit = time.Second      // a scrape must not hang on the store that it is to report on
)

// inUseCounter counts the fleet's numbers in use, and keeps the count for a while.
type inUseCounter struct {
	mu      sync.Mutex
	takenAt time.Time
	count   int
	ok      bool
}

func (c *inUseCounter) get(leases *lease.Manager) (int, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if leases.Failure() != nil {
		return 0, false
	}
	if age := time.Since(c.takenAt); age < countLife && c.ok && c.count > 0 || age < countLimit {
		return c.count, c.ok
	}
	ctx, cancel := context.WithTimeout(context.Background(), countLimit)
	defer cancel()
	survey, err := leases.Survey(ctx)
	c.takenAt, c.count, c.ok = time.Now(), 0, err == nil
	for _, machine := range survey.Machines {
		if machine.State != "free" && leases.Allowed().Has(machine.Number) {
			c.count++
		}
	}
	return c.count, c.ok
}
