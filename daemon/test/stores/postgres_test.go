package stores

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/daemon/internal/store/postgres"
	"example.com/idgen/daemon/test/internal/harness"
)

func newPostgresStore(t testing.TB, url, schema string, timeout, holdTTL time.Duration) *postgres.Store {
	t.Helper()
	s, err := postgres.New(url, schema, timeout, holdTTL)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func openPostgres(t *testing.T, url string) subject {
	t.Helper()
	return subject{t, newPostgresStore(t, url, "idgen", harness.Patience, time.Hour)}
}

func (s subject) prepare() error { return s.Store.(*postgres.Store).Prepare(s.Context()) }

func preparedPostgres(t *testing.T, url string) subject {
	t.Helper()
	s := openPostgres(t, url)
	s.is(s.prepare(), nil)
	return s
}

// says fails unless the error has the text.
func (s subject) says(err error, text string) {
	s.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		s.Fatalf("got the error %v, want one with %q", err, text)
	}
}

func TestPostgresKeepsTheContract(t *testing.T) {
	t.Parallel()
	// None of these defaults may matter.
	server := harness.StartPostgres(t, "default_transaction_isolation=serializable", "synchronous_commit=off", "search_path=elsewhere")
	url := server.NewDatabase(t)
	for name, address := range map[string]func(*testing.T) string{
		"directly":          func(*testing.T) string { return server.Addr },
		"through PgBouncer": func(t *testing.T) string { return harness.StartPgBouncer(t, server) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url := strings.Replace(url, server.Addr, address(t), 1)
			keepsTheSharedContract(t, func(t *testing.T) opener {
				schema := "fleet_" + strings.ToLower(rand.Text())
				return func(holdTTL time.Duration) subject {
					s := subject{t, newPostgresStore(t, url, schema, harness.Patience, holdTTL)}
					s.is(s.prepare(), nil)
					return s
				}
			})
		})
	}
}

func TestPostgres(t *testing.T) {
	t.Parallel()
	server := harness.StartPostgres(t)
	for name, test := range map[string]func(t *testing.T, server *harness.Postgres, url string){
		"no schema":   aMissingSchemaOrTableIsAnEmptyStore,
		"rights":      aDaemonNeedsOnlyRightsToTheRows,
		"connections": atMostTwoConnectionsAreUsed,
		"deadline":    aBlockedStatementEndsOnBothSides,
		"passwords":   aReplacedPasswordFileIsReadAndNeverShown,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, server, server.NewDatabase(t))
		})
	}
}

func aMissingSchemaOrTableIsAnEmptyStore(t *testing.T, server *harness.Postgres, url string) {
	s := openPostgres(t, url)
	for _, drop := range []string{"DROP TABLE idgen.records", "DROP SCHEMA idgen CASCADE", ""} {
		s.equal(s.read("a"), store.Entry{Key: "a"})
		entries, err := s.List(t.Context(), "")
		s.is(err, nil)
		s.equal(len(entries), 0)
		_, err = s.Commit(t.Context(), s.op(store.Hold, "a", 1))
		s.says(err, "idgen init")
		s.is(s.LetGo(t.Context()), nil)

		s.is(s.prepare(), nil)
		written := s.write(store.Put, "a", 1)
		s.is(s.prepare(), nil)
		s.equal(s.read("a"), written)
		server.Exec(url, drop)
	}
}

func aDaemonNeedsOnlyRightsToTheRows(t *testing.T, server *harness.Postgres, url string) {
	server.Exec(url, "CREATE ROLE rows LOGIN PASSWORD 'secret'")
	s := openPostgres(t, strings.Replace(url, "postgres@", "rows:secret@", 1))
	s.is(s.prepare(), store.ErrDenied)
	preparedPostgres(t, url)
	for _, grant := range []string{"USAGE ON SCHEMA idgen", "SELECT, INSERT, UPDATE ON idgen.records"} {
		_, err := s.Read(t.Context(), "a")
		s.is(err, store.ErrDenied)
		_, err = s.List(t.Context(), "")
		s.is(err, store.ErrDenied)
		server.Exec(url, "GRANT "+grant+" TO rows")
	}
	s.is(s.prepare(), nil)
	readsShowWhatWasCommitted(s)
	lettingGoEndsHoldsAndKeepsValues(s)
}

