package chaos

import (
	"errors"
	"slices"
	"strings"
	"time"
)

// victims is how many daemons are planned to be under a fault at any moment of a round.
const victims = 4

// An episode is one fault on one target, with its times counted from the start of the round.
type episode struct {
	fault, target string
	from, until   time.Duration
	begin         func() (end func())
}

// round starts with one fault on the store, and keeps several daemons under faults until it has lasted its length.
// Then it demands that the fleets recover by themselves, unless the faults have left one with no witness.
func (w *world) round(length time.Duration) {
	doubts, blocked := w.byMachine.doubts(), w.traffic.blocked.Load()
	w.play(w.planRound(length))
	w.waitUntil(func(since time.Time) error { return errors.Join(w.vouchIfDoubted(), w.servedSince(since)) })
	w.wantNoNewFence()
	if w.traffic.blocked.Load() > blocked && w.byMachine.doubts() == doubts {
		w.t.Error("counters were blocked, though no daemon had doubted the store")
	}
}

// vouchIfDoubted is the operator, who knows that a round loses no writes. It returns nil if no fleet was in doubt or silent.
func (w *world) vouchIfDoubted() error {
	for _, f := range w.fleets {
		pulse, err := f.read("pulse")
		switch {
		case err != nil:
			return err
		case pulse.Doubt != nil:
			if f.hosts[0].Try("recover", "--nothing-lost").Err() == nil {
				w.vouched++
			}
			return errors.New(f.hosts[0].name + "'s fleet was in doubt")
		case time.Since(time.UnixMilli(pulse.TimeMS)).Abs() > silence:
			return errors.New(f.hosts[0].name + "'s fleet is silent")
		}
	}
	return nil
}

// doubts returns how often a daemon of the fleet has found silence and no witness.
func (f *fleet) doubts() (count int) {
	for _, d := range f.daemons {
		count += strings.Count(d.Log(), "odd numbers are fenced")
	}
	return count
}

// planRound makes all of a round's choices beforehand, so that they depend on the seed and not on timing.
// Whenever the fault of one daemon ends, another begins on a daemon that has none.
func (w *world) planRound(length time.Duration) []episode {
	storeFault := w.storeDeck.deal(w.random)
	plan := []episode{{
		fault: storeFault.name, target: "the store", until: min(w.between(time.Second, 3*leaseTTL+time.Second), length),
		begin: func() func() { return storeFault.begin(w.random) },
	}}
	nextStart := make([]time.Duration, victims)
	busyUntil := map[*host]time.Duration{}
	for from := time.Duration(0); from < length-shortestFault; from = slices.Min(nextStart) {
		idle := slices.DeleteFunc(slices.Clone(w.hosts), func(h *host) bool { return busyUntil[h] > from })
		victim, fault := idle[w.random.IntN(len(idle))], w.hostDeck.deal(w.random)
		until := min(from+w.faultLength(), length)
		plan = append(plan, episode{fault.name, victim.name, from, until, func() func() { return fault.begin(victim) }})
		busyUntil[victim] = until
		nextStart[slices.Index(nextStart, from)] = until
	}
	return plan
}

// shortestFault is long enough for a renewal to fall due.
const shortestFault = leaseTTL / 5

// faultLength makes most faults brief, and one in four long enough for a reservation to run out.
func (w *world) faultLength() time.Duration {
	if w.random.IntN(4) == 0 {
		return w.between(leaseTTL, 3*leaseTTL)
	}
	return w.between(shortestFault, leaseTTL/2)
}

func (w *world) between(least, most time.Duration) time.Duration {
	return least + time.Duration(w.random.Int64N(int64(most-least)))
}

// A timeline is what is still to happen to one target.
type timeline struct {
	episodes []episode
	end      func()    // of the first episode, once that has begun
	due      time.Time // of the next step
}

// play begins and ends each episode at its time. A step that is slow, such as a restart, delays the later steps of
// its own target, so that no fault is shorter than was planned. The faults of the other targets go on meanwhile.
func (w *world) play(plan []episode) {
	var lines []*timeline
	for _, e := range plan {
		i := slices.IndexFunc(lines, func(line *timeline) bool { return line.episodes[0].target == e.target })
		if i < 0 {
			lines = append(lines, &timeline{episodes: []episode{e}, due: time.Now().Add(e.from)})
		} else {
			lines[i].episodes = append(lines[i].episodes, e)
		}
	}
	for len(lines) > 0 {
		next := slices.MinFunc(lines, func(a, b *timeline) int { return a.due.Compare(b.due) })
		time.Sleep(time.Until(next.due))
		w.advance(next)
		lines = slices.DeleteFunc(lines, func(line *timeline) bool { return len(line.episodes) == 0 })
	}
}

// advance takes a timeline's next step.
func (w *world) advance(line *timeline) {
	e := line.episodes[0]
	if line.end == nil {
		w.note("%s (%s) for %v", e.fault, e.target, (e.until - e.from).Round(100*time.Millisecond))
		line.end = e.begin()
		w.faults[e.fault]++
		line.due = time.Now().Add(e.until - e.from)
		return
	}
	line.end()
	line.end, line.episodes = nil, line.episodes[1:]
	if len(line.episodes) > 0 {
		line.due = line.due.Add(line.episodes[0].from - e.until)
	}
}
