package faults

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// Not parallel, since it takes all of the processor for a moment.
func TestRenewalsDoNotWaitBehindRefills(t *testing.T) {
	const sequences, rounds = 3000, 3
	s := newEmbedded(t, "--max-wait", "1m", "--reservation", "3s")
	s.Binary = harness.PlainBinary(t)
	s.Start().WaitReady().Run("sequence", "create", "s0", "--block", "1") // so that every value takes a commit
	s.Stop()
	all := s.read()
	for i := range sequences {
		all[fmt.Sprint("sequences/s", i)] = all["sequences/s0"]
	}
	s.writeAll(t, all)
	ids := s.Start().WaitReady().Dial()

	conns := make([]*harness.Conn, sequences)
	for i := range conns {
		conns[i] = s.Dial()
	}
	var callers sync.WaitGroup
	var finished, failed atomic.Int64
	for i, conn := range conns {
		callers.Go(func() {
			defer finished.Add(1)
			for want := uint64(1); want <= rounds; want++ {
				runs, err := conn.Sequence(fmt.Sprint("s", i), 1)
				for refusal(err, protocol.Busy, "are being looked up") == nil { // A slow disk lets too many first draws pile up.
					runs, err = conn.Sequence(fmt.Sprint("s", i), 1)
				}
				if (err != nil || runs[0].First != want) && failed.Add(1) == 1 {
					t.Errorf("the sequence s%d gave %v, %v; want %d", i, runs, err, want)
				}
			}
		})
	}
	defer callers.Wait()
	defer s.Kill()
	// A request for IDs would wait for a late renewal, so the status is what shows a lapse.
	for finished.Load() < sequences {
		info, err := ids.Info()
		check(t, err)
		if info["ready"] != "true" {
			t.Fatalf("after %d of %d sequences, the daemon is not ready: %s", finished.Load(), sequences, info["reason"])
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func TestHungDiskUnderTheEmbeddedStore(t *testing.T) {
	t.Parallel()
	s := newEmbedded(t)
	v := s.use(t)
	s.Start().WaitReady()
	var before, during struct{ Next string }
	s.HTTP().JSON(http.MethodGet, "/v1/sequences/strict", "", &before)
	path := s.path("store.json.new")
	harness.Eventually(t, "a moment between two writes", func() error { return syscall.Mkfifo(path, 0o600) })

	if runs, err := s.Dial().Sequence("strict", 1); err == nil {
		t.Fatalf("got %v, though the disk has not taken it", runs)
	}
	s.HTTP().JSON(http.MethodGet, "/v1/sequences/strict", "", &during)
	if during != before {
		t.Errorf("a read shows %+v, though the disk has %+v", during, before)
	}
	check(t, failure(s.Try("sequence", "create", "more", "--timeout", "1m"), "the disk", s.StateDir))
	harness.Eventually(t, "the status to name the disk", func() error { return lacks(s.Status().StoreError, "the disk", s.StateDir) })

	fifo, err := os.Open(path)
	check(t, err)
	_, err = io.Copy(io.Discard, fifo)
	check(t, err, fifo.Close())
	v.drawAll(s.Daemon)
	s.Stop()
	v.drawAll(s.Start())
}
