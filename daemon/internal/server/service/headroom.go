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

// urgency is how near a counter is to its end, or a family to its max-scopes, from 0 to 1.
func (h Headroom) urgency() float64 {
	if scopes := h.Record.Common().Scopes; scopes != nil {
		return max(h.UsedRatio, float64(scopes.Count)/float64(scopes.Max))
	}
	return h.UsedRatio
}

// fullness follows the counters that the daemon reads and writes, so that neither a scrape nor a warning has to go through all of them.
type fullness struct {
	mu      sync.Mutex
	fullest map[*counter.Kind]map[string]Headroom // by name
	warned  map[string]float64                    // the level of each counter that has reached one, by key; with a slash added, that of its scopes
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
	s.poolList.dropIfOld()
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
			delete(f.warned, c.Kind.Folder+c.Name+"/")
			continue
		}
		h := headroomOf(c)
		f.warn(s.config.Log, h)
		if c.Kind.Parent != nil {
			continue // A scope's name is no label for a metric.
		}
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
		return cmp.Or(cmp.Compare(b.urgency(), a.urgency()), strings.Compare(a.Name, b.Name))
	})
	kept := min(len(all), mostFullest)
	for _, h := range all[kept:] {
		delete(f.fullest[kind], h.Name)
	}
	return all[:kept]
}

// warn logs a counter that has reached a higher level than when it was last seen.
func (f *fullness) warn(log *zap.Logger, h Headroom) {
	key := h.Kind.Folder + h.Name
	if level, rose := f.reach(key, float64(h.Used), float64(h.Used)+float64(h.Free)); rose {
		log.Warn("a "+h.Kind.Name+" is running out", zap.String("name", h.Name), zap.Float64("percent_used", 100*level), zap.Uint64("free", h.Free))
	}
	if scopes := h.Record.Common().Scopes; scopes != nil {
		if _, rose := f.reach(key+"/", float64(scopes.Count), float64(scopes.Max)); rose {
			log.Warn("a family is nearing its max-scopes; raise that with `idgen sequence set --max-scopes`, or delete scopes",
				zap.String("name", h.Name), zap.Uint64("scopes", scopes.Count), zap.Uint64("max_scopes", scopes.Max))
		}
	}
}

// reach notes the level that used has reached of all, and reports whether that is higher than the last one under key.
func (f *fullness) reach(key string, used, all float64) (reached float64, rose bool) {
	for _, level := range fullnessLevels {
		if used >= level*all {
			reached = level
		}
	}
	rose = reached > f.warned[key]
	if f.warned[key] = reached; reached == 0 {
		delete(f.warned, key)
	}
	return reached, rose
}
