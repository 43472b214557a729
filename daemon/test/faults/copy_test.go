package faults

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// A folderCopy has shell commands that keep a copy of the folder "state", and that later put it in that folder's place.
type folderCopy struct{ take, putBack string }

var folderCopies = map[string]folderCopy{
	"cp":                     {"cp -a state copy", "rm -r state && mv copy state"},
	"tar":                    {"tar cf image state", "rm -r state && tar xf image"},
	"written over the files": {"cp -a state copy", "cp -a copy/. state"},
	"only the store":         {"cp -a state copy", "cp -a copy/store* state"},
}

// wantOnlyStatelessValues checks that a daemon on a copy of the embedded store refuses all that could repeat.
func wantOnlyStatelessValues(t *testing.T, v *values, d *harness.Daemon) {
	t.Helper()
	conn := d.WaitListening().Dial()
	harness.Eventually(t, "the daemon to notice the copy", func() error {
		err := v.tryIDs(conn)
		if err == nil {
			t.Fatal("a copy has served IDs")
		}
		return lacks(err.Error(), "copy", "idgen recover")
	})
	for _, err := range v.tryCounters(conn) {
		check(t, refusal(err, protocol.Blocked, "idgen recover"))
	}
	check(t, failure(d.Try("sequence", "create", "more"), "idgen recover"))
	d.Run("uuid")
	d.Run("token")
}

func recoverCopy(t *testing.T, d *harness.Daemon) {
	t.Helper()
	d.WaitListening().Run("recover", "--margin", "100000")
}

func TestACopyOfTheEmbeddedStoreWaitsForRecovery(t *testing.T) {
	t.Parallel()
	each(t, folderCopies, func(t *testing.T, c folderCopy) {
		s := newEmbedded(t, "--spread=false", "--max-wait", "50ms", "--reservation", "3s", "--clock-tolerance", "100ms")
		v := s.use(t)
		check(t, harness.RunIn(s.Dir, "sh", "-c", c.take))
		v.drawAll(s.Start().WaitReady())
		s.Stop()
		check(t, harness.RunIn(s.Dir, "sh", "-c", c.putBack))

		wantOnlyStatelessValues(t, v, s.Start())
		s.Stop()
		wantOnlyStatelessValues(t, v, s.Start())
		s.Kill()
		wantOnlyStatelessValues(t, v, s.Start())
		if result := s.Try("recover"); result.Code != 2 {
			t.Errorf("a recovery without a margin gave %+v", result)
		}
		wantOnlyStatelessValues(t, v, s.Daemon)

		recoverCopy(t, s.Daemon)
		v.drawAll(s.Daemon)
		s.Stop()
		v.drawAll(s.Start().WaitReady())
	})
}

func TestARenamedFolderIsNoCopy(t *testing.T) {
	t.Parallel()
	each(t, stores, func(t *testing.T, open newStore) {
		s := open(t)
		v := s.use(t)
		before := s.member(t)
		check(t, os.Rename(s.StateDir, s.Dir+"/renamed"))
		s.StateDir = s.Dir + "/renamed"
		s.Reboot()
		v.drawAll(s.Start().WaitReady())
		if after := s.member(t); after != before {
			t.Errorf("the member %q became %q", before, after)
		}
	})
}

// member returns the name by which the fleet knows the state folder.
func (s store) member(t *testing.T) string {
	t.Helper()
	var file struct {
		Data struct{ Memory struct{ Member string } }
	}
	check(t, json.Unmarshal(readFile(t, s.path("state.json")), &file))
	return file.Data.Memory.Member
}

func TestTwoHostsFromOneFolderAreTwoMembers(t *testing.T) {
	t.Parallel()
	consul := harness.SharedConsul(t)
	fleet := consul.NewFleet()
	hosts := []store{inFleet(t, consul, fleet, "--spread=false"), inFleet(t, consul, fleet, "--spread=false"), inFleet(t, consul, fleet, "--spread=false")}
	original, v := hosts[0], newValues(t)
	createCounters(original.Start().WaitReady())
	v.drawAll(original.Daemon)
	takeFolder(t, original.Daemon, fmt.Sprintf("cp -a state %s && cp -a state %s", hosts[1].StateDir, hosts[2].StateDir))
	v.drawAll(hosts[1].Start(), hosts[2].Start(), original.Daemon)

	members := map[string]bool{}
	for _, host := range hosts {
		var lease struct{ Member string }
		key := numberKey(t, host.Daemon)
		check(t, json.Unmarshal(host.read()[key], &lease))
		if members[lease.Member] || lease.Member != host.member(t) || host.Status().Blocked {
			t.Errorf("%s belongs to %q, beside %v, and its holder has the status %+v", key, lease.Member, members, host.Status())
		}
		members[lease.Member] = true
	}
}

func TestAnEmptiedFolderGetsARandomNumberAndNoCounters(t *testing.T) {
	t.Parallel()
	s := newEmbedded(t)
	s.use(t)
	numbers := map[string]bool{}
	for range 5 {
		check(t, os.RemoveAll(s.StateDir))
		numbers[numberKey(t, s.Start())] = true
		_, err := s.Dial().Sequence("orders", 1)
		check(t, refusal(err, protocol.NotFound, "orders"))
		s.Stop()
	}
	if len(numbers) == 1 {
		t.Errorf("every start took %v", numbers)
	}
}

func TestTheEmbeddedStoreIsNoDefaultAmongSignsOfAFleet(t *testing.T) {
	t.Parallel()
	each(t, map[string]string{"consul": "CONSUL_HTTP_ADDR=/nowhere", "token": "CONSUL_HTTP_TOKEN=secret", "pod": "KUBERNETES_SERVICE_HOST=nowhere.invalid"},
		func(t *testing.T, variable string) {
			s := newEmbedded(t)
			s.Env = []string{variable}
			name, _, _ := strings.Cut(variable, "=")
			if result := s.StartAndWait(); result.Code != 2 || lacks(result.Stderr, name, "--consul", "--store local") != nil {
				t.Errorf("the start gave %+v", result)
			}
			s.Flags = []string{"--store", "local"}
			s.use(t)
		})
}
