package benchmarks

import (
	"fmt"
	"slices"
)

const (
	capacity   = 8_192_000 // IDs a second of the default layout
	wideLayout = "time:41,machine:2,thread:3,counter:18"
)

var (
	tripConnections = []int{1, 8, 64}
	httpConnections = []int{1, 8}
)

// otherLanguages are the clients that have a benchmark program of their own.
var otherLanguages = []struct {
	name, folder string
	uuid         string  // the fastest call for one
	most         float64 // times its cost, that one ID may take
	tools        []string
}{
	{"C", "c", "libuuid", 1.3, []string{"cc"}},
	{"Rust", "rust", "uuid crate", 1, []string{"cargo"}},
	{"Java", "java", "java-uuid-generator", 1.5, []string{"java", "javac", "mvn"}},
	{"Node.js", "node", "`randomUUID`", 1.9, []string{"node", "npm"}},
	{"Python", "python", "uuid-utils", 4.5, []string{"python3"}},
}

// pace is a way of calling rarely: burst calls in a row, once in each interval.
type pace struct {
	name              string
	intervalMS, burst int
	work              string // as the benchmark programs name it
}

var (
	paces  = []pace{{"once each 50 ms", 50, 1, "id"}, {"once each 5 ms", 5, 1, "id"}, {"five in a row each 50 ms", 50, 5, "id"}}
	bursts = []pace{{"9 in a row each 50 ms", 50, 9, "id"}, {"20 in a row each 50 ms", 50, 20, "id"}, {"100 in a row each 50 ms", 50, 100, "id"}}

	randomValues = []pace{
		{"a UUIDv4 each 50 ms", 50, 1, "uuid4"}, {"a UUIDv7 each 50 ms", 50, 1, "uuid7"},
		{"an ObjectID each 50 ms", 50, 1, "objectid"}, {"a token each 50 ms", 50, 1, "token"},
	}
)

// of names the trial of a language at this pace.
func (p pace) of(language string) string { return language + ", " + p.name }

// rareCallRows are the targets for calls that a client serves in its own process.
func rareCallRows() (rows []row) {
	compare := func(work, trial, theirName string, ours, theirs figure, most float64) {
		rows = append(rows, row{work, series{trial, ours}, baseline{name: theirName, series: series{trial, theirs}}, atMost(most)})
	}
	compareRandom := func(language string) {
		for _, p := range randomValues {
			compare(p.of(language)+": median", p.of(language), "its peer", medianCall, theirMedianCall, 2)
		}
	}
	for _, p := range paces {
		compare("Go `Next`, "+p.name+": median", p.of("Go"), "bwmarrin", medianCall, theirMedianCall, 1.3)
		compare("Go `Next`, "+p.name+": mean", p.of("Go"), "bwmarrin", meanCall, theirMeanCall, 5)
	}
	for _, p := range bursts {
		compare("Go `Next`, "+p.name+": median", p.of("Go"), "bwmarrin", medianCall, theirMedianCall, 5)
	}
	compareRandom("Go")
	for _, language := range otherLanguages {
		for _, p := range paces {
			compare(language.name+" `next`, "+p.name+": median", p.of(language.name), language.uuid, medianCall, theirMedianCall, language.most)
		}
		compareRandom(language.name)
	}
	return append(rows,
		row{"Python `import idgen`: CPU", series{"import", cpuPerItem}, baseline{}, atMost(15e-3)},
		row{"Daemon's share of a core, 200 processes once each 50 ms", series{"many rare callers", cpu}, baseline{}, atMost(0.005)})
}

// at names a trial that runs at several numbers of connections.
func at(name string, connections int) string {
	if connections == 1 {
		return name + ", 1 connection"
	}
	return fmt.Sprintf("%s, %d connections", name, connections)
}

// storeRows compare the stores. None of them is on the path of an ID, and each is on that of a block.
func storeRows() []row {
	consul := func(trial string) baseline { return baseline{name: "on Consul", series: series{trial, rate}} }
	bare := baseline{name: "bare UPDATE", series: series{"bare update", medianCall}}
	return []row{
		{"Go `Next`, one goroutine, on PostgreSQL", series{"next on PostgreSQL", rate}, consul("next"), atLeast(0.99)},
		{"One ID a round trip, 8 connections, on PostgreSQL", series{at("idgen on PostgreSQL", 8), rate}, consul(at("idgen", 8)), atLeast(0.9)},
		{"A block of a sequence on PostgreSQL", series{"block on " + onPostgres, medianCall}, bare, atMost(1.5)},
		{"A block of a sequence on Consul", series{"block on " + onConsul, medianCall}, baseline{}, noTarget},
		{"A block of a sequence on the embedded store", series{"block on " + onEmbedded, medianCall}, baseline{}, noTarget},
		{"500 daemons on PostgreSQL: renewals", series{"renewals", rate}, baseline{}, atLeast(50)},
		{"500 daemons on PostgreSQL: table after 10,000 renewals", series{"renewals", tableAfter}, baseline{name: "before", series: series{"renewals", tableBefore}}, atMost(1.5)},
	}
}

