package service

import (
	"context"
	"fmt"
	"sync"
	"time"

	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/counter/keys"
)

const (
	mostOverlapWarnings = 10
	fewPools            = 50 // are listed anew for each create
	poolListLife        = 5 * time.Minute
)

// poolList is all pools as they were last listed, and those that this daemon has created since. Where there are many, creates
// share one listing for a while. A warning may then miss a pool that was made through another daemon a moment ago.
type poolList struct {
	mu       sync.Mutex
	pools    []counter.Named
	listedAt time.Time
}

// dropIfOld frees a list that no create would use any more. It does not wait for one that is under way.
func (l *poolList) dropIfOld() {
	if l.mu.TryLock() {
		defer l.mu.Unlock()
		if time.Since(l.listedAt) > poolListLife {
			l.pools = nil
		}
	}
}

// overlapWarnings names other pools that could issue the same key as a pool that was asked for. With created, that pool is new.
func (s *Service) overlapWarnings(ctx context.Context, name string, pool *keys.Record, created bool) (warnings []string) {
	list := &s.poolList
	list.mu.Lock()
	defer list.mu.Unlock()
	if len(list.pools) <= fewPools || time.Since(list.listedAt) > poolListLife {
		var err error
		list.pools, err = s.counters.List(ctx, keys.Kind)
		list.listedAt = time.Now()
		if err != nil {
			warnings, list.listedAt = []string{"could not compare it with all other pools: " + err.Error()}, time.Time{}
		}
	} else if created {
		list.pools = append(list.pools, counter.Named{Kind: keys.Kind, Name: name, Record: pool})
	}
	for _, other := range list.pools {
		if len(warnings) == mostOverlapWarnings {
			break
		}
		if other.Name != name && counter.Live(other.Record) && pool.CouldMeet(other.Record.(*keys.Record)) {
			warnings = append(warnings, fmt.Sprintf(
				"the pools %s and %s could issue the same key; if they share a URL space, give each its own prefix", name, other.Name))
		}
	}
	return warnings
}
