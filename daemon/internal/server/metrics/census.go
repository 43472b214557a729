package metrics

import (
	"context"
	"sync"
	"time"

	"example.com/idgen/daemon/internal/coord/lease"
)

const (
	censusLife  = 30 * time.Second // a count lists every machine record, so scrapes share one
	censusLimit = time.Second      // a scrape must not hang on the store that it is to report on
)

// census counts the fleet's numbers in use.
type census struct {
	mu      sync.Mutex
	takenAt time.Time
	count   int
	ok      bool
}

func (c *census) inUse(keeper *lease.Keeper) (int, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if keeper.Failure() != nil {
		return 0, false
	}
	if age := time.Since(c.takenAt); age < censusLife && c.ok && c.count > 0 || age < censusLimit {
		return c.count, c.ok
	}
	ctx, cancel := context.WithTimeout(context.Background(), censusLimit)
	defer cancel()
	survey, err := keeper.Survey(ctx)
	c.takenAt, c.count, c.ok = time.Now(), 0, err == nil
	for _, machine := range survey.Machines {
		if machine.State != "free" && keeper.Allowed().Has(machine.Number) {
			c.count++
		}
	}
	return c.count, c.ok
}
