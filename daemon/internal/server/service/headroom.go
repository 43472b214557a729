package service

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/counter/keys"
	"example.com/idgen/daemon/internal/counter/sequence"
)

// mostFullest bounds the counters of each kind that Fullest returns.
const mostFullest = 100

// fullnessLevels are the shares of a sequence, or of a pool's present length, at which the log warns.
var fullnessLevels = []float64{0.8, 0.95}

// Headroom is how much is left of one sequence or pool, as this daemon last saw it.
type Headroom struct {
	counter.Named
	UsedRatio float64 // over all lengths, for a pool
	Used      uint64  // at the present length, for a pool; so are the next two
	Recovered uint64
	Free      uint64
}

// fullness follows the counters that the daemon reads and writes, so that neither a scrape nor a warning has to go through all of them.
type fullness struct {
	mu      sync.Mutex
	fullest map[*counter.Kind]map[string]Headroom // by name
	warned  map[string]float64                    // the level of each counter that has reached one, by key
}

func headroomOf(c counter.Named) Headroom {
	c.Record.Tidy(time.Now())
	switch r := c.Record.(type) {
	case *sequence.Record:
		shown := r.Describe(c.Name, false)
		return Headroom{Named: c, UsedRatio: r.UsedRatio(), Used: shown.Used, Free: shown.Free}
	case *keys.Record:
		shown := r.Describe(c.Name, false)
		return Headroom{Named: c, UsedRatio: r.UsedRatio(), Used: shown.Used, Recovered: shown.Recovered, Free: shown.Free}
	}
	return Headroom{Named: c}
}

// ReviewFullness looks at the counters that the daemon has seen since the last review, and warns of those that are running out.
func (s *Service) ReviewFullness() {
	f := &s.fullness
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.fullest == nil {
		f.fullest, f.warned = map[*counter.Kind]map[string]Headroom{}, map[string]float64{}
	}
	for c := range s.counters.TakeSeen() {
		if !counter.Live(c.Record) {
			delete(f.fullest[c.Kind], c.Name)
			delete(f.warned, c.Kind.Folder+c.Name)
			continue
		}
		h := headroomOf(c)
		f.warn(s.config.Log, h)
		if f.fullest[c.Kind] == nil {
			f.fullest[c.Kind] = map[string]Headroom{}
		}
		f.fullest[c.Kind][c.Name] = h
		if len(f.fullest[c.Kind]) > 2*mostFullest {
			f.trim(c.Kind)
		}
	}
}

// Fullest returns the fullest counters of a kind among those that this daemon remembers, without calling the store.
func (s *Service) Fullest(kind *counter.Kind) []Headroom {
	s.ReviewFullness()
	f := &s.fullness
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.trim(kind)
}

// trim drops all but the fullest counters of a kind, and returns those. One that was dropped is weighed again when it is next seen.
func (f *fullness) trim(kind *counter.Kind) []Headroom {
	var all []Headroom
	for _, h := range f.fullest[kind] {
		all = append(all, headroomOf(h.Named)) // Keys come back as time passes.
	}
	slices.SortFunc(all, func(a, b Headroom) int {
		return cmp.Or(cmp.Compare(b.UsedRatio, a.UsedRatio), strings.Compare(a.Name, b.Name))
	})
	kept := min(len(all), mostFullest)
	for _, h := range all[kept:] {
		delete(f.fullest[kind], h.Name)
	}
	return all[:kept]
}

// warn logs a counter that has reached a higher level than when it was last seen.
func (f *fullness) warn(log *zap.Logger, h Headroom) {
	key, reached := h.Kind.Folder+h.Name, 0.0
	for _, level := range fullnessLevels {
		if float64(h.Used) >= level*(float64(h.Used)+float64(h.Free)) {
			reached = level
		}
	}
	if reached > f.warned[key] {
		log.Warn("a "+h.Kind.Name+" is running out", zap.String("name", h.Name), zap.Float64("percent_used", 100*reached), zap.Uint64("free", h.Free))
	}
	if reached == 0 {
		delete(f.warned, key)
	} else {
		f.warned[key] = reached
	}
}
