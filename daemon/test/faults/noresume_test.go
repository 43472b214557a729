package faults

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// resumable is a daemon on default settings with a long reservation, and a link to Consul that a test can cut.
type resumable struct {
	*harness.Daemon
	*values
	fleet harness.Fleet
	link  *harness.Proxy
	key   string // of the number that it held at first
}

func startResumable(t *testing.T, prepare func(*harness.Daemon)) resumable {
	r := resumable{fleet: harness.SharedConsul(t).NewFleet(), values: newValues(t)}
	r.link = harness.StartProxy(t, r.fleet.Addr)
	// Without spread, two holders of a number in one tick would issue the very same IDs.
	r.Daemon = harness.NewDaemon(t, r.fleet.Via(r.link.Addr).Flags("--spread=false")...)
	if prepare != nil {
		prepare(r.Daemon)
	}
	r.key = numberKey(t, r.Start().WaitReady().WaitReserved(time.Minute))
	r.streamAcrossRestarts(r.Daemon).waitServed()
	return r
}

// wantClaimsAnew starts a daemon while the link is cut. It must issue nothing until the link is back, and then
// take another number than the one that is still reserved.
func (r resumable) wantClaimsAnew(t *testing.T, d *harness.Daemon, why string) {
	t.Helper()
	check(t, refusal(r.tryIDs(d.Start().WaitListening().Dial()), protocol.NoLease))
	check(t, lacks(d.Try("status").Stdout, "did not resume", why))
	r.link.Heal()
	r.stream(d).waitServed()
	if numberKey(t, d) == r.key || d.Status().Resumed {
		t.Errorf("the daemon holds %s after %s, with the status %+v", numberKey(t, d), r.key, d.Status())
	}
	wantNoFence(t, r.fleet, d)
}

// A hindrance comes between a crash and the next start.
type hindrance struct {
	apply func(*testing.T, *harness.Daemon)
	why   string
}

// flipBit damages one byte of the record in place.
func flipBit(offset int) func(*testing.T, *harness.Daemon) {
	return func(t *testing.T, d *harness.Daemon) {
		path := d.ResumeRecord()
		contents := readFile(t, path)
		contents[offset] ^= 1
		check(t, os.WriteFile(path, contents, 0o600))
	}
}

func withFlags(flags ...string) func(*testing.T, *harness.Daemon) {
	return func(_ *testing.T, d *harness.Daemon) { d.Flags = append(d.Flags, flags...) }
}

// These are positions in the resume record, which starts with its header.
const (
	markOffset    = harness.ResumeHeaderSize + 3
	ceilingOffset = harness.ResumeHeaderSize + 8*8 + 3
)

var hindrances = map[string]hindrance{
	"a reboot": {func(_ *testing.T, d *harness.Daemon) { d.Reboot() }, "no resume record"},
	"another boot ID": {func(t *testing.T, d *harness.Daemon) {
		path := filepath.Join(d.Dir, "boot_id")
		check(t, os.WriteFile(path, []byte("00000000-0000-4000-8000-000000000001\n"), 0o644))
		d.Wrapper = harness.BindMount(t, path, "/proc/sys/kernel/random/boot_id")
	}, "another boot"},
	"a damaged header":  {flipBit(0), "damaged"},
	"a damaged mark":    {flipBit(markOffset), "damaged"},
	"a damaged ceiling": {flipBit(ceilingOffset), "damaged"},
	"a record cut short": {func(t *testing.T, d *harness.Daemon) {
		check(t, os.Truncate(d.ResumeRecord(), ceilingOffset))
	}, "resume record"},
	"a record put back from a copy": {func(t *testing.T, d *harness.Daemon) {
		path := d.ResumeRecord()
		check(t, os.WriteFile(path+".copy", readFile(t, path), 0o600), os.Rename(path+".copy", path))
	}, "is a copy"},
	"a locked record": {func(t *testing.T, d *harness.Daemon) {
		file, err := os.Open(d.ResumeRecord())
		check(t, err)
		t.Cleanup(func() { _ = file.Close() })
		check(t, syscall.Flock(int(file.Fd()), syscall.LOCK_EX))
	}, "has locked it"},
	"a run folder that others can write": {func(t *testing.T, d *harness.Daemon) {
		check(t, os.Chmod(d.RunDir, 0o777))
		d.Flags = append(d.Flags, "--run-dir", d.RunDir)
	}, "written by others"},
	"other numbers": {withFlags("--machines", "0,2"), "other numbers"},
}

func TestNoResumeAfter(t *testing.T) {
	t.Parallel()
	each(t, hindrances, func(t *testing.T, h hindrance) {
		r := startResumable(t, nil)
		r.link.Refuse()
		r.Kill()
		h.apply(t, r.Daemon)
		r.wantClaimsAnew(t, r.Daemon, h.why)
	})
}

