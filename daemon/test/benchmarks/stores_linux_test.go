package benchmarks

import (
	"context"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// startPostgres starts a server that writes to disk, with a table for bareUpdate. It returns nil if PostgreSQL is not installed.
func (b *benchmark) startPostgres() *harness.Postgres {
	installed := false
	if b.t.Run("postgres", func(t *testing.T) { installed = harness.StartPostgres(t) != nil }); !installed {
		return nil
	}
	p := harness.StartPostgres(b.t, "fsync=on")
	url := p.URL("postgres")
	version, _, _ := strings.Cut(strings.TrimSpace(p.Exec(url, "SHOW server_version")), " ")
	b.versions = append(b.versions, "PostgreSQL "+version)
	p.Exec(url, "CREATE TABLE counters (name text PRIMARY KEY, next bigint); INSERT INTO counters VALUES ('orders', 0)")
	return p
}

func (b *benchmark) startPostgresMember() *server {
	if b.postgres() == nil {
		return nil
	}
	return b.startDaemon(b.postgres().NewFleet(b.t).Flags()...)
}

// blockTrials time a block of a sequence on each store, and what an application would do in its place.
func (b *benchmark) blockTrials() []trial {
	postgresMember := lazily(b.startPostgresMember)
	return []trial{
		b.block(onPostgres, postgresMember),
		{name: "bare update", server: postgresMember, run: b.bareUpdate},
		b.block(onConsul, func() *server { return b.startMember(0) }),
		b.block(onEmbedded, func() *server { return b.startDaemon() }),
	}
}

// block draws from a sequence of which each value takes a block. Its figure leaves out the round trip to the daemon, which an ID shows.
func (b *benchmark) block(store string, start func() *server) trial {
	var issued ledger
	return trial{name: "block on " + store, server: lazily(func() *server {
		s := start()
		if s != nil {
			s.daemon.Run("sequence", "create", "strict", "--block", "1")
		}
		return s
	}), run: func(s *server) figures {
		ids, _ := b.run(s, b.window/5, b.connect(s, b.ids(1)(s, 0, 1)...))
		values, _ := b.run(s, b.window, b.connect(s, frame(protocol.OpSequence, 1, "strict", readRuns(b.recorder(&issued)))))
		return figures{medianCall: values[medianCall] - ids[medianCall]}
	}}
}

func (b *benchmark) bareUpdate(*server) figures {
	ctx := context.Background()
	conn, err := pgconn.Connect(ctx, b.postgres().URL("postgres"))
	b.must(err)
	defer conn.Close(ctx)
	result, _ := b.run(nil, b.window, worker{step: func() (int, error) {
		const update = "UPDATE counters SET next = next + 1000 WHERE name = $1 RETURNING next"
		return 1, conn.ExecParams(ctx, update, [][]byte{[]byte("orders")}, nil, nil, nil).Read().Err
	}})
	return result
}

// manyRenewals takes its figures from a benchmark of package stores, in which 500 daemons renew 20 times.
// It has none if that was skipped for lack of PostgreSQL or PgBouncer.
func (b *benchmark) manyRenewals(*server) figures {
	words := strings.Fields(output(b.t, exec.Command("go", "test", "../stores", "-vet=off", "-run", "^$", "-bench", "PostgresRenewals", "-benchtime", "20x")))
	found := figures{}
	for unit, f := range map[string]figure{"renewals/s": rate, "KiB-before": tableBefore, "KiB-after": tableAfter} {
		i := slices.Index(words, unit)
		if i < 1 {
			return nil
		}
		value, err := strconv.ParseFloat(words[i-1], 64)
		b.must(err)
		if f != rate {
			value *= 1024
		}
		found[f] = value
	}
	return found
}
