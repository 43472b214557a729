package faults

import (
	"bytes"
	"os"
	"regexp"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// damage spoils a file or a record, and says what the error must then advise.
type damage struct {
	spoil  func([]byte) []byte
	remedy string
}

const (
	useBackup = "restore it from a backup"
	upgrade   = "upgrade idgen"
)

// newer gives the outermost record of value a format that no release has yet.
func newer(value []byte) []byte {
	format := regexp.MustCompile(`"format":\d+`).Find(value)
	return bytes.Replace(value, format, []byte(`"format":99,"new":[]`), 1)
}

var fileDamages = map[string]damage{
	"empty":     {func([]byte) []byte { return nil }, useBackup},
	"halved":    {func(file []byte) []byte { return file[:len(file)/2] }, useBackup},
	"last byte": {func(file []byte) []byte { return bytes.TrimSuffix(file, []byte("}\n")) }, useBackup},
	"zeroed":    {func(file []byte) []byte { return make([]byte, len(file)) }, useBackup},
	"no fields": {func([]byte) []byte { return []byte("{}") }, useBackup},
	"a counter lowered": {func(file []byte) []byte {
		return regexp.MustCompile(`"next":"\d+"`).ReplaceAll(file, []byte(`"next":"0"`))
	}, useBackup},
	"newer": {newer, upgrade},
}

func TestDamagedFileStopsTheStartAndIsLeftAlone(t *testing.T) {
	t.Parallel()
	each(t, stores, func(t *testing.T, open newStore) {
		s := open(t)
		v := s.use(t)
		for name, sound := range s.contents(t) {
			for kind, damage := range fileDamages {
				t.Logf("%s: %s", name, kind)
				check(t, os.WriteFile(s.path(name), damage.spoil([]byte(sound)), 0o600))
				s.wantNoStart(t, s.path(name), damage.remedy)
			}
			check(t, os.WriteFile(s.path(name), []byte(sound), 0o600))
		}
		v.drawAll(s.Start().WaitReady())
	})
}

func TestMissingFileIsNoFreshStart(t *testing.T) {
	t.Parallel()
	each(t, stores, func(t *testing.T, open newStore) {
		s := open(t)
		v := s.use(t)
		if s.embedded {
			aside := s.Dir + "/aside"
			check(t, os.Rename(s.path("store.json"), aside))
			s.wantNoStart(t, s.path("store.json"), "missing", useBackup)
			check(t, os.Rename(aside, s.path("store.json")))
		}
		// The counters and ceilings are in the store, so the daemon goes on from them.
		check(t, os.Remove(s.path("state.json")))
		v.drawAll(s.Start().WaitReady())
	})
}

var recordDamages = map[string]damage{
	"newer":   {newer, upgrade},
	"damaged": {func([]byte) []byte { return []byte(`{"format":1,"next":7,"writes":"7"}`) }, useBackup},
}

// spoil damages records, and returns a check that they are still as it left them.
func (s store) spoil(t *testing.T, d damage, keys ...string) (wantUntouched func()) {
	spoilt := s.read()
	for _, key := range keys {
		spoilt[key] = d.spoil(spoilt[key])
		s.write(key, spoilt[key])
	}
	return func() {
		t.Helper()
		now := s.read()
		for _, key := range keys {
			if !bytes.Equal(now[key], spoilt[key]) {
				t.Errorf("%s went from %s to %s", key, spoilt[key], now[key])
			}
		}
	}
}

func TestUnreadableRecordIsRefusedAndLeftAlone(t *testing.T) {
	t.Parallel()
	each(t, stores, func(t *testing.T, open newStore) {
		each(t, recordDamages, func(t *testing.T, damage damage) {
			s := open(t, "--machines", "5", "--lease-ttl", "60s") // so that the store does not fall silent between the starts
			v := s.use(t)
			backup := s.Start().WaitReady().Run("export")
			s.Stop()
			sound := s.read()

			wantUntouched := s.spoil(t, damage, "fleet")
			check(t, failure(s.StartAndWait(), "fleet", damage.remedy))
			wantUntouched()
			s.write("fleet", sound["fleet"])

			keys := []string{"machines/5", "sequences/orders", "sequences/strict", "pools/links"}
			wantUntouched = s.spoil(t, damage, keys...)
			v.drawUntilRefused(s.Start().WaitListening(), protocol.Blocked, damage.remedy)
			for _, command := range [][]string{
				{"sequence", "create", "orders", "--block", "100"}, {"sequence", "advance", "orders", "5000"}, {"keys", "create", "links"},
			} {
				check(t, failure(s.Try(command...), damage.remedy))
			}
			check(t, lacks(s.Try("recover").Stderr, damage.remedy))
			check(t, failure(s.Exec(harness.Command{Args: []string{"import"}, Stdin: backup}), damage.remedy))
			s.Stop()

			// One unreadable number costs only that number.
			s.Flags = append(s.Flags, "--machines", "5-6")
			if key := numberKey(t, s.Start()); key != "machines/6" {
				t.Errorf("the daemon took %s", key)
			}
			s.Stop()
			wantUntouched()

			for _, key := range keys {
				s.write(key, sound[key])
			}
			v.drawAll(s.Start().WaitReady())
		})
	})
}

// This is what an old daemon meets when a newer release writes to its fleet.
func TestRecordTurnsNewerUnderARunningDaemon(t *testing.T) {
	t.Parallel()
	each(t, map[string][]string{
		"the fleet record": {"fleet"},
		"all others":       {"machines/5", "sequences/orders", "sequences/strict", "pools/links"},
	}, func(t *testing.T, keys []string) {
		s := newInConsul(t, "--machines", "5")
		v := s.use(t)
		v.drawAll(s.Start().WaitReady())
		wantUntouched := s.spoil(t, recordDamages["newer"], keys...)
		v.drawUntilRefused(s.Daemon, protocol.Blocked, upgrade)
		s.Stop()
		wantUntouched()
	})
}
