package benchmarks

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
)

// usage is what a daemon has used since it started.
type usage struct {
	at            time.Time
	cpu           time.Duration
	written, read float64
}

func (b *benchmark) usageOf(s *server) usage {
	u := usage{at: time.Now(), cpu: b.cpuTime(s)}
	io := fmt.Sprint(s.pid, "/io")
	_, err := fmt.Sscan(b.procField(io, "wchar")+" "+b.procField(io, "rchar"), &u.written, &u.read)
	b.must(err)
	return u
}

// costSince divides what a daemon has used since before among a number of items.
func (b *benchmark) costSince(s *server, before usage, items float64) figures {
	now := b.usageOf(s)
	elapsed, used := now.at.Sub(before.at).Seconds(), (now.cpu - before.cpu).Seconds()
	return figures{
		delay: elapsed, cpu: used / elapsed, cpuPerItem: used / items,
		bytesWritten: (now.written - before.written) / items, bytesRead: (now.read - before.read) / items,
	}
}

// scaleTrials run once. All but that of scopes take their figures from one study.
func (b *benchmark) scaleTrials() []trial {
	study := lazily(b.studyScale)
	trials := []trial{{name: "scopes", run: b.allScopes, last: true}}
	for _, store := range []string{onConsul, onEmbedded} {
		for _, work := range []string{"block", "create", "idle", "export", "import", "recover"} {
			for _, name := range []string{scaleTrial(work, store, false), scaleTrial(work, store, true)} {
				trials = append(trials, trial{name: name, run: func(*server) figures { return study()[name] }, last: true})
			}
		}
	}
	return trials
}

// A subject is one daemon of the study.
type subject struct {
	*server
	store string
	many  bool
	pairs int // of a sequence and a pool
}

// studyScale takes a daemon with few counters and one with many through the same work on each store, and then watches all four idle.
func (b *benchmark) studyScale() map[string]figures {
	found := map[string]figures{}
	var subjects []subject
	for _, store := range []string{onConsul, onEmbedded} {
		for _, counters := range []int{manyCounters, fewCounters} {
			var flags []string
			if store == onConsul {
				flags = b.consul().NewFleet().Flags()
			}
			s := subject{b.startDaemon(append(flags, "--max-wait", "1m")...), store, counters == manyCounters, b.scaled(counters) / 2}
			defer s.daemon.Kill()
			b.transfer(s, found)
			subjects = append(subjects, s)
		}
	}
	time.Sleep(b.renewal()) // The checks that follow a recovery must be over by the time that the rest is measured.

	var before []usage
	for _, s := range subjects {
		b.useBesideOthers(s, found)
		before = append(before, b.usageOf(s.server))
	}
	time.Sleep(2 * b.renewal())
	for i, s := range subjects {
		found[scaleTrial("idle", s.store, s.many)] = b.costSince(s.server, before[i], time.Since(before[i].at).Seconds())
	}
	return found
}

// enterCost runs do, and enters what each of its items has cost.
func (b *benchmark) enterCost(into map[string]figures, s subject, work string, items int, do func()) {
	before := b.usageOf(s.server)
	do()
	into[scaleTrial(work, s.store, s.many)] = b.costSince(s.server, before, float64(items))
}

// createPair creates a pool, and a sequence of which each value takes a block.
func (s subject) createPair(name string) {
	s.daemon.HTTP().JSON(http.MethodPut, "/v1/sequences/"+name, `{"block":"1"}`, nil)
	s.daemon.HTTP().JSON(http.MethodPut, "/v1/keys/"+name, fmt.Sprintf(`{"prefix":"%s_"}`, name), nil)
}

// review scrapes the daemon, which makes it weigh the counters that it has lately used. It would otherwise do so
// some seconds later, and that would be counted as a part of whatever is measured then.
func (s subject) review() { s.daemon.Metric("go_memstats_mallocs_total") }

// transfer gives a daemon its counters. Since it has written them all, it remembers them all from then on.
func (b *benchmark) transfer(s subject, into map[string]figures) {
	s.createPair("c0")
	file := b.multiplied(s.server, s.pairs)
	b.enterCost(into, s, "import", 2*s.pairs, func() { s.daemon.Import(file) })
	b.enterCost(into, s, "recover", 2*s.pairs, func() { s.daemon.Run("recover", "--margin", "1000") })
	b.enterCost(into, s, "export", 2*s.pairs, func() { s.daemon.Run("export") })
	s.review()
}

func (b *benchmark) useBesideOthers(s subject, into map[string]figures) {
	// A log is written anew about once in as many blocks as there are counters. With few blocks, one such write would swamp the mean.
	blocks, creates, conn := b.scaled(2000), b.scaled(40), s.daemon.Dial()
	b.enterCost(into, s, "block", blocks, func() {
		for i := range blocks {
			_, err := conn.Sequence(fmt.Sprint("c", i%s.pairs), 1)
			b.must(err)
		}
		s.review()
	})
	s.createPair("first") // Creates share a listing of the pools, which this one makes.
	b.enterCost(into, s, "create", 2*creates, func() {
		for i := range creates {
			s.createPair(fmt.Sprint("new", i))
		}
	})
}

// multiplied returns the daemon's export, with count copies of the sequence c0 and of the pool c0.
func (b *benchmark) multiplied(s *server, count int) string {
	var file map[string]any
	b.must(json.Unmarshal([]byte(s.daemon.Run("export")), &file))
	file["machines"] = map[string]any{}
	for _, section := range []string{"sequences", "pools"} {
		records := file[section].(map[string]any)
		for i := range count {
			records[fmt.Sprint("c", i)] = records["c0"]
		}
	}
	text, err := json.Marshal(file)
	b.must(err)
	return string(text)
}

// allScopes finds the peak memory of a daemon that starts many scopes and holds a block of each, and then times its restart.
// The embedded store is the harder case, since that daemon also keeps every record.
func (b *benchmark) allScopes(*server) figures {
	d := b.newDaemon("--max-wait", "1m")
	d.StateDir = harness.MemoryDir(b.t) // The disk would only make the trial longer.
	s := &server{daemon: d.Start().WaitReady(), pid: d.PID()}
	defer d.Kill()
	b.drawFromScopes(d, b.scaled(manyScopes)/b.shrink)
	peak := b.memory(s, "VmHWM")
	d.Stop()
	return figures{resident: peak, delay: b.timeFirstID(d).Seconds()}
}
