package faults

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// disk is a tiny tmpfs in the mount namespace of a shell, which others reach through /proc.
type disk struct {
	t       *testing.T
	path    string
	input   io.Writer
	replies *bufio.Reader
}

func newDisk(t *testing.T) *disk {
	t.Helper()
	const remedy = "use Linux with util-linux, as root or with user namespaces allowed"
	flags := []string{"--mount"}
	if os.Geteuid() != 0 {
		flags = append(flags, "--map-root-user")
	}
	dir := harness.Dir(t)
	shell := exec.Command("unshare", append(flags, "sh")...)
	shell.Env = append(os.Environ(), "DISK="+dir)
	input, inputErr := shell.StdinPipe()
	output, outputErr := shell.StdoutPipe()
	check(t, inputErr, outputErr)
	if err := shell.Start(); err != nil {
		harness.Skip(t, "a mount namespace ("+err.Error()+")", remedy)
	}
	t.Cleanup(func() {
		_ = input.Close()
		_ = shell.Wait()
	})
	d := &disk{t: t, path: fmt.Sprint("/proc/", shell.Process.Pid, "/root", dir), input: input, replies: bufio.NewReader(output)}
	if err := d.try(`mount -t tmpfs -o size=128k tmpfs "$DISK"`); err != nil {
		harness.Skip(t, "a tmpfs of its own ("+err.Error()+")", remedy)
	}
	return d
}

func (d *disk) try(command string) error {
	if _, err := fmt.Fprintf(d.input, "said=$({ %s; } 2>&1); echo $? $said\n", command); err != nil {
		return err
	}
	reply, err := d.replies.ReadString('\n')
	if err == nil && !strings.HasPrefix(reply, "0") {
		err = fmt.Errorf("%s: exit code %s", command, reply)
	}
	return err
}

func (d *disk) run(command string) {
	d.t.Helper()
	check(d.t, d.try(command))
}

type diskFault struct{ begin, end, cause string }

var diskFaults = map[string]diskFault{
	"full": {`! cat /dev/zero >>"$DISK/filler"`, `rm "$DISK/filler"`, "no space left on device"},
	// A remount would fail while the lock file is open, so a read-only view covers the folder.
	"read-only": {`mount --bind "$DISK" "$DISK" && mount -o remount,bind,ro "$DISK"`, `umount -l "$DISK"`, "read-only file system"},
}

func onEachBadDisk(t *testing.T, test func(*testing.T, store, *disk, diskFault)) {
	each(t, stores, func(t *testing.T, open newStore) {
		each(t, diskFaults, func(t *testing.T, fault diskFault) {
			d := newDisk(t)
			s := open(t, "--max-wait", "50ms", "--reservation", "3s")
			s.StateDir = d.path + "/state"
			test(t, s, d, fault)
		})
	})
}

func TestBadDiskAtStart(t *testing.T) {
	t.Parallel()
	onEachBadDisk(t, func(t *testing.T, s store, d *disk, fault diskFault) {
		refuseToStart := func() {
			t.Helper()
			d.run(fault.begin)
			s.wantNoStart(t, fault.cause, s.StateDir, "writable")
			d.run(fault.end)
		}
		refuseToStart() // with nothing in the folder yet
		v := s.use(t)
		refuseToStart()
		v.drawAll(s.Start().WaitReady())
	})
}

func TestBadDiskWhileRunning(t *testing.T) {
	t.Parallel()
	onEachBadDisk(t, func(t *testing.T, s store, d *disk, fault diskFault) {
		v := s.use(t)
		suffer := func() {
			t.Helper()
			harness.Eventually(t, "the disk's fault to show", func() error {
				if status := s.Status(); lacks(fmt.Sprint(status.StoreError, status.Warnings), fault.cause) != nil {
					if fault == diskFaults["full"] {
						d.run(fault.begin) // a write that was under way may have freed a page
					}
					return fmt.Errorf("the status is %+v", status)
				}
				return lacks(s.Log(), fault.cause)
			})
			if s.embedded {
				v.drawUntilRefused(s.Daemon, protocol.Store, fault.cause)
			} else {
				v.drawAll(s.Daemon) // Consul has all that uniqueness rests on
			}
		}

		v.drawAll(s.Start().WaitReady())
		d.run(fault.begin)
		suffer()
		d.run(fault.end)
		v.drawAll(s.Daemon)
		harness.Eventually(t, "the complaint to end", func() error {
			if status := s.Status(); status.StoreError != "" || len(status.Warnings) > 0 {
				return fmt.Errorf("the status is %+v", status)
			}
			return nil
		})

		// The same again, but the daemon is stopped before the disk is mended.
		d.run(fault.begin)
		suffer()
		s.Stop()
		d.run(fault.end)
		v.drawAll(s.Start().WaitReady())
	})
}
