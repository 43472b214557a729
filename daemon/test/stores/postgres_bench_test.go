package stores

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/daemon/test/internal/harness"
)

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// rewrite does what a renewal and a block of a sequence do: it reads three keys, checks two and writes one.
func rewrite(b *testing.B, s store.Store, verb store.Verb, key string) (committing time.Duration, err error) {
	entries, err := s.Read(b.Context(), "fleet", "pulse", key)
	if err != nil {
		return 0, err
	}
	start := time.Now()
	_, err = s.Commit(b.Context(), entries[0].Check(), entries[1].Check(), store.Op{Verb: verb, Over: entries[2], Value: make([]byte, 300)})
	return time.Since(start), err
}

func foundFleet(b *testing.B, url string) store.Store {
	s := newPostgresStore(b, url, "idgen", harness.Patience, time.Minute)
	must(b, s.Prepare(b.Context()))
	_, err := s.Commit(b.Context(), store.Entry{Key: "fleet"}.Put(number(1)), store.Entry{Key: "pulse"}.Put(number(1)))
	must(b, err)
	return s
}

// BenchmarkPostgresBlock takes turns with a bare UPDATE, so that both meet the same disk and the same load.
func BenchmarkPostgresBlock(b *testing.B) {
	server := harness.StartPostgres(b, "fsync=on")
	url := server.URL("postgres")
	s := foundFleet(b, url)
	server.Exec(url, "CREATE TABLE counters (name text PRIMARY KEY, next bigint); INSERT INTO counters VALUES ('orders', 0)")
	conn, err := pgconn.Connect(b.Context(), url)
	must(b, err)
	defer conn.Close(b.Context())

	var bare, commits, blocks time.Duration
	for b.Loop() {
		start := time.Now()
		must(b, conn.ExecParams(b.Context(), "UPDATE counters SET next = next + 1000 WHERE name = $1 RETURNING next",
			[][]byte{[]byte("orders")}, nil, nil, nil).Read().Err)
		bare += time.Since(start)
		start = time.Now()
		committing, err := rewrite(b, s, store.Put, "sequences/orders")
		must(b, err)
		commits, blocks = commits+committing, blocks+time.Since(start)
	}
	b.ReportMetric(float64(bare.Microseconds())/float64(b.N), "bare-µs")
	b.ReportMetric(float64(commits)/float64(bare), "commit/bare")
	b.ReportMetric(float64(blocks)/float64(bare), "read+commit/bare")
}

// BenchmarkPostgresRenewals has 500 daemons renew at the same moment in each round, through PgBouncer.
func BenchmarkPostgresRenewals(b *testing.B) {
	server := harness.StartPostgres(b, "fsync=on")
	url := strings.Replace(server.URL("postgres"), server.Addr, harness.StartPgBouncer(b, server), 1)
	foundFleet(b, url)
	daemons := make([]store.Store, 500)
	for i := range daemons {
		daemons[i] = newPostgresStore(b, url, "idgen", harness.Patience, time.Minute)
	}
	round := func() {
		var renewals sync.WaitGroup
		for i, daemon := range daemons {
			renewals.Go(func() {
				if _, err := rewrite(b, daemon, store.Hold, fmt.Sprint("machines/", i)); err != nil {
					b.Error(err)
				}
			})
		}
		renewals.Wait()
	}
	tableSize := func() float64 {
		size, err := strconv.ParseFloat(server.Exec(url, "SELECT pg_total_relation_size('idgen.records') / 1024"), 64)
		must(b, err)
		return size
	}
	for range 10 {
		round()
	}
	before := tableSize()
	for b.Loop() {
		round()
	}
	b.ReportMetric(before, "KiB-before")
	b.ReportMetric(tableSize(), "KiB-after")
	b.ReportMetric(float64(b.N*len(daemons))/b.Elapsed().Seconds(), "renewals/s")
}
