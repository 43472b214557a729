package faults

import (
	"fmt"
	"os"
	"syscall"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// hangDisk makes every write to the state folder wait for ever, by putting a pipe that nobody reads where each file is written first.
func (s store) hangDisk(t *testing.T) (mend func()) {
	paths := []string{s.path("state.json.new"), s.path("store.json.new")}
	for _, path := range paths {
		harness.Eventually(t, "a moment between two writes", func() error { return syscall.Mkfifo(path, 0o600) })
	}
	return func() { check(t, os.Remove(paths[0]), os.Remove(paths[1])) }
}

func TestHungDiskStopsNeitherIDsNorAStop(t *testing.T) {
	t.Parallel()
	each(t, stores, func(t *testing.T, open newStore) {
		s := open(t, "--reservation", "6h")
		v := s.use(t)
		unbroken := v.stream(s.Start().WaitReady())
		key := numberKey(t, s.Daemon)
		if s.Metric("idgen_disk_up") != 1 {
			t.Fatal("the disk is down before its fault")
		}

		harness.Eventually(t, "the claim to be old enough for a long reservation", func() error {
			if left := time.Duration(s.Status().LeaseLeftMS) * time.Millisecond; left < time.Minute {
				return fmt.Errorf("it has %v left", left)
			}
			return nil
		})
		mend := s.hangDisk(t)
		if s.embedded {
			_, err := s.Dial().Sequence("strict", 1) // An idle embedded store would not write for a while.
			check(t, refusal(err, protocol.Store))
		} else {
			v.drawAll(s.Daemon)
			goal := decode(t, s.read()[key]).Writes + 8 // These take longer than the lease-ttl.
			harness.Eventually(t, "renewals", func() error {
				if writes := decode(t, s.read()[key]).Writes; writes < goal {
					return fmt.Errorf("%s has had %d writes of %d", key, writes, goal)
				}
				return nil
			})
		}
		harness.Eventually(t, "the metric to name the disk", func() error {
			if s.Metric("idgen_disk_up") != 0 {
				return fmt.Errorf("the disk is up, with the status %+v", s.Status())
			}
			return nil
		})
		check(t, lacks(s.Run("status", "--ids-only"), "serving IDs", "cannot save the state folder", "disk"))
		unbroken.wantUnbroken("a hung disk")

		s.Stop()
		mend()
		v.drawAll(s.Start().WaitReady())
		if s.Status().Blocked {
			t.Error("the daemon took the stop for a restore")
		}
	})
}
