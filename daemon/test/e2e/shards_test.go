package e2e

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"syscall"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

// configured is a daemon that takes settings from a file.
type configured struct {
	*harness.Daemon
	t    *testing.T
	path string
}

func startConfigured(t *testing.T, toml string, flags ...string) configured {
	t.Helper()
	path := filepath.Join(harness.Dir(t), "idgen.toml")
	writeFile(t, path, toml)
	return configured{harness.StartDaemon(t, append(flags, "--config", path)...), t, path}
}

func (c configured) reload(toml string) {
	c.t.Helper()
	writeFile(c.t, c.path, toml)
	c.Signal(syscall.SIGHUP)
}

func TestShardMovesBetweenLoadedDaemons(t *testing.T) {
	t.Parallel()
	const moving = 7
	type host struct {
		configured
		own             uint32
		staying, moving *load
	}
	flags, ledger := newFleet(t).Flags("--layout", "instagram"), newLedger(t)
	start := func(own uint32, shards string) host {
		d := startConfigured(t, fmt.Sprintf("shards = %q", shards), flags...)
		d.WaitHolding(shards)
		return host{d, own, startLoad(t, d.Daemon, ledger, shardIDs(own, 500)), startLoad(t, d.Daemon, ledger, shardIDs(moving, 5000))}
	}
	from, to := start(1, "1,7"), start(2, "2")
	wantMentions(t, to.moving.waitRefused(protocol.NotFound).err.Error(), "7", from.Machines().Machines[0].Host)

	for round := range 4 {
		from.moving.waitServed(10)
		giveUp := func() { from.reload(fmt.Sprintf(`shards = "%d"`, from.own)) }
		takeOver := func() { to.reload(fmt.Sprintf(`shards = "%d,%d"`, to.own, moving)) }
		if round%2 == 0 {
			takeOver()
			to.moving.waitRefused(protocol.NoLease)
			giveUp()
		} else {
			giveUp()
			from.moving.waitRefused(protocol.NotFound)
			takeOver()
		}
		if id := to.moving.waitServed(10).lowest; mustLayout(t, "instagram").Value(id, layout.Shard) != moving {
			t.Errorf("%d is not of shard %d", id, moving)
		}
		from.moving.waitRefused(protocol.NotFound)
		from, to = to, from
	}
	wantOrdered(t, slices.Concat(from.moving.stop(), to.moving.stop()))
	wantNoError(t, slices.Concat(from.staying.stop(), to.staying.stop()))
}

func TestReloadThatCannotApplyChangesNothing(t *testing.T) {
	t.Parallel()
	d := startConfigured(t, `shards = "1"`, newFleet(t).Flags("--layout", "instagram")...)
	l := startLoad(t, d.Daemon, newLedger(t), shardIDs(1, 10))

	d.reload(`shardz = "2"`)
	d.WaitLogged("shardz")
	d.reload(`shards = "99999"`)
	d.WaitLogged("99999")
	d.WaitHolding("1")

	d.reload("shards = \"1-2\"\nmax-age = \"50ms\"")
	d.WaitHolding("1-2")
	d.WaitLogged("restart")
	if maxAge := d.Status().MaxAgeMS; maxAge != 10 {
		t.Errorf("max-age needs a restart, yet is %d ms", maxAge)
	}
	l.waitServed(5)
	wantNoError(t, l.stop())
}

func TestAnyHostServesAnyShardWhenTheLayoutHasMachinesToo(t *testing.T) {
	t.Parallel()
	const fields = "time:41,shard:8,machine:7,counter:7"
	flags, ledger := newFleet(t).Flags("--layout", fields), newLedger(t)
	first, second := harness.StartDaemon(t, flags...), harness.StartDaemon(t, flags...)
	for _, l := range []*load{startLoad(t, first, ledger, shardIDs(255, 500)), startLoad(t, second, ledger, shardIDs(255, 500))} {
		if id := l.waitServed(20).lowest; mustLayout(t, fields).Value(id, layout.Shard) != 255 {
			t.Errorf("%d is not of shard 255", id)
		}
		wantNoError(t, l.stop())
	}
	if runs, err := first.Dial().ShardIDs(256, 1); statusOf(err) == protocol.OK {
		t.Errorf("shard 256 of 0 to 255: %v, %v", runs, err)
	}
}

func TestOneHostHoldsAllShardsWithin128MB(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		harness.Skip(t, "/proc, to read a process's memory", "use Linux")
	}
	// So many writes would slow down the other users of a shared server.
	fleet := harness.NewFleetOnItsOwnServer(t)
	d := harness.NewDaemon(t, fleet.Flags("--layout", "instagram", "--shards", "0-8191")...)
	d.Binary = harness.PlainBinary(t)
	d.Start().WaitReady().WaitHolding("0-8191")

	conn, ledger, instagram := d.Dial(), newLedger(t), mustLayout(t, "instagram")
	const shards, pipelined, count = 8192, 128, 1000
	for first := uint32(0); first < shards; first += pipelined {
		var requests []byte
		for shard := first; shard < first+pipelined; shard++ {
			requests = protocol.AppendRequest(requests, protocol.OpShardIDs, count, binary.BigEndian.AppendUint32(nil, shard))
		}
		_, err := conn.Write(requests)
		must(t, err)
		for shard := first; shard < first+pipelined; shard++ {
			body, err := conn.Reply()
			must(t, err)
			runs, err := protocol.ParseRuns(nil, body, count)
			must(t, err)
			ledger.Add(d.Socket, runs...)
			if got := instagram.Value(runs[0].First, layout.Shard); got != uint64(shard) {
				t.Fatalf("asked for shard %d, got %d", shard, got)
			}
		}
	}
	firstWrite := fleet.Record("machines/8191").ModifyIndex
	harness.Eventually(t, "a renewal", func() error {
		if index := fleet.Record("machines/8191").ModifyIndex; index == firstWrite {
			return fmt.Errorf("the last shard's index is still %d", index)
		}
		return nil
	})
	if listed := len(d.Machines().Machines); listed != shards {
		t.Errorf("%d shards are listed", listed)
	}

	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", d.PID()))
	must(t, err)
	peakKB := numbers(t, regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindStringSubmatch(string(status))[1:])[0]
	if t.Logf("peak resident memory: %d kB", peakKB); peakKB*1024 > 128e6 {
		t.Error("that is over 128 MB")
	}
}
