package harness

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync"

	"example.com/idgen/protocol"
)

// Ledger records the values of one kind and finds any that was issued twice.
// It keeps runs, not values, so a run of any length costs 24 bytes.
// The zero value is ready, and safe for concurrent use.
type Ledger struct {
	mutex    sync.Mutex
	runs     []entry
	sources  []string
	indexOf  map[string]int
	keys     map[string]int // to the source's index
	repeated error          // the first key that came twice
	count    uint64
}

type entry struct {
	protocol.Run
	source int
}

// Add records runs. The source, such as a daemon's name, is for the report of a duplicate.
func (l *Ledger) Add(source string, runs ...protocol.Run) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	index := l.sourceIndex(source)
	for _, run := range runs {
		l.count += uint64(run.Length)
		if run.Length == 1 {
			run.Step = 1 // any step may come with a single value, even 0
		}
		if last := len(l.runs) - 1; last >= 0 && l.runs[last].source == index && continues(l.runs[last].Run, run) {
			l.runs[last].Length += run.Length
		} else {
			l.runs = append(l.runs, entry{run, index})
		}
	}
}

func continues(a, b protocol.Run) bool {
	return a.Step == b.Step && b.First > a.Last() && b.First-a.Last() == uint64(a.Step) && a.Length <= math.MaxUint32-b.Length
}

// AddKeys records values that are text. Each costs some 50 bytes.
func (l *Ledger) AddKeys(source string, keys ...string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	index := l.sourceIndex(source)
	for _, key := range keys {
		if earlier, seen := l.keys[key]; seen && l.repeated == nil {
			l.repeated = l.duplicate(key, earlier, index)
		}
		l.keys[key] = index
	}
	l.count += uint64(len(keys))
}

func (l *Ledger) sourceIndex(source string) int {
	if l.indexOf == nil {
		l.indexOf, l.keys = map[string]int{}, map[string]int{}
	}
	index, known := l.indexOf[source]
	if !known {
		index = len(l.sources)
		l.indexOf[source], l.sources = index, append(l.sources, source)
	}
	return index
}

// Count returns how many values were recorded.
func (l *Ledger) Count() uint64 {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.count
}

// Check returns an error that names a duplicate, if there is one.
func (l *Ledger) Check() error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	slices.SortFunc(l.runs, func(a, b entry) int { return cmp.Compare(a.First, b.First) })
	// Runs with a step above 1 interleave, so several may reach past the start of the next.
	var open []entry
	for _, next := range l.runs {
		open = slices.DeleteFunc(open, func(e entry) bool { return e.Last() < next.First })
		for _, earlier := range open {
			if value, found := commonValue(earlier.Run, next.Run); found {
				return l.duplicate(value, earlier.source, next.source)
			}
		}
		open = append(open, next)
	}
	return l.repeated
}

// commonValue looks for a value of b in a, which starts no later.
func commonValue(a, b protocol.Run) (value uint64, found bool) {
	for i := uint32(0); i < b.Length && b.At(i) <= a.Last(); i++ {
		if (b.At(i)-a.First)%uint64(a.Step) == 0 {
			return b.At(i), true
		}
		if a.Step == b.Step {
			break // every further value misses by as much
		}
	}
	return 0, false
}

func (l *Ledger) duplicate(value any, first, second int) error {
	return fmt.Errorf("%v was issued twice: by %s and by %s", value, l.sources[first], l.sources[second])
}