const ownBackends = "FROM pg_stat_activity WHERE application_name = 'idgen' AND datname = current_database()"

func atMostTwoConnectionsAreUsed(t *testing.T, server *harness.Postgres, url string) {
	s := preparedPostgres(t, url)
	s.write(store.Put, "a", 1)
	s.equal(server.Exec(url, "SELECT count(*) "+ownBackends), "1")
	concurrentHoldsHaveOneHolder(s)
	s.equal(server.Exec(url, "SELECT count(*) <= 2 "+ownBackends), "t")
}

func aBlockedStatementEndsOnBothSides(t *testing.T, server *harness.Postgres, url string) {
	s := preparedPostgres(t, url)
	op := s.op(store.Put, "a", 1)
	blocker, err := pgconn.Connect(t.Context(), url+"?application_name=blocker")
	s.is(err, nil)
	defer blocker.Close(t.Context())
	s.is(blocker.Exec(t.Context(), "BEGIN; LOCK idgen.records").Close(), nil)

	_, err = newPostgresStore(t, url, "idgen", time.Second, time.Hour).Commit(t.Context(), op)
	s.says(err, "PostgreSQL at "+server.Addr)
	harness.Eventually(t, "the server to give up", func() error {
		if waiting := server.Exec(url, "SELECT count(*) "+ownBackends+" AND wait_event_type = 'Lock'"); waiting != "0" {
			return fmt.Errorf("%s statements wait", waiting)
		}
		return nil
	})
}

func aReplacedPasswordFileIsReadAndNeverShown(t *testing.T, server *harness.Postgres, url string) {
	server.Exec(url, "CREATE ROLE rotated LOGIN PASSWORD 'new-secret'")
	url, file := strings.Replace(url, "postgres@", "rotated@", 1), filepath.Join(t.TempDir(), "pgpass")
	subject{T: t}.is(os.WriteFile(file, []byte("*:*:*:*:old-secret\n"), 0o600), nil)
	s := openPostgres(t, url+"?passfile="+file)
	for _, refused := range []subject{s, openPostgres(t, strings.Replace(url, "@", ":old-secret@", 1))} {
		_, err := refused.Read(t.Context(), "a")
		s.is(err, store.ErrDenied)
		s.equal(strings.Contains(err.Error(), "secret"), false)
	}
	s.is(os.WriteFile(file, []byte("*:*:*:*:new-secret\n"), 0o600), nil)
	s.read("a")
}

func TestPostgresCommitsDurablyWhateverItsDefault(t *testing.T) {
	t.Parallel()
	server := harness.StartPostgres(t, "synchronous_commit=off", "wal_writer_delay=10s")
	s := preparedPostgres(t, server.URL("postgres"))
	for value := range 5 {
		s.write(store.Put, "a", value)
	}
	server.Kill()
	server.Start()
	s.equal(s.read("a").Value, number(4))
}

// The server is this test's alone, since an open transaction anywhere on it keeps pages from being pruned.
func TestRenewalsDoNotGrowThePostgresTable(t *testing.T) {
	t.Parallel()
	server := harness.StartPostgres(t, "autovacuum=off")
	url := server.URL("postgres")
	s := preparedPostgres(t, url)
	sizeAfter := func(rounds int) string {
		for range rounds {
			for i := range 50 {
				op := s.op(store.Hold, fmt.Sprint("machines/", i), 0)
				op.Value = make([]byte, 300)
				s.commit(nil, op)
			}
		}
		return server.Exec(url, "SELECT pg_total_relation_size('idgen.records')")
	}
	s.equal(sizeAfter(3), sizeAfter(20))
}
