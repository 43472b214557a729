// Package load draws IDs on several connections at once and proves, in bounded memory, that none repeats.
package load

import (
	"context"
	"fmt"
	"sync"
	"time"
)

const (
	chunkSize   = 4096 // IDs that a connection draws between two reports to the checker
	queueLength = 16   // chunks that a connection may be ahead of the checker
)

// Draw appends some more IDs of one connection to dst.
type Draw func(ctx context.Context, dst []uint64) ([]uint64, error)

// span stands for the consecutive IDs from first to last, which spares the checker most of its work.
type span struct{ first, last uint64 }

// Run draws on every connection for a duration, and returns how many IDs it checked.
// It stops at the first error, repeated ID, or ID that does not rise on its connection.
func Run(ctx context.Context, connections []Draw, duration time.Duration) (uint64, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	deadline := time.Now().Add(duration)
	streams := make([]*stream, len(connections))
	var group sync.WaitGroup
	for i, draw := range connections {
		chunks := make(chan []span, queueLength)
		streams[i] = &stream{chunks: chunks}
		group.Go(func() {
			defer close(chunks)
			if err := produce(ctx, draw, deadline, chunks); err != nil {
				stop(fmt.Errorf("connection %d: %w", i+1, err))
			}
		})
	}
	count, err := merge(streams)
	if err != nil {
		stop(err)
	}
	group.Wait()
	return count, context.Cause(ctx)
}

func produce(ctx context.Context, draw Draw, deadline time.Time, chunks chan<- []span) error {
	var ids []uint64
	var last uint64
	for started := false; !started || time.Now().Before(deadline); {
		var err error
		if ids, err = draw(ctx, ids[:0]); err != nil {
			return err
		}
		var chunk []span
		for _, id := range ids {
			if started && id <= last {
				return fmt.Errorf("%d came after %d, but IDs must rise", id, last)
			}
			if len(chunk) > 0 && id == last+1 {
				chunk[len(chunk)-1].last = id
			} else {
				chunk = append(chunk, span{id, id})
			}
			started, last = true, id
		}
		select {
		case chunks <- chunk:
		case <-ctx.Done():
			return nil
		}
	}
	return nil
}

// OneByOne makes a Draw of a function that returns one ID a call.
func OneByOne(next func(context.Context) (uint64, error)) Draw {
	return func(ctx context.Context, dst []uint64) ([]uint64, error) {
		for range chunkSize {
			id, err := next(ctx)
			if err != nil {
				return dst, err
			}
			dst = append(dst, id)
		}
		return dst, nil
	}
}

// stream is the checker's view of one connection.
type stream struct {
	chunks <-chan []span
	spans  []span
}

// fill waits for the stream's next span, and reports whether there is one.
func (s *stream) fill() bool {
	for open := true; open && len(s.spans) == 0; {
		s.spans, open = <-s.chunks
	}
	return len(s.spans) > 0
}

// merge reads the rising streams in the order of their IDs, in which a repeat is an overlap of neighbours.
func merge(streams []*stream) (count uint64, err error) {
	var last uint64
	for {
		var lowest *stream
		for _, s := range streams {
			if s.fill() && (lowest == nil || s.spans[0].first < lowest.spans[0].first) {
				lowest = s
			}
		}
		if lowest == nil {
			return count, nil
		}
		next := lowest.spans[0]
		if count > 0 && next.first <= last {
			return count, fmt.Errorf("the ID %d was issued twice", next.first)
		}
		count, last = count+next.last-next.first+1, next.last
		lowest.spans = lowest.spans[1:]
	}
}
