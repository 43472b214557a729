package chaos

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

var endurance = flag.Duration("endurance", 0, "run the endurance tests, with this much load")

const (
	residentBytes = "process_resident_memory_bytes"
	megabyte      = 1e6
)

// everyRequest has a request of each kind that the default layout serves.
var everyRequest = []struct {
	op   protocol.Op
	body string
}{
	{protocol.OpIDs, ""}, {protocol.OpSequence, "orders"}, {protocol.OpKeys, "links"}, {protocol.OpInfo, ""},
	{protocol.OpUUID4, ""}, {protocol.OpUUID7, ""}, {protocol.OpObjectID, ""}, {protocol.OpTokens, "\x20"},
}

func request(conn *harness.Conn, turn int, count uint32) error {
	r := everyRequest[turn%len(everyRequest)]
	_, err := conn.Call(r.op, count, []byte(r.body))
	return err
}

func startStocked(t *testing.T, flags ...string) *harness.Daemon {
	// The long wait keeps a slow write to Consul from counting as a failure here.
	d := harness.NewDaemon(t, harness.SharedConsul(t).NewFleet().Flags(append(flags, "--max-wait", "30s")...)...)
	d.Binary = harness.PlainBinary(t)
	d.Start().WaitReady()
	d.Run("sequence", "create", "orders", "--block", "10000")
	d.Run("keys", "create", "links", "--ttl", "1m", "--quarantine", "1m")
	return d
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func TestEnduranceWithIdleConnections(t *testing.T) {
	if *endurance == 0 {
		t.Skip("`make endurance` runs this, with -endurance")
	}
	const idle, mostBytes, leastRatio = 10_000, 100 * megabyte, 0.9
	crowded, empty := startStocked(t), startStocked(t)
	conns := make([]*harness.Conn, idle)
	for i := range conns {
		conns[i] = crowded.Dial()
		_, err := conns[i].Info() // as a client does to decode; it needs the deepest stack
		if err = errors.Join(err, request(conns[i], i, 10)); err != nil {
			t.Fatalf("connection %d: %v", i, err)
		}
	}
	resident := crowded.Metric(residentBytes)

	// Many short turns, so that both daemons meet the same noise.
	beside, alone := crowded.Dial(), empty.Dial()
	ratios := make([]float64, 201)
	for i := range ratios {
		ratios[i] = callsPerSecond(t, beside) / callsPerSecond(t, alone)
		if i%20 == 0 {
			resident = max(resident, crowded.Metric(residentBytes))
		}
	}
	fmt.Printf("%d idle connections: %.1f MB resident (%.1f MB with none); another caller runs at %.2f of its speed on a daemon with none\n",
		idle, resident/megabyte, empty.Metric(residentBytes)/megabyte, median(ratios))
	if resident >= mostBytes || median(ratios) < leastRatio {
		t.Errorf("want under %.0f MB, and a ratio of at least %v", mostBytes/megabyte, leastRatio)
	}
	for i, conn := range conns {
		if _, err := conn.IDs(1); err != nil {
			t.Fatalf("connection %d did not outlast its idleness: %v", i, err)
		}
	}
}

func callsPerSecond(t *testing.T, conn *harness.Conn) float64 {
	const calls = 1000
	began := time.Now()
	for range calls {
		if _, err := conn.IDs(1); err != nil {
			t.Fatal(err)
		}
	}
	return calls / time.Since(began).Seconds()
}

// gauges are the metrics that must not grow during the run, each with the growth that still counts as noise.
var gauges = []struct {
	metric      string
	unit, slack float64
}{
	{residentBytes, megabyte, 3},
	{"go_memstats_next_gc_bytes", megabyte, 1}, // follows the live heap
	{"go_goroutines", 1, 5},
	{"process_open_fds", 1, 5},
}

func TestEnduranceUnderLoad(t *testing.T) {
	if *endurance == 0 {
		t.Skip("`make endurance` runs this, with -endurance")
	}
	d := startStocked(t, "--lease-ttl", "30s")
	var requests, connections atomic.Int64
	ctx, cancel := context.WithCancel(t.Context())
	var callers sync.WaitGroup
	defer callers.Wait()
	defer cancel()
	for _, visit := range visits {
		callers.Go(func() {
			for turn := 0; ctx.Err() == nil; turn++ {
				made, err := visitOnce(d.Socket, turn, visit)
				if err != nil {
					t.Error(err)
					return
				}
				requests.Add(int64(made))
				connections.Add(1)
				time.Sleep(20 * time.Millisecond)
			}
		})
	}

	const quarter = 15
	samples := map[string][]float64{}
	for range 4 * quarter {
		time.Sleep(*endurance / (4 * quarter))
		for _, g := range gauges {
			samples[g.metric] = append(samples[g.metric], d.Metric(g.metric)/g.unit)
		}
		if t.Failed() {
			return
		}
	}
	fmt.Printf("%v of load: %d requests on %d connections. Medians of each quarter, with bytes in MB:\n", *endurance, requests.Load(), connections.Load())
	for _, g := range gauges {
		var medians []float64
		for part := range slices.Chunk(samples[g.metric], quarter) {
			medians = append(medians, median(part))
		}
		fmt.Printf("  %-30s %6.1f\n", g.metric, medians)
		if growth := medians[3] - medians[1]; growth > g.slack { // the first quarter is the warm-up
			t.Errorf("%s grew by %.1f", g.metric, growth)
		}
	}
}

// A visit is all that a caller does on one connection. It returns how many requests it made.
type visit func(conn *harness.Conn, turn int) (int, error)

func visitOnce(socket string, turn int, v visit) (int, error) {
	conn, err := harness.Dial(socket)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	return v(conn, turn)
}

var visits = []visit{
	func(conn *harness.Conn, _ int) (int, error) { // stays long
		const count = 2000
		for i := range count {
			if err := request(conn, i, 200); err != nil {
				return i, err
			}
			time.Sleep(2 * time.Millisecond)
		}
		return count, nil
	},
	func(conn *harness.Conn, turn int) (int, error) { return 1, request(conn, turn, 1) },
	func(conn *harness.Conn, turn int) (int, error) { // asks for a new name each time
		if _, err := conn.Sequence(fmt.Sprint("absent-", turn), 1); !errors.Is(err, &protocol.Error{Status: protocol.NotFound}) {
			return 1, errors.Join(errors.New("want NOT_FOUND"), err)
		}
		time.Sleep(50 * time.Millisecond) // each costs a call to Consul
		return 1, nil
	},
	func(conn *harness.Conn, turn int) (int, error) { // leaves in mid-request, or before the reply
		frame := protocol.AppendRequest(nil, protocol.OpUUID7, 1000, nil)
		_, err := conn.Write(frame[:1+turn%len(frame)])
		return 1, err
	},
	func(conn *harness.Conn, turn int) (int, error) {
		paths := []string{"/v1/ids?count=100", "/v1/uuids", "/v1/keys/links/next", "/v1/sequences/orders/next", "/v1/status", "/v1/machines", "/readyz", "/metrics"}
		path := paths[turn%len(paths)]
		if _, err := fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: idgen\r\n\r\n", path); err != nil {
			return 1, err
		}
		reply, err := http.ReadResponse(bufio.NewReader(conn), nil)
		if err != nil {
			return 1, err
		}
		if reply.StatusCode != http.StatusOK {
			err = fmt.Errorf("%s: %s", path, reply.Status)
		}
		return 1, errors.Join(err, reply.Body.Close())
	},
}
