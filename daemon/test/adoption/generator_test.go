package adoption

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol/layout"
)

// testClock takes the place of the server's in a script. It can be set off, stopped, and made slow to answer.
const testClock = `CREATE FUNCTION public.test_clock() RETURNS timestamptz LANGUAGE plpgsql AS $$
DECLARE
  answer timestamptz := coalesce(current_setting('test.stopped', true)::timestamptz, clock_timestamp())
    + coalesce(current_setting('test.shift', true), '0')::interval;
BEGIN
  IF current_setting('test.slow', true) = 'on' THEN
    PERFORM pg_sleep(0.002);
    answer := date_bin('20 ms', answer, 'epoch');
  END IF;
  RETURN answer;
END $$;
`

const createRows = "CREATE TABLE rows (id bigint PRIMARY KEY DEFAULT idgen_next());"

func insert(count int) string {
	return fmt.Sprintf("INSERT INTO rows SELECT FROM generate_series(1, %d);", count)
}

func stoppedAt(moment time.Time) string {
	return "SET test.stopped = '" + moment.Format(time.RFC3339Nano) + "';"
}

// A database has a generator installed.
type database struct {
	server      *harness.Postgres
	url, script string
}

// install gives a new database the generator shop, under the name of that database, since tests share a cluster.
func install(t *testing.T, server *harness.Postgres, script string) database {
	t.Helper()
	db := database{server: server, url: server.NewDatabase(t)}
	db.script = "SET client_min_messages = warning;" + strings.ReplaceAll(script, "shop", db.name())
	server.Exec(db.url, testClock+db.script+createRows)
	return db
}

func (db database) name() string { return db.url[strings.LastIndex(db.url, "/")+1:] }

// move returns the statement that moves this database's generator.
func (db database) move() string { return "SELECT idgen_generator.move_here('" + db.name() + "');" }

func (db database) drop() {
	db.server.Exec(db.server.URL("postgres"), "DROP DATABASE "+db.name()+" WITH (FORCE)")
}

// empty returns another database, in which the script has yet to be run.
func (db database) empty() database {
	name := db.name() + "_empty"
	db.server.Exec(db.server.URL("postgres"), "CREATE DATABASE "+name)
	db.server.Exec(db.server.URL(name), testClock)
	return database{db.server, db.server.URL(name), db.script}
}

// fails returns an error unless a script fails with a message.
func (db database) fails(script, part string) error {
	if output, err := db.server.Query(db.url, script); err == nil || !strings.Contains(err.Error(), part) {
		return errors.Join(fmt.Errorf("a copy gives %q", output), err)
	}
	return nil
}

// on returns the database of the same name on another server.
func (db database) on(server *harness.Postgres) database {
	return database{server, server.URL(db.name()), db.script}
}

// want returns an error unless a script succeeds with the given output.
func (db database) want(script, want string) error {
	got, err := db.server.Query(db.url, script)
	if err == nil && got != want {
		return fmt.Errorf("%s gives %q, want %q", script, got, want)
	}
	return err
}

// refuses returns an error unless a script fails as in a copy.
func (db database) refuses(script string) error {
	return db.fails(script, "--generator OTHER_NAME`. If no other has it, or that has stopped for good, run SELECT idgen_generator.move_here(")
}

func (db database) atOnce(sessions int, script string) error {
	errs := make([]error, sessions)
	var all sync.WaitGroup
	for i := range sessions {
		all.Go(func() { errs[i] = db.want(script, "") })
	}
	all.Wait()
	return errors.Join(errs...)
}

// copied returns a copy of the database under another name.
func (db database) copied() database {
	name := db.name() + "_copy"
	db.server.Exec(db.server.URL("postgres"), "CREATE DATABASE "+name+" TEMPLATE "+db.name())
	return database{db.server, db.server.URL(name), db.script}
}

// A safeguard is one of the generator's SQL. Its promise holds, and no longer does once the text is replaced.
type safeguard struct {
	text, replacement string // the first is a pattern
	promise           func(database) error
	failure           string
}

