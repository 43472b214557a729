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
	// callsPerStep is how many in-process calls are timed together, so that reading the clock adds little to each.
	callsPerStep = 256
)

// run drives workers for window, and returns the figures that any load has. s may be nil.
func (b *benchmark) run(s *server, window time.Duration, workers ...worker) (figures, load) {
	for _, w := range workers { // so that every connection is set up
		_, err := w.step()
		b.must(err)
	}
	runtime.GC()
	used, start := -b.cpuOf(s), time.Now()
	result, err := drive(workers, window)
	b.must(err)
	used += b.cpuOf(s)
	elapsed := time.Since(start)
	counted, all := result.items()
	if counted == 0 && window < harness.Patience { // the machine is too busy for so short a window
		return b.run(s, 2*window, workers...)
	}
	return figures{
		rate: result.perSecond(), medianCall: result.latency(0.5), p99: result.latency(0.99), leastShare: result.leastShare(),
		cpu: used.Seconds() / elapsed.Seconds(), cpuPerItem: used.Seconds() / all,
	}, result
}

func (b *benchmark) cpuOf(s *server) time.Duration {
	if s == nil {
		return 0
	}
	return b.cpuTime(s)
}

// connect opens a connection for this trial.
func (b *benchmark) connect(s *server, exchanges ...exchange) worker {
	conn, err := net.Dial("unix", s.socket)
	b.must(err)
	b.must(conn.SetDeadline(time.Now().Add(harness.Patience + 10*b.window)))
	b.afterTrial(conn.Close)
	return roundTrips(conn, exchanges)
}

// recorder returns a new recorder of the ledger, which is checked after this trial.
func (b *benchmark) recorder(issued *ledger) *recorder {
	if len(issued.recorders) == 0 {
		b.afterTrial(issued.check)
	}
	return issued.newRecorder()
}

// unorderedBuffer returns a buffer for values that have no order. It is checked for duplicates after this trial.
func (b *benchmark) unorderedBuffer(room int) *[]uint64 {
	values := make([]uint64, room)
	for i := 0; i < room; i += 512 {
		values[i] = 1 // touch each page now, so that page faults are not measured
	}
	values = values[:0]
	b.afterTrial(func() error { return distinct(values) })
	return &values
}

// A workload makes the exchanges of one connection.
type workload func(s *server, connection, connections int) []exchange

// over loads a server through a number of connections.
func (b *benchmark) over(connections int, newExchanges workload) func(*server) figures {
	return func(s *server) figures {
		workers := make([]worker, connections)
		for i := range workers {
			workers[i] = b.connect(s, newExchanges(s, i, connections)...)
		}
		result, _ := b.run(s, b.window, workers...)
		return result
	}
}

// always is the workload with just one exchange.
func always(newExchange func(*server) exchange) workload {
	return func(s *server, _, _ int) []exchange { return []exchange{newExchange(s)} }
}

// named is the workload that divides a server's sequences or pools among the connections.
func named(newExchange func(s *server, name int) exchange) workload {
	return func(s *server, connection, connections int) (exchanges []exchange) {
		for name := connection; name < len(s.names); name += connections {
			exchanges = append(exchanges, newExchange(s, name))
		}
		return exchanges
	}
}

func (b *benchmark) ids(count int) workload {
	return always(func(s *server) exchange { return frame(protocol.OpIDs, count, "", readRuns(b.recorder(&s.ids))) })
}

func (b *benchmark) sequences(count int) workload {
	return named(func(s *server, name int) exchange {
		return frame(protocol.OpSequence, count, strconv.Itoa(name), readRuns(b.recorder(&s.names[name])))
	})
}

func (b *benchmark) keys(count int) workload {
	return func(s *server, connection, connections int) []exchange {
		kept := b.unorderedBuffer(min(count<<15, 1<<22))
		return named(func(_ *server, name int) exchange {
			return frame(protocol.OpKeys, count, strconv.Itoa(name), readKeys(kept, name))
		})(s, connection, connections)
	}
}