func TestNoResumeFromARunFolderOnDisk(t *testing.T) {
	t.Parallel()
	const tmpfsMagic = 0x01021994
	dir := harness.Dir(t)
	var system syscall.Statfs_t
	check(t, syscall.Statfs(dir, &system))
	if system.Type == tmpfsMagic {
		harness.Skip(t, "a folder that is not on tmpfs", "set TMPDIR to a folder on a disk")
	}
	r := startResumable(t, func(d *harness.Daemon) { d.Flags = append(d.Flags, "--run-dir", dir) })
	check(t, lacks(r.Run("status"), "cannot resume", "not on tmpfs", "--run-dir"))
	if r.Metric("idgen_can_resume") != 0 {
		t.Error("the metric says that the daemon can resume")
	}
	r.link.Refuse()
	r.Kill()
	r.wantClaimsAnew(t, r.Daemon, "not on tmpfs")
}

func copyFolder(t *testing.T, from, to string) {
	t.Helper()
	// The copy fails if a temporary file vanishes meanwhile.
	harness.Eventually(t, "a copy", func() error { return exec.Command("cp", "-aT", from, to).Run() })
}

// A clone has a copy of a running daemon's state folder.
type clone struct {
	runFolder string // own, shared or copied
	samePath  bool   // whether it sees its state folder where the original sees its own, as containers do
}

func TestCloneOfARunningDaemonDoesNotResume(t *testing.T) {
	t.Parallel()
	each(t, map[string]clone{
		"own run folder":                   {"own", false},
		"shared run folder":                {"shared", false},
		"copied run folder":                {"copied", false},
		"shared run folder, the same path": {"shared", true},
		"copied run folder, the same path": {"copied", true},
	}, func(t *testing.T, c clone) {
		original := startResumable(t, nil)
		unbroken := original.stream(original.Daemon)
		twin := harness.NewDaemon(t, original.Flags...)
		copyFolder(t, original.StateDir, twin.StateDir)
		switch c.runFolder {
		case "shared":
			twin.RunDir = original.RunDir
		case "copied":
			copyFolder(t, original.RunDir, twin.RunDir)
		}
		if c.samePath {
			twin.Wrapper = harness.BindMount(t, twin.StateDir, original.StateDir)
			twin.StateDir = original.StateDir
		}
		original.link.Refuse()
		original.wantClaimsAnew(t, twin, "no resume record") // A copy is a new member, with a record of its own.
		twin.Stop()
		unbroken.wantUnbroken("a clone")

		// The clone has left the original's record alone.
		original.link.Refuse()
		original.Kill()
		original.firstID(original.Start())
	})
}

func TestNoResumeAfterAReleaseOfUnknownOutcome(t *testing.T) {
	t.Parallel()
	r := startResumable(t, nil)
	number := fmt.Sprint(*r.Status().Machine)
	r.link.LoseReplies(1)
	r.Stop()
	if pair := r.fleet.Record(r.key); pair.Session != "" || r.link.Lost() == 0 {
		t.Fatalf("want a release that landed unheard; %d replies were lost, and the record is %s", r.link.Lost(), pair.Value)
	}
	r.link.Refuse()
	successor := r.stream(harness.StartDaemon(t, r.fleet.Flags("--spread=false", "--machines", number)...))

	check(t, refusal(r.tryIDs(r.Start().WaitListening().Dial()), protocol.NoLease))
	r.link.Heal()
	r.stream(r.Daemon).waitServed()
	successor.wantUnbroken("the return of the last holder")
	wantNoFence(t, r.fleet, r.Daemon)
}

func TestResumeUnderAClockSetBack(t *testing.T) {
	t.Parallel()
	crashAndSetBack := func(t *testing.T, step time.Duration) (r resumable, last uint64) {
		clock := harness.NewClock(t, 0)
		r = startResumable(t, func(d *harness.Daemon) { d.Clock = clock })
		r.link.Refuse()
		last = r.firstID(r.Daemon)
		r.Kill()
		clock.Set(-step)
		r.Start().WaitListening()
		return r, last
	}
	t.Run("it waits for the mark while Consul is away", func(t *testing.T) {
		t.Parallel()
		r, last := crashAndSetBack(t, 4*time.Second)
		if first := r.firstID(r.WaitReady()); first <= last || numberKey(t, r.Daemon) != r.key {
			t.Errorf("the daemon went from the ID %d under %s to %d under %s", last, r.key, first, numberKey(t, r.Daemon))
		}
		r.stream(r.Daemon).waitServed()
	})
	t.Run("it takes another number once Consul answers", func(t *testing.T) {
		t.Parallel()
		r, _ := crashAndSetBack(t, time.Hour)
		if err := r.tryIDs(r.Dial()); err == nil {
			t.Fatal("the daemon serves an hour below its mark")
		}
		check(t, lacks(r.Status().Reason, "may have been used up to"))
		r.link.Heal()
		r.stream(r.Daemon).waitServed()
		if numberKey(t, r.Daemon) == r.key {
			t.Errorf("the daemon serves under %s again", r.key)
		}
	})
}
