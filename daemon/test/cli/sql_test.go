package cli_test

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/daemon/timetext"
	"example.com/idgen/protocol/layout"
)

// database is a real database, with the ways in which its SQL differs.
type database struct {
	name  string
	flags []string // of `idgen sql`
	query func(script string) (string, error)
	// install runs or reads the output of `idgen sql`. It returns how to write an ID's time as text, and a time's lowest ID.
	install   func(script string) (timeOf, lowest func(argument string) string)
	moment    string // the format of a time as an argument
	explain   string // a format that makes a query show how it is run
	usesIndex string // in the answer to explain
}

const shownTime = "2006-01-02T15:04:05.000Z"

func (db *database) run(t *testing.T, script string) string {
	t.Helper()
	output, err := db.query(script)
	if err != nil {
		t.Fatal(err)
	}
	return output
}

func (db *database) wantError(t *testing.T, script, part string) {
	t.Helper()
	output, err := db.query(script)
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("%.200s gives %q, %v; want an error with %q", script, output, err, part)
	}
}

func callLowest(moment string) string { return "idgen_lowest(" + moment + ")" }

func TestSQLInPostgreSQL(t *testing.T) {
	t.Parallel()
	server := harness.StartPostgres(t)
	url := server.NewDatabase(t)
	db := &database{name: "postgres", moment: "'2006-01-02 15:04:05.000000Z07:00'", explain: "ANALYZE orders; EXPLAIN %s", usesIndex: "Index Cond: ((id >= "}
	db.query = func(script string) (string, error) {
		return server.Query(url, "SET TIME ZONE 'Asia/Kolkata';\n"+script)
	}
	db.install = func(script string) (timeOf, lowest func(string) string) {
		db.run(t, "SET client_min_messages = warning; DROP FUNCTION IF EXISTS idgen_time, idgen_lowest;\n"+script)
		return func(id string) string {
			return "to_char(idgen_time(" + id + `) AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')`
		}, callLowest
	}
	checkSQL(t, db)
	wantOutput(t, db.run(t, codeBlocks(t, "schemes.md", "sql")[0]), "42761768140800000|2026-03-01 05:30:00+05:30")
}

func TestSQLInMySQL(t *testing.T) {
	t.Parallel()
	server := harness.StartMySQL(t)
	db := &database{name: "mysql", flags: []string{"--functions"}, moment: "'2006-01-02 15:04:05.000000'"}
	// EXPLAIN calls no stored function and so shows a scan. The count of rows read shows what a query really does.
	db.explain = `FLUSH STATUS; %s SELECT IF(SUM(VARIABLE_VALUE) < 100, 'few rows', 'a scan') FROM performance_schema.session_status
		WHERE VARIABLE_NAME IN ('Handler_read_next', 'Handler_read_rnd_next');`
	db.usesIndex = "few rows"
	db.query = func(script string) (string, error) { return server.Query("SET time_zone = '+05:30';\n" + script) }
	db.install = func(script string) (timeOf, lowest func(string) string) {
		db.run(t, script)
		return func(id string) string { return "CONCAT(REPLACE(idgen_time(" + id + "), ' ', 'T'), 'Z')" }, callLowest
	}
	checkSQL(t, db)
	checkProcedures(t, server)
}

// checkProcedures installs and uses the default SQL as a user who may not create functions, since the binary log is on.
func checkProcedures(t *testing.T, server *harness.MySQL) {
	root := &database{query: server.Query}
	wantOutput(t, root.run(t, "DROP FUNCTION idgen_time; CREATE USER app; GRANT ALL ON test.* TO app; SELECT @@log_bin, @@log_bin_trust_function_creators"), "1|0")
	app := &database{query: func(script string) (string, error) { return server.QueryAs("app", script) }}
	d := harness.NewDaemon(t)
	script := d.Run("sql", "mysql")
	app.run(t, script+script)
	wantOutput(t, app.run(t, `CALL idgen_lowest('2026-03-01', @first); CALL idgen_lowest('2026-04-01', @end); CALL idgen_time(@end - 1, @time);
		SELECT id, @time FROM orders WHERE id >= @first AND id < @end`), "42761768140800000|2026-03-31 23:59:59.999")
	forManyRows := regexp.MustCompile(`(?m)^--   (IF\(.*)$`).FindStringSubmatch(script)[1]
	wantOutput(t, app.run(t, "SELECT "+forManyRows+" FROM orders WHERE id IN (7, 42761768140800000) ORDER BY id"), "NULL\n2026-03-01 00:00:00.000000")
	app.wantError(t, "CALL idgen_lowest('2025-12-31', @first)", "rows from before 2026-01-01T00:00:00Z have no idgen IDs")
	app.wantError(t, "CALL idgen_time(7, @time)", "not an idgen ID")
	app.wantError(t, d.Run("sql", "mysql", "--functions"), "ERROR 1419")
}

