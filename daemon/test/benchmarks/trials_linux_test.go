package benchmarks

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os/exec"
	"runtime"
	"strconv"
	"time"

	"github.com/bwmarrin/snowflake"

	idgen "example.com/idgen/clients/go"
	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

const (
	batchSize = 1000
	// callsPerStep keeps the reading of the clock out of the cost of an in-process call.
	callsPerStep = 256
)

// run drives workers for window, and returns the figures that any load has. s may be nil.
func (l *lab) run(s *server, window time.Duration, workers ...worker) (figures, load) {
	for _, w := range workers { // so that every connection is set up
		_, err := w.step()
		l.must(err)
	}
	runtime.GC()
	used, start := -l.cpuOf(s), time.Now()
	result, err := drive(workers, window)
	l.must(err)
	used += l.cpuOf(s)
	elapsed := time.Since(start)
	counted, all := result.items()
	if counted == 0 && window < harness.Patience { // the machine is too busy for so short a window
		return l.run(s, 2*window, workers...)
	}
	return figures{
		rate: result.perSecond(), p99: result.p99(), leastShare: result.leastShare(),
		cpu: used.Seconds() / elapsed.Seconds(), cpuPerItem: used.Seconds() / all,
	}, result
}

func (l *lab) cpuOf(s *server) time.Duration {
	if s == nil {
		return 0
	}
	return l.cpuTime(s)
}

// connect opens a connection for this trial.
func (l *lab) connect(s *server, exchanges ...exchange) worker {
	conn, err := net.Dial("unix", s.socket)
	l.must(err)
	l.must(conn.SetDeadline(time.Now().Add(harness.Patience + 10*l.window)))
	l.afterTrial(conn.Close)
	return roundTrips(conn, exchanges)
}

// trail returns one that is checked after this trial.
func (l *lab) trail(book *ledger) *trail {
	if len(book.trails) == 0 {
		l.afterTrial(book.settle)
	}
	return book.newTrail()
}

// pile returns room for values without order, which are checked after this trial.
func (l *lab) pile(room int) *[]uint64 {
	values := make([]uint64, room)
	for i := 0; i < room; i += 512 {
		values[i] = 1 // takes the page faults now
	}
	values = values[:0]
	l.afterTrial(func() error { return distinct(values) })
	return &values
}

// A dialect makes the exchanges of one connection.
type dialect func(s *server, connection, connections int) []exchange

// over loads a server through a number of connections.
func (l *lab) over(connections int, speak dialect) func(*server) figures {
	return func(s *server) figures {
		workers := make([]worker, connections)
		for i := range workers {
			workers[i] = l.connect(s, speak(s, i, connections)...)
		}
		result, _ := l.run(s, l.window, workers...)
		return result
	}
}

// always is the dialect with just one exchange.
func always(newExchange func(*server) exchange) dialect {
	return func(s *server, _, _ int) []exchange { return []exchange{newExchange(s)} }
}

// named deals a server's sequences or pools out to the connections.
func named(newExchange func(s *server, name int) exchange) dialect {
	return func(s *server, connection, connections int) (exchanges []exchange) {
		for name := connection; name < len(s.names); name += connections {
			exchanges = append(exchanges, newExchange(s, name))
		}
		return exchanges
	}
}

func (l *lab) ids(count int) dialect {
	return always(func(s *server) exchange { return frame(protocol.OpIDs, count, "", readRuns(l.trail(&s.ids))) })
}

func (l *lab) sequences(count int) dialect {
	return named(func(s *server, name int) exchange {
		return frame(protocol.OpSequence, count, strconv.Itoa(name), readRuns(l.trail(&s.names[name])))
	})
}

func (l *lab) keys(count int) dialect {
	return func(s *server, connection, connections int) []exchange {
		kept := l.pile(min(count<<15, 1<<22))
		return named(func(_ *server, name int) exchange {
			return frame(protocol.OpKeys, count, strconv.Itoa(name), readKeys(kept, name))
		})(s, connection, connections)
	}
}

// calls is a worker that calls next once for each ID.
func calls(t *trail, next func() (int64, error)) worker {
	return worker{step: func() (int, error) {
		for range callsPerStep {
			id, err := next()
			if err != nil {
				return 0, err
			}
			t.add(uint64(id), uint64(id))
		}
		return callsPerStep, nil
	}}
}

// callers returns workers that share one Go client.
func (l *lab) callers(s *server, goroutines int, maxAge time.Duration) (workers []worker) {
	client := &idgen.Client{Socket: s.socket, MaxAge: maxAge, Timeout: harness.Patience}
	l.afterTrial(client.Close)
	ctx := context.Background()
	for range goroutines {
		workers = append(workers, calls(l.trail(&s.ids), func() (int64, error) { return client.Next(ctx) }))
	}
	return workers
}

