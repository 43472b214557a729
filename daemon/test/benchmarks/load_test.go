package benchmarks

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// warmUp is several times max-age, so that the IDs of ticks before a trial's
// start are gone, and prefetching has grown, by the time that counting begins.
const warmUp = 60 * time.Millisecond

// worker is one goroutine of load.
type worker struct {
	step  func() (items int, err error)
	pause time.Duration // before each step
}

// workerResult is what a worker did.
type workerResult struct {
	counted   int       // items of the steps that ended within the window
	all       int       // all items, including the warm-up and the step that overran the window
	latencies []float64 // of the counted steps, in seconds
	err       error
}

// load is what all workers did.
type load struct {
	results []workerResult
	window  time.Duration
}

// drive runs workers through the warm-up and then for window. It is the one loop behind every Go trial.
func drive(workers []worker, window time.Duration) (load, error) {
	l := load{make([]workerResult, len(workers)), window}
	for i := range workers {
		l.results[i].latencies = make([]float64, 0, 1<<17/len(workers))
	}
	var group sync.WaitGroup
	start := time.Now()
	for i, w := range workers {
		group.Go(func() { l.results[i] = w.run(l.results[i], start, warmUp+window) })
	}
	group.Wait()
	var err error
	for _, t := range l.results {
		err = cmp.Or(err, t.err)
	}
	return l, err
}

func (w worker) run(t workerResult, start time.Time, end time.Duration) workerResult {
	for now := time.Since(start); now < end && t.err == nil; {
		if w.pause > 0 {
			time.Sleep(w.pause)
			now = time.Since(start)
		}
		var items int
		items, t.err = w.step()
		began := now
		now = time.Since(start)
		if t.all += items; warmUp <= now && now < end {
			t.counted += items
			t.latencies = append(t.latencies, (now - began).Seconds())
		}
	}
	return t
}

func (l load) items() (counted, all float64) {
	for _, t := range l.results {
		counted, all = counted+float64(t.counted), all+float64(t.all)
	}
	return counted, all
}

func (l load) perSecond() float64 {
	counted, _ := l.items()
	return counted / l.window.Seconds()
}

// latency returns a quantile of the time that a step took.
func (l load) latency(q float64) float64 {
	var latencies []float64
	for _, t := range l.results {
		latencies = append(latencies, t.latencies...)
	}
	return quantile(latencies, q)
}

// leastShare returns what the worst-served worker got, as a fraction of the mean.
func (l load) leastShare() float64 {
	counted, _ := l.items()
	least := slices.MinFunc(l.results, func(a, b workerResult) int { return a.counted - b.counted })
	return float64(least.counted*len(l.results)) / counted
}

func TestDriveCountsOnlyTheWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// Like the daemon with its unused ticks, the first worker has a backlog that it delivers in its first step.
		bonus := 1_000_000
		greedy := worker{step: func() (int, error) {
			time.Sleep(time.Millisecond)
			items := 6 + bonus
			bonus = 0
			return items, nil
		}}
		modest := worker{pause: 3 * time.Millisecond, step: func() (int, error) {
			time.Sleep(2 * time.Millisecond)
			return 10, nil
		}}
		l, err := drive([]worker{greedy, modest}, time.Second)
		if err != nil || l.perSecond() != 8000 || l.leastShare() != 0.5 || l.latency(0.99) != 0.002 {
			t.Errorf("got %v a second, a least share of %v, a p99 of %v and the error %v", l.perSecond(), l.leastShare(), l.latency(0.99), err)
		}
	})
}

func TestDriveReportsAnError(t *testing.T) {
	refused := errors.New("refused")
	if _, err := drive([]worker{{step: func() (int, error) { return 0, refused }}}, time.Minute); !errors.Is(err, refused) {
		t.Errorf("got %v", err)
	}
}