func TestSQLInSQLite(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("sqlite3"); err != nil {
		harness.Skip(t, "sqlite3", "install the package sqlite3")
	}
	file := t.TempDir() + "/shop.db"
	db := &database{name: "sqlite", moment: "'" + shownTime + "'", explain: "EXPLAIN QUERY PLAN %s", usesIndex: "(id>? AND id<?)"}
	db.query = func(script string) (string, error) {
		shell := exec.CommandContext(t.Context(), "sqlite3", "-bail", file)
		shell.Stdin = strings.NewReader(script)
		output, err := shell.CombinedOutput()
		if err != nil {
			return "", fmt.Errorf("%w: %s", err, output)
		}
		return strings.TrimSpace(string(output)), nil
	}
	db.install = func(script string) (timeOf, lowest func(string) string) {
		expressions := regexp.MustCompile(`(?m)^SELECT (.*);$`).FindAllStringSubmatch(script, -1)
		return func(id string) string { return strings.ReplaceAll(expressions[0][1], ":id", id) },
			func(moment string) string { return strings.ReplaceAll(expressions[1][1], ":time", moment) }
	}
	checkSQL(t, db)
}

// checkSQL compares the database's answers with those of package layout. It leaves the SQL of the default layout installed.
func checkSQL(t *testing.T, db *database) {
	random := rand.New(rand.NewPCG(1, 2))
	// Keys that are older than --since are refused even where the epoch has room for them.
	timeOf, lowest := db.install(harness.NewDaemon(t).Run(append([]string{"sql", db.name, "--since", "2026-03-01"}, db.flags...)...))
	db.wantError(t, "SELECT "+lowest(time.Date(2026, time.February, 28, 0, 0, 0, 0, time.UTC).Format(db.moment)), "rows from before 2026-03-01T00:00:00Z")
	db.wantError(t, "SELECT "+timeOf("42761768140799999"), "not an idgen ID")
	for _, c := range []struct {
		name, epoch string
		unsigned    bool
	}{
		{name: "js53"}, {name: "sonyflake"}, {name: "compact56"}, {name: "snowflake", epoch: "1288834974657"}, {name: "thread", unsigned: true}, {name: "thread"},
	} {
		// The layout comes from a running daemon, as it does for a user.
		flags := []string{"--layout", c.name, fmt.Sprint("--unsigned=", c.unsigned)}
		l, err := layout.Parse(c.name)
		if c.epoch != "" {
			flags = append(flags, "--epoch", c.epoch)
			l.Epoch, err = timetext.ParseEpoch(c.epoch)
		}
		if err != nil {
			t.Fatal(err)
		}
		l.Unsigned = c.unsigned && db.name != "sqlite" // SQLite has no integers beyond the sign bit.
		timeOf, lowest = db.install(harness.StartDaemon(t, flags...).Run(append([]string{"sql", db.name}, db.flags...)...))

		shift := l.Shift(layout.Time)
		var script, want strings.Builder
		for i := range 100 {
			first := uint64(time.Hour / l.Tick) // No old key reaches that far.
			tick := first + random.Uint64N(uint64(l.LastTick())-first+1)
			if i < 2 {
				tick = max(first, uint64(i)*uint64(l.LastTick()))
			}
			began := l.Epoch.Add(time.Duration(tick) * l.Tick)
			within := began.Add(time.Duration(random.Int64N(l.Tick.Milliseconds())) * time.Millisecond)
			id := tick<<shift | random.Uint64N(1<<shift)
			fmt.Fprintf(&script, "SELECT %s, %s;\n", timeOf(fmt.Sprint(id)), lowest(within.Format(db.moment)))
			fmt.Fprintf(&want, "%s|%d\n", began.Format(shownTime), tick<<shift)
		}
		wantOutput(t, db.run(t, script.String())+"\n", want.String())
		db.wantError(t, "SELECT "+lowest(l.Epoch.Add(-time.Millisecond).Format(db.moment)), "have no idgen IDs; select them by a column of times")
		db.wantError(t, "SELECT "+timeOf("2147483647"), "not an idgen ID")
	}
	checkRange(t, db, lowest)
}

// checkRange selects the one row of March from a table that also has the last ID of February and the first of April.
func checkRange(t *testing.T, db *database, lowest func(string) string) {
	const firstOfMarch, firstOfApril = 42761768140800000, 65229815808000000
	rows := fmt.Sprintf("(%d), (%d), (%d)", firstOfMarch-1, firstOfMarch, firstOfApril)
	for i := range 2000 { // so that the index is worth using
		rows += fmt.Sprintf(", (%d), (%d)", i, firstOfApril+1+i)
	}
	db.run(t, "CREATE TABLE orders (id BIGINT PRIMARY KEY); INSERT INTO orders VALUES "+rows+";")
	march := time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)
	query := fmt.Sprintf("SELECT id FROM orders WHERE id >= %s AND id < %s;", lowest(march.Format(db.moment)), lowest(march.AddDate(0, 1, 0).Format(db.moment)))
	wantOutput(t, db.run(t, query), fmt.Sprint(firstOfMarch))
	wantText(t, db.run(t, fmt.Sprintf(db.explain, query)), db.usesIndex)
	if plan := db.run(t, fmt.Sprintf(db.explain, strings.NewReplacer("id >=", "id + 0 >=", "id <", "id + 0 <").Replace(query))); strings.Contains(plan, db.usesIndex) {
		t.Errorf("a query that cannot use the key seems to: %s", plan)
	}

	// The small keys read as IDs of the epoch's first moment, but no span of time has them.
	wantOutput(t, db.run(t, "SELECT count(*) FROM orders WHERE id >= "+lowest(march.AddDate(0, -2, 0).Format(db.moment))), "2003")
	afterTheEnd := lowest(march.AddDate(100, 0, 0).Format(db.moment))
	wantOutput(t, db.run(t, "SELECT count(*) FROM orders WHERE id < "+afterTheEnd+";"), "4003")
}