func (l *lab) next(clients, goroutinesEach int) func(*server) figures {
	return func(s *server) figures {
		var workers []worker
		for range clients {
			workers = append(workers, l.callers(s, goroutinesEach, 0)...)
		}
		result, _ := l.run(s, l.window, workers...)
		return result
	}
}

func (l *lab) inProcess() func(*server) figures {
	node, err := snowflake.NewNode(1)
	l.must(err)
	var book ledger
	return func(*server) figures {
		result, _ := l.run(nil, l.window, calls(l.trail(&book), func() (int64, error) { return node.Generate().Int64(), nil }))
		return result
	}
}

// allocations counts those of both sides while one goroutine calls Next.
func (l *lab) allocations(maxAge time.Duration) func(*server) figures {
	return func(s *server) figures {
		const series = "go_memstats_mallocs_total"
		workers := l.callers(s, 1, maxAge)
		var before, after runtime.MemStats
		// A scrape allocates too, so the first two find out how much.
		first, second := s.daemon.Metric(series), s.daemon.Metric(series)
		runtime.ReadMemStats(&before)
		_, result := l.run(nil, l.window, workers...)
		runtime.ReadMemStats(&after)
		third := s.daemon.Metric(series)
		_, all := result.items()
		return figures{
			clientAllocations: float64(after.Mallocs-before.Mallocs) / all,
			daemonAllocations: max(third-second-(second-first), 0) / all,
		}
	}
}

// modest times rare requests beside the greediest that the protocol allows. Nothing retries, so any error ends the run.
func (l *lab) modest(s *server) figures {
	greedy, modest := l.connect(s, l.ids(protocol.MaxCount)(s, 0, 1)...), l.connect(s, l.ids(1)(s, 0, 1)...)
	modest.pause = 5 * time.Millisecond
	for window := 4 * l.window; ; window *= 2 { // long, since a p99 needs hundreds of samples
		if _, result := l.run(s, window, greedy, modest); result.tallies[1].counted > 0 {
			return figures{p99: quantile(result.tallies[1].latencies, 0.99)}
		}
	}
}

// client runs the benchmark of a client in another language, which has its own warm-up and check of order.
func (l *lab) client(name, folder string, tools ...string) trial {
	program := lazily(func() string { return l.buildClient(folder, tools...) })
	return trial{name: name, server: func() *server {
		if program() == "" {
			return nil
		}
		return l.standard()
	}, run: func(s *server) figures {
		cmd := exec.Command(program(), fmt.Sprint(l.window.Seconds()))
		cmd.Env = harness.Environ(protocol.SocketVariable + "=" + s.socket)
		var result struct {
			Rate     float64 `json:"per_second"`
			Baseline float64 `json:"baseline_per_second"`
		}
		l.must(json.Unmarshal([]byte(output(l.t, cmd)), &result))
		return figures{rate: result.Rate, uuidRate: result.Baseline}
	}}
}

// startUp times a newcomer to a fleet, with an empty state folder.
func (l *lab) startUp(member *server) figures {
	d := l.newDaemon(member.daemon.Flags...)
	start := time.Now()
	for d.Start(); ; time.Sleep(500 * time.Microsecond) {
		conn, err := harness.Dial(d.Socket)
		if err == nil {
			_, err = conn.IDs(1)
			_ = conn.Close()
		}
		if err == nil {
			break
		}
		if !d.Running() || time.Since(start) > harness.Patience {
			l.must(err)
		}
	}
	elapsed := time.Since(start)
	d.Stop()
	return figures{delay: elapsed.Seconds()}
}

// renewal is the time between two renewals of a default lease, at the default window. It shrinks with the window.
func (l *lab) renewal() time.Duration { return l.window * 100 / 3 }

// idle watches a daemon that has served one ID and is then left alone, from each round to the next.
func (l *lab) idle(name string, start func() *server) trial {
	var since time.Time
	var used time.Duration
	return trial{name: name, server: lazily(func() *server {
		s := start()
		_, err := s.daemon.Dial().IDs(1)
		l.must(err)
		since, used = time.Now(), l.cpuTime(s)
		return s
	}), run: func(s *server) figures {
		time.Sleep(l.renewal() - time.Since(since))
		now, total := time.Now(), l.cpuTime(s)
		share := (total - used).Seconds() / now.Sub(since).Seconds()
		since, used = now, total
		return figures{cpu: share, resident: l.memory(s, "VmRSS")}
	}}
}