var safeguards = map[string]safeguard{
	"one-turn-at-a-time": {`PERFORM pg_advisory_xact_lock.*`, "", func(db database) error {
		return db.atOnce(4, "SET test.slow = on;"+insert(100))
	}, "duplicate key"},
	"never-goes-back": {`IF tick > slot`, "IF tick <> slot", func(db database) error {
		// The clock steps back, stays there while several ticks fill, and returns.
		return db.want(stoppedAt(time.Now().Add(time.Minute))+insert(10)+"SET test.shift = '-1 hour';"+insert(200)+"SET test.shift = '0';"+insert(10), "")
	}, "duplicate key"},
	"full-ticks-end": {`IF slot & \d+ >= \d+ OR`, "IF", func(db database) error {
		return db.want(stoppedAt(time.Now().Add(time.Minute))+insert(200), "")
	}, "duplicate key"},
	"starts-above-earlier-holders": {`least_tick, \d+\)`, "least_tick)", func(db database) error {
		return db.want("SET test.stopped = '2025-06-01'; SELECT idgen_time(idgen_next()) > now() - interval '1 hour'", "t")
	}, "not an idgen ID"},
	"refuses-in-a-copy": {`IF installed IS DISTINCT FROM .* THEN`, "IF false THEN", func(db database) error {
		// The slot is ahead of the clock, so that the copy has no turn to make.
		return cmp.Or(db.want("SET test.shift = '1 hour';"+insert(1), ""), db.copied().refuses(insert(1)))
	}, "a copy gives"},
	"no-install-over-a-copy": {`NOT EXISTS \(.* machine = \d+\)`, "true", func(db database) error {
		again, copied := db.want(db.script+insert(1), ""), db.copied()
		db.drop() // as if it were in another cluster
		return cmp.Or(again, copied.refuses(db.script))
	}, "a copy gives"},
	"old-scripts-do-not-install": {`AND public.test_clock\(\) < .*`, "", func(db database) error {
		const later = "SET test.shift = '16 minutes';"
		again, staging := db.want(later+db.script+insert(1), ""), db.empty()
		db.drop()
		return cmp.Or(again, staging.refuses(later+db.script), staging.refuses("SELECT idgen_next()"), staging.want(db.move()+createRows+insert(1), ""))
	}, "a copy gives"},
	"once-in-a-cluster": {`AND idgen_generator.neighbour\(\) IS NULL`, "", func(db database) error {
		return cmp.Or(db.empty().fails(db.script, "The database "+db.name()+" has it"), db.want(insert(1), ""))
	}, "a copy gives"},
	"moves-only-the-named-one": {`IF generator IS .* THEN`, "IF false THEN", func(db database) error {
		return db.fails("SELECT idgen_generator.move_here('staging')", "--generator staging")
	}, "a copy gives"},
	"no-move-beside-the-original": {`IF idgen_generator.neighbour.* THEN`, "IF false THEN", func(db database) error {
		return db.copied().fails(db.move(), "drop or rename that first")
	}, "a copy gives"},
	"skips-when-it-moves": {`settle\(10000, .*`, "settle(1, 0);", func(db database) error {
		// The original went on for five seconds by a clock that was ahead.
		now, successor := stoppedAt(time.Now()), db.copied()
		last := db.server.Exec(db.url, now+"SET test.shift = '5 s'; SELECT idgen_next()")
		db.drop()
		return successor.want(now+db.move()+"SELECT idgen_next() > "+last, "t")
	}, `gives "f"`},
}

