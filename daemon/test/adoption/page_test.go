package adoption

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
)

// shop has five years of orders in no strict order of time, with two items each. An item notes the label of its order.
const shop = `
CREATE TABLE orders (id bigserial PRIMARY KEY, created_at timestamptz NOT NULL DEFAULT clock_timestamp(), label serial);
CREATE TABLE items (order_id bigint NOT NULL REFERENCES orders, label int);
CREATE INDEX ON items (order_id);
INSERT INTO orders (created_at) SELECT now() - interval '5 years' * n / 5000 - interval '1 hour' * (n * 7 % 30) FROM generate_series(5000, 1, -1) n;
INSERT INTO items SELECT id, label FROM orders, generate_series(1, 2);`

// writes adds an order with an item, and an item to an old order.
const writes = `
WITH added AS (INSERT INTO orders DEFAULT VALUES RETURNING id, label) INSERT INTO items SELECT * FROM added;
INSERT INTO items SELECT id, label FROM orders WHERE label = (SELECT 1 + floor(random() * 5000)::int) FOR KEY SHARE;`

func TestTheMigrationPageTakesATableToIdgenUnderWrites(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(harness.Root(t) + "/docs/migrating.md")
	check(t, err)
	_, section, _ := strings.Cut(string(page), "### A PostgreSQL table")
	section, _, _ = strings.Cut(section, "\n#")
	server := harness.SharedPostgres(t)
	server.Exec(server.URL("postgres"), "CREATE DATABASE shop")
	db := database{server: server, url: server.URL("shop")}
	server.Exec(db.url, shop)

	// The default epoch is refused, with one that fits.
	times := server.Exec(db.url, "SELECT created_at FROM orders")
	refused := harness.StartDaemon(t).Exec(harness.Command{Args: []string{"backfill"}, Stdin: times + "\n2019-06-01"})
	wantRefusal(t, refused, "--epoch 2019-01-01")
	d := harness.NewDaemon(t, harness.NewFleet(t).Flags("--epoch", "2019-01-01")...).Start()
	if founded := d.Run("init", "--timeout", "1m"); !strings.Contains(founded, "2019-01-01; no ID can stand for an earlier time, and this cannot change") {
		t.Errorf("init says:\n%s", founded)
	}

	var done atomic.Bool
	var rounds atomic.Int64
	var writer sync.WaitGroup
	stop := func() { done.Store(true); writer.Wait() }
	defer stop()
	writer.Go(func() {
		for ; !done.Load(); rounds.Add(1) {
			if err := db.want(strings.Repeat(writes, 20), ""); err != nil {
				t.Error(err)
			}
		}
	})
	host, port, _ := net.SplitHostPort(server.Addr)
	check(t, os.Symlink(harness.Binary(t), filepath.Join(d.Dir, "idgen")))
	steps := regexp.MustCompile("(?s)```(sh|sql)\n(.*?)```").FindAllStringSubmatch(section, -1)
	for _, step := range steps {
		started := rounds.Load()
		harness.Eventually(t, "more writes", func() error {
			if rounds.Load() == started {
				return fmt.Errorf("there were %d rounds", started)
			}
			return nil
		})
		if step[1] == "sql" {
			server.Exec(db.url, step[2])
			continue
		}
		shell := exec.CommandContext(t.Context(), "bash", "-e", "-o", "pipefail", "-c", step[2])
		shell.Dir = d.Dir
		shell.Env = harness.Environ("PATH="+d.Dir+":"+os.Getenv("PATH"), "IDGEN_SOCKET="+d.Socket, "IDGEN_TIMEOUT=60s", "PGHOST="+host, "PGPORT="+port, "PGUSER=postgres")
		if output, err := shell.CombinedOutput(); err != nil || strings.Contains(string(output), "ERROR") {
			t.Fatalf("%s: %v\n%s", step[2], err, output)
		}
	}
	stop()

	// Every key is an ID of its row's time, no write is lost, and each item has kept its order.
	added := 20 * rounds.Load()
	check(t, db.want(`SELECT count(*), max(abs(extract(epoch FROM idgen_time(id) - created_at))) FILTER (WHERE label <= 5000) < 0.001,
		count(*) FILTER (WHERE idgen_time(id) < created_at - interval '1 minute') FROM orders`, fmt.Sprintf("%d|t|0", 5000+added)))
	check(t, db.want("SELECT count(*) FROM items JOIN orders ON id = order_id AND items.label = orders.label", fmt.Sprint(10_000+2*added)))
	check(t, db.want(`SELECT count(*) FILTER (WHERE id >= idgen_lowest(first) AND id < idgen_lowest(first + '1 year')) = count(*) FILTER (WHERE within), bool_or(within)
		FROM orders, date_trunc('year', now() - interval '3 years') first, LATERAL (SELECT created_at >= first AND created_at < first + '1 year') w(within)`, "t|t"))
}