// allShards finds the peak memory of a daemon that claims every shard, draws from each, and renews them twice.
func (l *lab) allShards(*server) figures {
	shards := l.scaled(8192)
	s := l.startMember(0, "--layout", "instagram", "--shards", fmt.Sprint("0-", shards-1))
	conn := s.daemon.Dial()
	for shard := range uint32(shards) {
		harness.Eventually(l.t, fmt.Sprint("shard ", shard), func() error {
			_, err := conn.ShardIDs(shard, batchSize)
			return err
		})
	}
	time.Sleep(2 * l.renewal())
	defer s.daemon.Kill()
	return figures{resident: l.memory(s, "VmHWM")}
}

// trials lists them all, with each beside its baselines in a group.
func (l *lab) trials() [][]trial {
	wide := lazily(func() *server { return l.startMember(0, "--layout", wideLayout) })
	few := lazily(func() *server { return l.startMember(max(l.scaled(30), 8)) })
	many := lazily(func() *server { return l.startMember(10 * len(few().names)) })
	floor := lazily(l.buildFloor)
	echo := lazily(func() *server { return l.startBaseline(floor(), "echo") })
	empty := lazily(func() *server { return l.startBaseline(floor(), "http") })
	redis := lazily(l.startRedis)

	groups := [][]trial{{
		{name: "next", server: l.standard, run: l.next(1, 1)},
		{name: "bwmarrin", run: l.inProcess()},
		{name: "next wide", server: wide, run: l.next(1, 1)},
	}, {
		{name: "goroutines", server: l.standard, run: l.next(1, 64)},
		{name: "clients", server: l.standard, run: l.next(64, 1)},
		{name: "batch", server: l.standard, run: l.over(1, l.ids(batchSize))},
		{name: "modest", server: l.standard, run: l.modest},
		{name: "allocations", server: l.standard, run: l.allocations(0)},
		{name: "allocations unbatched", server: l.standard, run: l.allocations(idgen.NoPrefetch)},
	}, {
		{name: "sequence", server: l.standard, run: l.over(1, l.sequences(batchSize))},
		{name: "uuid7", server: l.standard, run: l.over(1, always(func(*server) exchange { return frame(protocol.OpUUID7, batchSize, "", readRising(16)) }))},
		{name: "echo batch", server: echo, run: l.over(1, always(func(*server) exchange { return frame(protocol.OpIDs, batchSize, "", readRising(8)) }))},
		{name: "uuid4", server: l.standard, run: l.over(1, always(func(*server) exchange { return frame(protocol.OpUUID4, batchSize, "", readUUID4s(l.pile(1<<23))) }))},
		{name: "keys", server: l.standard, run: l.over(1, l.keys(batchSize))},
	}, {
		{name: "few connections", server: l.standard, run: l.over(l.scaled(64), l.ids(1))},
		{name: "many connections", server: l.standard, run: l.over(l.scaled(640), l.ids(1))},
	}, {
		{name: "few sequences", server: few, run: l.over(8, l.sequences(1))},
		{name: "many sequences", server: many, run: l.over(8, l.sequences(1))},
	}, {
		{name: "few pools", server: few, run: l.over(8, l.keys(1))},
		{name: "many pools", server: many, run: l.over(8, l.keys(1))},
	}, {
		l.client("C", "c", "cc"),
		l.client("Rust", "rust", "cargo"),
		l.client("Java", "java", "java", "javac"),
		l.client("Node.js", "node", "node", "npm"),
		l.client("Python", "python", "python3"),
	}, {
		{name: "start", server: l.standard, run: l.startUp},
		l.idle("idle Consul", func() *server { return l.startMember(0) }),
		l.idle("idle embedded", func() *server { return l.startDaemon() }),
		{name: "shards", run: l.allShards, last: true},
	}}
	for _, n := range tripConnections {
		groups = append(groups, []trial{
			{name: at("idgen", n), server: l.standard, run: l.over(n, l.ids(1))},
			{name: at("echo", n), server: echo, run: l.over(n, l.ids(1))},
			{name: at("Redis", n), server: redis, run: l.over(n, always(func(s *server) exchange { return incr(l.trail(&s.ids)) }))},
		})
	}
	for _, n := range httpConnections {
		groups = append(groups, []trial{
			{name: at("HTTP", n), server: l.standard, run: l.over(n, always(func(s *server) exchange { return get(l.trail(&s.ids)) }))},
			{name: at("fasthttp", n), server: empty, run: l.over(n, always(func(*server) exchange { return get(nil) }))},
		})
	}
	return groups
}