func TestEachSafeguardOfTheGeneratorIsNeeded(t *testing.T) {
	t.Parallel()
	template, err := os.ReadFile(harness.Root(t) + "/cmd/idgen/internal/sqltime/generator.sql.tmpl")
	check(t, err)
	marks := regexp.MustCompile(`safeguard:(\S+)`).FindAllStringSubmatch(string(template), -1)
	wantEqual(t, "marks", len(marks), len(safeguards))

	// The generator takes a number that a daemon has just used, in a layout with only 64 IDs a tick.
	d := harness.StartDaemon(t, "--layout", "compact56", "--machines", "7")
	d.Run("next")
	d.Stop()
	d.Flags = []string{"--layout", "compact56", "--machines", "8"}
	script := d.Start().WaitReady().Run("sql", "postgres", "--generator", "shop", "--machine", "7")
	script = strings.ReplaceAll(script, "clock_timestamp()", "public.test_clock()")
	server := harness.SharedPostgres(t)
	for _, mark := range marks {
		t.Run(mark[1], func(t *testing.T) {
			s := safeguards[mark[1]]
			check(t, s.promise(install(t, server, script)))
			mutant := regexp.MustCompile(s.text).ReplaceAllLiteralString(script, s.replacement)
			if err := s.promise(install(t, server, mutant)); err == nil || !strings.Contains(err.Error(), s.failure) {
				t.Errorf("without the safeguard, the result is %v", err)
			}
		})
	}
}

func TestTheGeneratorFollowsEachLayout(t *testing.T) {
	t.Parallel()
	server := harness.SharedPostgres(t)
	for i, flags := range [][]string{{"sonyflake"}, {"thread", "--unsigned"}, {"time:41,counter:3,shard:8,machine:7,thread:2"}} {
		l, err := layout.Parse(flags[0])
		check(t, err)
		shard := l.Size(layout.Shard) - 1
		result := generator(harness.StartDaemon(t, append([]string{"--layout"}, flags...)...), fmt.Sprint("layout", i), "--shard", fmt.Sprint(shard))
		number, began := numberOf(t, result), time.Now().Add(-l.Tick)
		ids := idsIn(server.Exec(server.NewDatabase(t), result.Stdout+"SELECT idgen_next() FROM generate_series(1, 2000)"))
		wantEqual(t, "IDs", len(ids), 2000)
		for i, id := range ids {
			got, err := l.Decode(id.First)
			if err != nil || i > 0 && id.First <= ids[i-1].First || got.Time.Before(began) || got.Time.After(time.Now()) ||
				strconv.FormatUint(got.Fields[layout.Machine], 10) != number || got.Fields[layout.Shard] != shard {
				t.Fatalf("%s: ID %d is %+v, %v", l, i, got, err)
			}
		}
	}
}

func TestTheGeneratorThroughLoadCrashesAndCopies(t *testing.T) {
	t.Parallel()
	d, server := harness.StartDaemon(t), harness.StartPostgres(t, "wal_keep_size=256")
	db := install(t, server, d.Run("sql", "postgres", "--generator", "shop"))
	check(t, db.atOnce(4, insert(size(10_000, 1_000_000))))

	// What an open transaction drew is lost in the crash, and must not come back.
	drawn := server.Exec(db.url, "BEGIN; SELECT max(idgen_next()) FROM generate_series(1, 1000)")
	server.Kill()
	check(t, db.on(server.Start()).want("SELECT idgen_next() > "+drawn, "t"))

	dumped := database{server: server, url: server.NewDatabase(t)}
	server.Exec(dumped.url, server.Tool("pg_dump", "--exclude-table-data", "rows", db.url))
	check(t, dumped.refuses(insert(1)))
	check(t, dumped.want("SET client_min_messages = warning;"+d.Run("sql", "postgres", "--generator", "staging")+insert(1), ""))

	// A dump of only the schema has not even the place of the original.
	bare := db.empty()
	server.Exec(bare.url, "DROP FUNCTION test_clock;"+server.Tool("pg_dump", "--schema-only", db.url))
	check(t, bare.refuses(insert(1)))

	// Each of these takes the original's address, so that only its files or its timeline tell it apart.
	backup, pointInTime, standby := server.BaseBackup(), server.BaseBackup(), server.StartStandby()
	standby.StopFollowing()
	files := server.Exec(db.url, "SELECT date_part('epoch', (pg_stat_file('PG_VERSION')).modification)")
	server.Exec(db.url, "SELECT pg_create_restore_point('before');"+insert(10)+"SELECT pg_switch_wal()")
	last := server.Exec(db.url, "SELECT max(id) FROM rows")
	standby.Promote()
	pointInTime.Replace(server).RecoverTo(server, "before")
	for _, successor := range []func() *harness.Postgres{
		func() *harness.Postgres { return pointInTime },
		func() *harness.Postgres {
			// A backup that is kept as an archive keeps the dates of its files.
			backup.Replace(pointInTime).Start().Exec(backup.URL("postgres"), "COPY (SELECT WHERE false) TO PROGRAM 'touch -d @"+files+" PG_VERSION'")
			return backup
		},
		func() *harness.Postgres { standby.Stop(); return standby.Replace(backup).Start() },
	} {
		copied := db.on(successor())
		check(t, copied.refuses(insert(1)))
		check(t, copied.want(db.move()+insert(1)+"SELECT max(id) > "+last+" FROM rows", "t"))
	}
}