// calls is a worker that calls next once for each ID.
func calls(t *recorder, next func() (int64, error)) worker {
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
func (b *benchmark) callers(s *server, goroutines int, maxAge time.Duration) (workers []worker) {
	client := &idgen.Client{Socket: s.socket, MaxAge: maxAge, Timeout: harness.Patience}
	b.afterTrial(client.Close)
	ctx := context.Background()
	for range goroutines {
		workers = append(workers, calls(b.recorder(&s.ids), func() (int64, error) { return client.Next(ctx) }))
	}
	return workers
}

func (b *benchmark) next(clients, goroutinesEach int) func(*server) figures {
	return func(s *server) figures {
		var workers []worker
		for range clients {
			workers = append(workers, b.callers(s, goroutinesEach, 0)...)
		}
		result, _ := b.run(s, b.window, workers...)
		return result
	}
}

func (b *benchmark) inProcess() func(*server) figures {
	node, err := snowflake.NewNode(1)
	b.must(err)
	var issued ledger
	return func(*server) figures {
		result, _ := b.run(nil, b.window, calls(b.recorder(&issued), func() (int64, error) { return node.Generate().Int64(), nil }))
		return result
	}
}

// allocations counts the allocations of the client and of the daemon while one goroutine calls Next.
func (b *benchmark) allocations(maxAge time.Duration) func(*server) figures {
	return func(s *server) figures {
		const series = "go_memstats_mallocs_total"
		workers := b.callers(s, 1, maxAge)
		var before, after runtime.MemStats
		// Reading the metric allocates too. The difference between the first two readings shows how much.
		first, second := s.daemon.Metric(series), s.daemon.Metric(series)
		runtime.ReadMemStats(&before)
		// That amount varies by thousands, so the IDs must be many more.
		_, result := b.run(nil, 3*b.window, workers...)
		runtime.ReadMemStats(&after)
		third := s.daemon.Metric(series)
		_, all := result.items()
		return figures{
			clientAllocations: float64(after.Mallocs-before.Mallocs) / all,
			daemonAllocations: max(third-second-(second-first), 0) / all,
		}
	}
}

// modest measures the latency of a client that rarely asks, while another asks for as many IDs as the protocol allows.
// Nothing retries, so any error ends the run.
func (b *benchmark) modest(s *server) figures {
	greedy, modest := b.connect(s, b.ids(protocol.MaxCount)(s, 0, 1)...), b.connect(s, b.ids(1)(s, 0, 1)...)
	modest.pause = 5 * time.Millisecond
	for window := 4 * b.window; ; window *= 2 { // long, since a p99 needs hundreds of samples
		if _, result := b.run(s, window, greedy, modest); result.results[1].counted > 0 {
			return figures{p99: quantile(result.results[1].latencies, 0.99)}
		}
	}
}

// client runs the benchmark of a client in another language, which has its own warm-up and check of order.
func (b *benchmark) client(name string, program func() string) trial {
	return trial{name: name, server: b.standardIfBuilt(program), run: func(s *server) figures {
		cmd := exec.Command(program(), fmt.Sprint(b.window.Seconds()))
		cmd.Env = harness.Environ(protocol.SocketVariable + "=" + s.socket)
		var result struct {
			Rate     float64 `json:"per_second"`
			Baseline float64 `json:"baseline_per_second"`
		}
		b.must(json.Unmarshal([]byte(output(b.t, cmd)), &result))
		return figures{rate: result.Rate, uuidRate: result.Baseline}
	}}
}

// standardIfBuilt returns the server of a trial that needs a program, which is none if that cannot be built.
func (b *benchmark) standardIfBuilt(program func() string) func() *server {
	return func() *server {
		if program() == "" {
			return nil
		}
		return b.standard()
	}
}

// startUp times a newcomer to a fleet, with an empty state folder.
func (b *benchmark) startUp(member *server) figures {
	d := b.newDaemon(member.daemon.Flags...)
	defer d.Stop()
	return figures{delay: b.timeFirstID(d).Seconds()}
}

// timeFirstID starts a daemon, and returns how long it took to issue an ID.
func (b *benchmark) timeFirstID(d *harness.Daemon) time.Duration {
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
			b.must(err)
		}
	}
	return time.Since(start)
}

// renewal is the time between two renewals of a default lease, at the default window. It shrinks with the window.
func (b *benchmark) renewal() time.Duration { return b.window * 100 / 3 }

// idle watches a daemon that has served one ID and is then left alone, from each round to the next.
func (b *benchmark) idle(name string, start func() *server) trial {
	var since time.Time
	var used time.Duration
	return trial{name: name, server: lazily(func() *server {
		s := start()
		if s == nil {
			return nil
		}
		_, err := s.daemon.Dial().IDs(1)
		b.must(err)
		since, used = time.Now(), b.cpuTime(s)
		return s
	}), run: func(s *server) figures {
		time.Sleep(b.renewal() - time.Since(since))
		now, total := time.Now(), b.cpuTime(s)
		share := (total - used).Seconds() / now.Sub(since).Seconds()
		since, used = now, total
		return figures{cpu: share, resident: b.memory(s, "VmRSS")}
	}}
}

// allShards finds the peak memory of a daemon that claims every shard, draws from each, and renews them twice.
func (b *benchmark) allShards(*server) figures {
	shards := b.scaled(8192)
	s := b.startMember(0, "--layout", "instagram", "--shards", fmt.Sprint("0-", shards-1))
	conn := s.daemon.Dial()
	for shard := range uint32(shards) {
		harness.Eventually(b.t, fmt.Sprint("shard ", shard), func() error {
			_, err := conn.ShardIDs(shard, batchSize)
			return err
		})
	}
	time.Sleep(2 * b.renewal())
	defer s.daemon.Kill()
	return figures{resident: b.memory(s, "VmHWM")}
}

