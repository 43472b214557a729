// Command draw is the application in the packaging tests. It calls the Go client in a loop
// until SIGTERM, prints its counts five times a second, and exits 0 only if it drew IDs with
// no failed call, no duplicate and no ID out of order.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	idgen "example.com/idgen/clients/go"
)

const (
	callers     = 4
	pause       = time.Millisecond // between calls: leaves the processor to the daemon and bounds the memory
	reportEvery = 200 * time.Millisecond
)

type counts struct {
	mu                             sync.Mutex
	seen                           map[int64]bool
	failed, duplicates, disordered int
	slowest                        time.Duration
}

func (t *counts) record(id, previous int64, took time.Duration, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.slowest = max(t.slowest, took)
	switch {
	case err != nil:
		t.failed++
		fmt.Fprintln(os.Stderr, "draw:", err)
		return
	case t.seen[id]:
		t.duplicates++
	case id <= previous:
		t.disordered++
	}
	t.seen[id] = true
}

// report prints the counts and says whether it is flawless.
func (t *counts) report() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	fmt.Printf("drawn=%d failed=%d duplicates=%d disordered=%d slowest=%s\n",
		len(t.seen), t.failed, t.duplicates, t.disordered, t.slowest.Round(time.Millisecond))
	return len(t.seen) > 0 && t.failed+t.duplicates+t.disordered == 0
}

// call draws on a connection of its own until running ends. A call in flight is left to finish.
func call(running context.Context, timeout time.Duration, t *counts) {
	client := idgen.Client{Timeout: timeout}
	defer client.Close()
	var previous int64
	for running.Err() == nil {
		start := time.Now()
		id, err := client.Next(context.Background())
		t.record(id, previous, time.Since(start), err)
		previous = max(previous, id)
		time.Sleep(pause)
	}
}

func main() {
	timeout := flag.Duration("timeout", 0, "deadline of each call; 0 is the client's default")
	limit := flag.Duration("for", 10*time.Minute, "stop after this long even without a signal")
	flag.Parse()

	running, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	time.AfterFunc(*limit, stop)

	t := &counts{seen: map[int64]bool{}}
	var calls sync.WaitGroup
	for range callers {
		calls.Go(func() { call(running, *timeout, t) })
	}
	for running.Err() == nil {
		time.Sleep(reportEvery)
		t.report()
	}
	calls.Wait()
	if !t.report() {
		os.Exit(1)
	}
}