// allRows is every target, in the order of the table.
func allRows() []row {
	ofCapacity := baseline{name: "capacity", constant: capacity}
	against := func(name, trial string, f figure) baseline { return baseline{name: name, series: series{trial, f}} }
	bwmarrin, bulk := against("bwmarrin", "bwmarrin", rate), against("echo", "echo batch", rate)

	rows := append(rareCallRows(), []row{
		{"Go `Next`, one goroutine", series{"next", rate}, ofCapacity, atLeast(0.99)},
		{"Go `Next`, one goroutine, beside 32 idle lanes", series{"beside lanes", rate}, ofCapacity, atLeast(0.95)},
		{"Go `Next`, one goroutine, beside bwmarrin", series{"next", rate}, bwmarrin, atLeast(2 * 0.99)},
		{"Go `Next`, one goroutine, wide layout", series{"next wide", rate}, bwmarrin, atLeast(4)},
		{"Go `Next`, 64 goroutines on one client", series{"goroutines", rate}, ofCapacity, atLeast(0.95)},
		{"Go `Next`, 64 clients", series{"clients", rate}, ofCapacity, atLeast(0.95)},
		{"Go `Next`, 64 clients: least share of the mean", series{"clients", leastShare}, baseline{}, atLeast(0.5)},
		{"C `next`, one thread", series{"C", rate}, ofCapacity, atLeast(0.9)},
		{"Rust `next`, one thread", series{"Rust", rate}, ofCapacity, atLeast(0.9)},
		{"Java `next`, one thread", series{"Java", rate}, ofCapacity, atLeast(0.9)},
		{"Node.js `next`", series{"Node.js", rate}, against("`randomUUID`", "Node.js", uuidRate), atLeast(1.0 / 3)},
		{"Python `next`", series{"Python", rate}, against("`uuid4`", "Python", uuidRate), atLeast(1)},
	}...)
	for _, n := range tripConnections {
		work, ours := at("One ID a round trip", n), at("idgen", n)
		rows = append(rows,
			row{work, series{ours, rate}, against("echo", at("echo", n), rate), atLeast(0.9)},
			row{work + ", beside Redis", series{ours, rate}, against("Redis", at("Redis", n), rate), noTarget},
			row{work + ": p99", series{ours, p99}, against("echo", at("echo", n), p99), atMost(1.5)})
	}
	for _, n := range httpConnections {
		rows = append(rows, row{at("HTTP, one ID a request", n), series{at("HTTP", n), rate}, against("fasthttp", at("fasthttp", n), rate), atLeast(0.85)})
	}
	rows = slices.Concat(rows, storeRows(), scaleRows())
	return append(rows, []row{
		{"Batches of 1,000 IDs", series{"batch", rate}, ofCapacity, atLeast(0.99)},
		{"Batches of 1,000 sequence values", series{"sequence", rate}, bulk, atLeast(0.7)},
		{"Batches of 1,000 UUIDv4", series{"uuid4", rate}, bulk, atLeast(0.2)},
		{"Batches of 1,000 UUIDv7", series{"uuid7", rate}, bulk, atLeast(0.2)},
		{"Batches of 1,000 short keys", series{"keys", rate}, bulk, atLeast(0.05)},
		{"One ID each 5 ms while another client drains the host: p99", series{"modest", p99}, baseline{}, atMost(1e-3)},
		{"Daemon CPU a request, 640 connections", series{"many connections", cpuPerItem}, against("with 64", "few connections", cpuPerItem), atMost(1.5)},
		{"Daemon CPU a request, 300 sequences", series{"many sequences", cpuPerItem}, against("with 30", "few sequences", cpuPerItem), atMost(1.5)},
		{"Daemon CPU a request, 300 pools", series{"many pools", cpuPerItem}, against("with 30", "few pools", cpuPerItem), atMost(1.5)},
		{"Daemon's share of a core while `Next` draws all it can", series{"next", cpu}, baseline{}, atMost(0.15)},
		{"Allocations an ID, Go client", series{"allocations", clientAllocations}, baseline{}, atMost(0.01)},
		{"Allocations an ID, daemon", series{"allocations", daemonAllocations}, baseline{}, atMost(0.01)},
		{"Allocations an ID without prefetch, Go client", series{"allocations unbatched", clientAllocations}, baseline{}, atMost(0.1)},
		{"Allocations an ID without prefetch, daemon", series{"allocations unbatched", daemonAllocations}, baseline{}, atMost(0.1)},
		{"From exec to the first ID, on Consul", series{"start", delay}, baseline{}, atMost(0.1)},
		{"From exec to the first ID, with Consul dead: slowest of 50 restarts", series{"resume", delay}, baseline{}, atMost(0.1)},
		{"Idle on Consul: share of a core", series{"idle Consul", cpu}, baseline{}, atMost(0.002)},
		{"Idle on Consul: resident", series{"idle Consul", resident}, baseline{}, atMost(25e6)},
		{"Idle on PostgreSQL: share of a core", series{"idle PostgreSQL", cpu}, baseline{}, atMost(0.002)},
		{"Idle on PostgreSQL: resident", series{"idle PostgreSQL", resident}, baseline{}, atMost(25e6)},
		{"Idle on the embedded store: share of a core", series{"idle embedded", cpu}, baseline{}, atMost(0.002)},
		{"Idle on the embedded store: resident", series{"idle embedded", resident}, baseline{}, atMost(25e6)},
		{"8,192 shards: peak resident", series{"shards", resident}, baseline{}, atMost(128e6)},
	}...)
}