func TestAnOwnerInstallsTheGeneratorAndAnyWriterUsesIt(t *testing.T) {
	t.Parallel()
	server := harness.SharedPostgres(t)
	server.Exec(server.URL("postgres"), "CREATE ROLE owner; CREATE ROLE writer; CREATE DATABASE owned OWNER owner; COMMENT ON DATABASE owned IS 'Ann''s'")
	db := database{server: server, url: server.URL("owned")}
	script, move := harness.StartDaemon(t).Run("sql", "postgres", "--generator", "owned"), db.move()
	check(t, db.want("SET ROLE owner;"+script+createRows+"GRANT INSERT ON rows TO writer", ""))
	const locks = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory';"
	check(t, db.want("SET ROLE writer; SET search_path = ''; BEGIN; INSERT INTO public.rows DEFAULT VALUES;"+locks+"COMMIT", "0"))
	server.Exec(server.URL("postgres"), "ALTER DATABASE owned RENAME TO renamed")
	db.url = server.URL("renamed")
	check(t, db.refuses(insert(1)))
	check(t, db.fails("SET ROLE writer;"+move, "permission denied"))
	check(t, db.want("SET ROLE owner;"+move+"SET ROLE writer;"+insert(1), ""))
	check(t, db.want("SELECT shobj_description(oid, 'pg_database') ~ '^Ann''s \\[idgen: the generator owned, machine \\d+, is in renamed]$' FROM pg_database WHERE datname = 'renamed'", "t"))
}

func TestWhatTheGeneratorCosts(t *testing.T) {
	if !*long {
		t.Skip("this only measures; give -long")
	}
	db := install(t, harness.SharedPostgres(t), harness.StartDaemon(t).Run("sql", "postgres", "--generator", "shop"))
	// The server's own processor time, in hundredths of a second, hardly depends on the load of the machine.
	const spent = `SELECT split_part(stat, ' ', 14)::int + split_part(stat, ' ', 15)::int FROM pg_read_file('/proc/self/stat') stat;`
	for name, statement := range map[string]string{
		"a million calls":     "DO $$ BEGIN PERFORM count(%s) FROM generate_series(1, 1000000); END $$;",
		"a million inserts":   "CREATE TEMP TABLE t AS SELECT %s id LIMIT 0; INSERT INTO t SELECT %[1]s FROM generate_series(1, 1000000); DROP TABLE t;",
		"50,000 transactions": "DO $$ BEGIN FOR i IN 1..50000 LOOP PERFORM %s; COMMIT; END LOOP; END $$;",
	} {
		round := fmt.Sprintf(statement, "gen_random_uuid()") + spent + fmt.Sprintf(statement, "idgen_next()") + spent
		readings := idsIn(db.server.Exec(db.url, spent+strings.Repeat(round, 3)))
		var totals [2]float64
		for i := range readings[1:] {
			totals[i%2] += float64(readings[i+1].First-readings[i].First) / 100 / 3
		}
		t.Logf("%s: gen_random_uuid() %.2f s, idgen_next() %.2f s, or %.2f times as much", name, totals[0], totals[1], totals[1]/totals[0])
	}
}
