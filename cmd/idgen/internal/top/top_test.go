package top

import (
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/protocol"
)

type counts = map[string]uint64

func tables(r Report, limit int) string {
	return cli.Columns(func(out io.Writer) { r.WriteTables(out, limit) })
}

func TestRatesComeFromTwoReadings(t *testing.T) {
	orders := func(issued uint64) protocol.CallerDraw {
		return protocol.CallerDraw{Kind: "sequence", Name: "orders", Issued: issued, Free: new(uint64(9000))}
	}
	before := protocol.Callers{
		UptimeMS: 10_000, Issued: counts{"id": 1000, "sequence": 100},
		Users:     []protocol.CallerUser{{UID: "7", Issued: counts{"id": 1000, "sequence": 100}, Draws: []protocol.CallerDraw{orders(100)}}},
		Processes: []protocol.CallerProcess{{Serial: 1, Issued: counts{"id": 1000, "sequence": 100}}},
	}
	app, remote := counts{"id": 4_001_000, "sequence": 200}, counts{"sequence": 200, "key": 1, "uuid7": 30, "token": 10}
	now := protocol.Callers{
		UptimeMS: 12_000, IDCapacity: 8e6, Issued: counts{"id": 4_001_000, "sequence": 400, "key": 1, "uuid7": 30, "token": 10},
		Users: []protocol.CallerUser{
			{UID: "tcp", Issued: remote, Draws: []protocol.CallerDraw{{Kind: "key", Name: "links", Issued: 1}, orders(200)}},
			{UID: "7", Connections: 3, Lanes: 2, Issued: app, Draws: []protocol.CallerDraw{orders(200)}},
		},
		Processes: []protocol.CallerProcess{
			{Serial: 2, UID: "tcp", Address: "10.0.0.9", Issued: remote},
			{Serial: 1, UID: "7", PID: 41, Connections: 3, Lanes: 2, Issued: app},
		},
	}
	report := compare(before, now, &names{users: map[string]string{"7": "app"}, processes: map[uint64]string{1: "python3"}})
	report.Status.InHand = []protocol.ValuesInHand{{Kind: "sequence", Name: "orders", LastsMS: 20_000}, {Kind: "sequence", Name: "links"}}
	const want = `2.0M IDs/s (25.0% of capacity), 171 other values/s; lanes, not counted: 2
USER  IDS/S  SEQ/S  KEYS/S  OTHER/S  TOTAL  CONNS  LANES
app   2.0M   50     0       0        4.0M   3      2
tcp   0      100    0.5     20       241    0      0

SEQUENCE OR POOL  USER  VALUES/S  TOTAL  FREE   LASTS  IN HAND
orders            tcp   100       200    9,000  1m     20s
orders            app   50        200    9,000  1m     20s
links (pool)      tcp   0.5       1      -      -      -

PID  USER  IDS/S  SEQ/S  KEYS/S  OTHER/S  TOTAL  CONNS  LANES  PROCESS
41   app   2.0M   50     0       0        4.0M   3      2      python3
-    tcp   0      100    0.5     20       241    0      0      10.0.0.9
`
	if got := report.Summary() + tables(report, 0); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestAfterARestartRatesCountFromTheStart(t *testing.T) {
	before := protocol.Callers{StartedAt: time.Unix(1, 0), UptimeMS: 90_000, Issued: counts{"id": 10}}
	now := protocol.Callers{StartedAt: time.Unix(100, 0), UptimeMS: 500, Issued: counts{"id": 40}}
	if got := compare(before, now, newNames()).PerSecond["id"]; got != 80 {
		t.Errorf("got %v a second, want 80", got)
	}
}

func TestAProcessThatWasOmittedShowsNoFalseBurst(t *testing.T) {
	now := protocol.Callers{UptimeMS: 1000, Processes: []protocol.CallerProcess{{Serial: 1, Issued: counts{"id": 5000}}}}
	if got := compare(protocol.Callers{OmittedProcesses: 1}, now, newNames()).Processes[0].PerSecond["id"]; got != 0 {
		t.Errorf("got %v a second", got)
	}
}

func TestTablesKeepToTheirLinesAndCountWhatTheyLeaveOut(t *testing.T) {
	report := Report{Users: make([]User, 34), Draws: make([]Draw, 200), Processes: make([]Process, 1000), OmittedProcesses: 7}
	for limit := 12; limit < 100; limit++ {
		text := tables(report, limit)
		shown := strings.Count(text, "PID namespace")
		if strings.Count(text, "\n") != limit || shown == 0 || !strings.HasSuffix(text, fmt.Sprintf("and %d more\n", 1007-shown)) {
			t.Fatalf("within %d lines:\n%s", limit, text)
		}
	}
}

func TestFormatCount(t *testing.T) {
	for count, want := range map[uint64]string{0: "0", 999_999: "999,999", 1e6: "1.0M", 999_960_000: "1.0G", math.MaxUint64: "18.4E"} {
		if got := formatCount(count); got != want {
			t.Errorf("%d is %q, want %q", count, got, want)
		}
	}
}

func TestANameIsGivenOnlyToTheProcessThatConnected(t *testing.T) {
	const day = 24 * 60 * 60 * 1000
	own := newNames().pidNamespace
	for _, test := range []struct {
		why, namespace string
		connectedAtMS  int64
		want           string
	}{
		{"it has just connected", own, day, "top.test"},
		{"an earlier process had its PID", own, 0, ""},
		{"the daemon's PIDs are not ours", "pid:[1]", day, ""},
	} {
		n, process := newNames(), protocol.CallerProcess{PID: os.Getpid(), ConnectedAtMS: test.connectedAtMS}
		n.learn(protocol.Callers{UptimeMS: day, PIDNamespace: test.namespace, Processes: []protocol.CallerProcess{process}})
		if got := n.process(process); got != test.want {
			t.Errorf("%s: got %q, want %q", test.why, got, test.want)
		}
	}
}
