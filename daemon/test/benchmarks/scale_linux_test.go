package benchmarks

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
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

// scaleTrials all take their figures from one study, which runs once.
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

// studyScale takes a daemon with few counters and one with many through the same work on each store, and then watches all four idle.
func (b *benchmark) studyScale() map[string]figures {
	found, idle := map[string]figures{}, map[string]*server{}
	for _, store := range []string{onConsul, onEmbedded} {
		for counters, many := range map[int]bool{b.scaled(fewCounters): false, b.scaled(manyCounters): true} {
			var flags []string
			if store == onConsul {
				flags = b.consul().NewFleet().Flags()
			}
			s := b.startDaemon(append(flags, "--max-wait", "1m")...)
			defer s.daemon.Kill()
			for work, cost := range b.workBeside(s, counters) {
				found[scaleTrial(work, store, many)] = cost
			}
			idle[scaleTrial("idle", store, many)] = s
		}
	}
	// The first audit after all that work still has to catch up with it.
	time.Sleep(2 * b.renewal())
	before := map[string]usage{}
	for name, s := range idle {
		before[name] = b.usageOf(s)
	}
	time.Sleep(4 * b.renewal())
	for name, s := range idle {
		found[name] = b.costSince(s, before[name], time.Since(before[name].at).Seconds())
	}
	return found
}

// workBeside gives a daemon its counters, half of them pools, and returns the cost of each kind of work.
func (b *benchmark) workBeside(s *server, counters int) map[string]figures {
	const blocks, creates = 200, 20
	costs, api, conn, half := map[string]figures{}, s.daemon.HTTP(), s.daemon.Dial(), counters/2
	measure := func(work string, items int, do func()) {
		before := b.usageOf(s)
		do()
		costs[work] = b.costSince(s, before, float64(items))
	}
	create := func(name string) {
		api.JSON(http.MethodPut, "/v1/sequences/"+name, `{"block":"1"}`, nil) // so that each value takes a block
		api.JSON(http.MethodPut, "/v1/keys/"+name, fmt.Sprintf(`{"prefix":"%s_"}`, name), nil)
	}
	create("c0")
	file := b.multiplied(s, half)
	measure("import", counters, func() { s.daemon.Import(file) })
	measure("recover", counters, func() { s.daemon.Run("recover") })
	measure("export", counters, func() { s.daemon.Run("export") })
	b.drawFromEach(s, half, func(conn *harness.Conn, i int) error {
		_, sequenceErr := conn.Sequence(fmt.Sprint("c", i), 1)
		_, _, poolErr := conn.Keys(fmt.Sprint("c", i), 1)
		return errors.Join(sequenceErr, poolErr)
	})
	measure("block", blocks, func() {
		for i := range blocks {
			_, err := conn.Sequence(fmt.Sprint("c", i%half), 1)
			b.must(err)
		}
	})
	create("first") // Creates share a listing of the pools, which this one makes.
	measure("create", 2*creates, func() {
		for i := range creates {
			create(fmt.Sprint("new", i))
		}
	})
	return costs
}

// multiplied returns the daemon's export, with count copies of the sequence c0 and of the pool c0.
func (b *benchmark) multiplied(s *server, count int) string {
	var file map[string]any
	b.must(json.Unmarshal([]byte(s.daemon.Run("export")), &file))
	delete(file, "machines")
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

// drawFromEach calls draw for each number below count. It uses many connections, so that the draws share their writes to the disk.
func (b *benchmark) drawFromEach(s *server, count int, draw func(*harness.Conn, int) error) {
	const connections = 64
	var callers sync.WaitGroup
	errs := make([]error, connections)
	for first := range connections {
		conn := s.daemon.Dial()
		callers.Go(func() {
			for i := first; i < count && errs[first] == nil; i += connections {
				errs[first] = draw(conn, i)
			}
			errs[first] = errors.Join(errs[first], conn.Close())
		})
	}
	callers.Wait()
	b.must(errors.Join(errs...))
}

// allScopes finds the peak memory of a daemon that starts many scopes and holds a block of each.
// The embedded store is the harder case, since that daemon also holds every record.
func (b *benchmark) allScopes(*server) figures {
	d := b.newDaemon("--max-wait", "1m")
	d.StateDir = harness.MemoryDir(b.t) // Scopes start one after another, and waiting for a disk each time would take minutes.
	s := &server{daemon: d.Start().WaitReady(), pid: d.PID()}
	defer d.Kill()
	d.Run("sequence", "create", "orders", "--scoped")
	b.drawFromEach(s, b.scaled(manyScopes)/b.shrink, func(conn *harness.Conn, i int) error {
		_, err := conn.Sequence(fmt.Sprint("orders/tenant-", i), 1)
		return err
	})
	return figures{resident: b.memory(s, "VmHWM")}
}
