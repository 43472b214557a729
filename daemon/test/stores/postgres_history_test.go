package stores

import (
	"strings"
	"testing"

	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/daemon/test/internal/harness"
)

// story is a store in which the key a is held, with the value 1, and a server to do things to.
type story struct {
	subject
	server *harness.Postgres
	url    string

	before store.Entry
	signs  map[string]string
}

// signs are what might show that a server is not the one which wrote a row. The store uses the last three,
// and the stories show that the others never catch anything alone.
var signs = [][2]string{
	{"system", "(pg_control_system()).system_identifier"},
	{"timeline", "left(pg_walfile_name(pg_current_wal_lsn()), 8)"},
	{"table", "tableoid"},
	{"start", "pg_postmaster_start_time()"},
	{"database", "(SELECT oid FROM pg_database WHERE datname = current_database())"},
	{"row", "xmin"},
}

func newStory(t *testing.T) *story {
	t.Parallel()
	server := harness.StartPostgres(t, "wal_keep_size=64")
	s := &story{server: server, url: server.URL("app")}
	server.Exec(server.URL("postgres"), "CREATE DATABASE app")
	s.subject = preparedPostgres(t, s.url)
	s.before, s.signs = s.write(store.Hold, "a", 1), s.readSigns()
	s.equal(s.before.History, store.Unbroken)
	return s
}

func (s *story) readSigns() map[string]string {
	values := map[string]string{}
	for _, sign := range signs {
		values[sign[0]] = s.server.Exec(s.url, "SELECT "+sign[1]+" FROM idgen.records WHERE key = 'a'")
	}
	return values
}

// goOn makes the write that a restore then loses.
func (s *story) goOn() { s.write(store.Put, "a", 2) }

// isNoticedBy checks that the key is back at 1 with a broken history, and which signs have changed.
func (s *story) isNoticedBy(want string) {
	s.Helper()
	var changed []string
	now := s.readSigns()
	for _, sign := range signs {
		if now[sign[0]] != s.signs[sign[0]] {
			changed = append(changed, sign[0])
		}
	}
	s.equal(strings.Join(changed, " "), want)

	entry := s.read("a")
	s.equal([]any{entry.Value, entry.History}, []any{number(1), store.Broken})
	s.commit(store.ErrConflict, s.before.Check(), s.op(store.Put, "b", 1))
	s.is(s.LetGo(s.Context()), nil)
	s.commit(nil, s.read("a").Check(), s.op(store.Put, "b", 1))
	s.equal([]store.History{s.read("a").History, s.read("b").History}, []store.History{store.Broken, store.Unbroken})
	s.equal(s.write(store.Put, "a", 3).History, store.Unbroken)
}

func TestADumpRestoredIntoTheSameDatabaseIsNoticed(t *testing.T) {
	s := newStory(t)
	dump := s.server.Tool("pg_dump", "--clean", s.url)
	s.goOn()
	s.server.Exec(s.url, dump)
	s.isNoticedBy("table row")
}

func TestRowsRestoredIntoTheSameTableAreNoticed(t *testing.T) {
	s := newStory(t)
	dump := s.server.Tool("pg_dump", "--data-only", s.url)
	s.goOn()
	s.server.Exec(s.url, "DELETE FROM idgen.records;\n"+dump)
	s.isNoticedBy("row")
}

func TestADumpRestoredIntoAnotherDatabaseIsNoticed(t *testing.T) {
	s := newStory(t)
	dump := s.server.Tool("pg_dump", s.url)
	s.goOn()
	s.server.Exec(s.server.URL("postgres"), "DROP DATABASE app WITH (FORCE); CREATE DATABASE app")
	s.server.Exec(s.url, dump)
	s.isNoticedBy("table database row")
}

func TestADatabaseCopiedFromATemplateIsNoticed(t *testing.T) {
	s := newStory(t)
	s.server.Exec(s.url, "SELECT pg_terminate_backend(pid) "+ownBackends)
	s.server.Exec(s.server.URL("postgres"), "CREATE DATABASE copy TEMPLATE app")
	s.goOn()
	s.server.Exec(s.server.URL("postgres"), "DROP DATABASE app WITH (FORCE); ALTER DATABASE copy RENAME TO app")
	s.isNoticedBy("database")
}

func TestABaseBackupIsNoticed(t *testing.T) {
	s := newStory(t)
	backup := s.server.BaseBackup()
	s.goOn()
	backup.Replace(s.server).Start()
	s.isNoticedBy("start")
}

func TestRecoveryToAPointInTimeIsNoticed(t *testing.T) {
	s := newStory(t)
	backup := s.server.BaseBackup()
	s.before, s.signs = s.write(store.Hold, "a", 1), s.readSigns()
	s.server.Exec(s.url, "SELECT pg_create_restore_point('then')")
	s.goOn()
	backup.Replace(s.server).RecoverTo(s.server, "then")
	s.isNoticedBy("timeline start")
}

func TestACopiedDataFolderIsNoticed(t *testing.T) {
	s := newStory(t)
	copied := s.server.CopyFolder()
	s.goOn()
	copied.Replace(s.server).Start()
	s.isNoticedBy("start")
}

func TestALaggingStandbyIsRefusedAndItsPromotionIsNoticed(t *testing.T) {
	s := newStory(t)
	standby := s.server.StartStandby()
	standby.StopFollowing()
	_, err := openPostgres(t, standby.URL("app")).Read(t.Context(), "a")
	s.says(err, "is a standby")

	s.subject = openPostgres(t, strings.Replace(s.url, "@", "@"+standby.Addr+",", 1))
	s.goOn()
	s.server.Kill()
	standby.Promote()
	s.url = standby.URL("app")
	s.isNoticedBy("timeline start")
}

// Nothing tells a restart from a copy of the data folder that has been put back.
func TestARestartCountsAsABreak(t *testing.T) {
	s := newStory(t)
	s.server.Stop()
	s.server.Start()
	s.isNoticedBy("start")
}

func TestUpkeepIsNoBreak(t *testing.T) {
	s := newStory(t)
	s.server.Tool("pg_dump", s.url)
	s.server.Exec(s.url, `VACUUM FREEZE; VACUUM FULL idgen.records; REINDEX TABLE idgen.records; CHECKPOINT;
		ALTER DATABASE app SET timezone = 'Asia/Tokyo'; SELECT pg_terminate_backend(pid) `+ownBackends)
	s.equal(s.read("a"), s.before)
	s.commit(nil, s.before.Put(number(2)))
}

func TestAStandbyIsRefusedWhenAPoolerChangesServers(t *testing.T) {
	s := newStory(t)
	s.subject = openPostgres(t, strings.Replace(s.url, s.server.Addr, harness.StartPgBouncer(t, s.server), 1))
	s.read("a")
	standby := s.server.BaseBackup("--write-recovery-conf")
	s.server.Stop()
	standby.Replace(s.server).Start()
	_, err := s.Read(t.Context(), "a")
	s.says(err, "is a standby")
}