// trials returns every trial. Each is in a group with the baselines that it is compared to.
func (b *benchmark) trials() [][]trial {
	wide := lazily(func() *server { return b.startMember(0, "--layout", wideLayout) })
	postgresMember := lazily(b.startPostgresMember)
	few := lazily(func() *server { return b.startMember(max(b.scaled(30), 8)) })
	many := lazily(func() *server { return b.startMember(10 * len(few().names)) })
	floor := lazily(func() string { return b.buildProgram("floor") })
	paced := lazily(func() string { return b.buildProgram("paced") })
	echo := lazily(func() *server { return b.startBaseline(floor(), "echo") })
	empty := lazily(func() *server { return b.startBaseline(floor(), "http") })
	redis := lazily(b.startRedis)

	groups := [][]trial{{
		{name: "next", server: b.standard, run: b.next(1, 1)},
		{name: "bwmarrin", run: b.inProcess()},
		{name: "next on PostgreSQL", server: postgresMember, run: b.next(1, 1)},
		{name: "next wide", server: wide, run: b.next(1, 1)},
	}, {
		{name: "goroutines", server: b.standard, run: b.next(1, 64)},
		{name: "clients", server: b.standard, run: b.next(64, 1)},
		b.besideIdleLanes(),
		{name: "batch", server: b.standard, run: b.over(1, b.ids(batchSize))},
		{name: "modest", server: b.standard, run: b.modest},
		{name: "allocations", server: b.standard, run: b.allocations(0)},
		{name: "allocations unbatched", server: b.standard, run: b.allocations(idgen.NoPrefetch)},
	}, {
		{name: "sequence", server: b.standard, run: b.over(1, b.sequences(batchSize))},
		{name: "uuid7", server: b.standard, run: b.over(1, always(func(*server) exchange { return frame(protocol.OpUUID7, batchSize, "", readRising(16)) }))},
		{name: "echo batch", server: echo, run: b.over(1, always(func(*server) exchange { return frame(protocol.OpIDs, batchSize, "", readRising(8)) }))},
		{name: "uuid4", server: b.standard, run: b.over(1, always(func(*server) exchange {
			return frame(protocol.OpUUID4, batchSize, "", readUUID4s(b.unorderedBuffer(1<<23)))
		}))},
		{name: "keys", server: b.standard, run: b.over(1, b.keys(batchSize))},
	}, {
		{name: "few connections", server: b.standard, run: b.over(b.scaled(64), b.ids(1))},
		{name: "many connections", server: b.standard, run: b.over(b.scaled(640), b.ids(1))},
	}, {
		{name: "few sequences", server: few, run: b.over(8, b.sequences(1))},
		{name: "many sequences", server: many, run: b.over(8, b.sequences(1))},
	}, {
		{name: "few pools", server: few, run: b.over(8, b.keys(1))},
		{name: "many pools", server: many, run: b.over(8, b.keys(1))},
	}, {
		{name: "start", server: b.standard, run: b.startUp},
		{name: "resume", run: b.restartWithoutConsul, last: true},
		b.idle("idle Consul", func() *server { return b.startMember(0) }),
		b.idle("idle PostgreSQL", b.startPostgresMember),
		b.idle("idle embedded", func() *server { return b.startDaemon() }),
		{name: "renewals", run: b.manyRenewals, last: true},
		{name: "shards", run: b.allShards, last: true},
		{name: "many rare callers", run: b.manyRareCallers(paced), last: true},
	}, b.blockTrials(), b.rareCalls("Go", paced, bursts...), {b.pythonImport()}}
	var clients []trial
	for _, language := range otherLanguages {
		program := lazily(func() string { return b.buildClient(language.folder, language.tools...) })
		clients = append(clients, b.client(language.name, program))
		groups = append(groups, b.rareCalls(language.name, program))
	}
	groups = append(groups, clients)
	for _, n := range tripConnections {
		groups = append(groups, []trial{
			{name: at("idgen", n), server: b.standard, run: b.over(n, b.ids(1))},
			{name: at("idgen on PostgreSQL", n), server: postgresMember, run: b.over(n, b.ids(1))},
			{name: at("echo", n), server: echo, run: b.over(n, b.ids(1))},
			{name: at("Redis", n), server: redis, run: b.over(n, always(func(s *server) exchange { return incr(b.recorder(&s.ids)) }))},
		})
	}
	for _, n := range httpConnections {
		groups = append(groups, []trial{
			{name: at("HTTP", n), server: b.standard, run: b.over(n, always(func(s *server) exchange { return get(b.recorder(&s.ids)) }))},
			{name: at("fasthttp", n), server: empty, run: b.over(n, always(func(*server) exchange { return get(nil) }))},
		})
	}
	return append(groups, b.scaleTrials())
}
