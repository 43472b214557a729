package chaos

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// In each of these losses, a daemon goes on from a copy of a folder or of a process's memory.
var copyLosses = []loss{
	{"copy of the embedded store put back", (*world).putBackEmbeddedStore},
	{"copy of a state folder on a second host", (*world).copyToSecondHost},
	{"machine reverted", (*world).revertMachine},
	{"machine cloned", (*world).cloneMachine},
	{"twin that renews a restored lease", (*world).restoreBetweenTwins},
}

func (w *world) putBackEmbeddedStore() {
	o := w.newOutpost()
	defer o.end()
	p := o.prepare("the only host")
	p.Flags = []string{"--store", "local", "--reservation", "3s", "--clock-tolerance", "1s"}
	o.found(p)
	putBack := p.keepCopy()
	o.call(p)
	w.waitServed(p.forValues)
	putBack()
	w.waitServedOrBlocked(p)
	p.insist("recover", "--margin", "1000000")
	w.waitServed(p.forIDs, p.forValues)
	w.wantNoRepeat()
}

func (w *world) copyToSecondHost() {
	o := w.newOutpost()
	defer o.end()
	original, second := o.found(o.prepare("the original", "--machines", "0")), o.prepare("the copy", "--machines", "1")
	original.copyFolder(second.StateDir)
	second.start()
	o.call(original, second)
	w.waitServed(original.forIDs, original.forValues, second.forIDs, second.forValues)
	first, firstErr := o.fleet.read("machines/0")
	other, otherErr := o.fleet.read("machines/1")
	if err := errors.Join(firstErr, otherErr); err != nil {
		w.t.Fatal(err)
	} else if first.Member == other.Member {
		w.t.Fatalf("two hosts are the one member %q", first.Member)
	}
	w.wantNoRepeat()
}

// revertMachine has a daemon see what a reverted machine sees: a jump of its wall clock.
// The ledger is told that it had served the rest of its block before it was reverted.
func (w *world) revertMachine() {
	const jump, block = 5 * time.Second, 100
	o := w.newOutpost("--lease-ttl", slowTTL)
	defer o.end()
	p := o.prepare("the reverted machine")
	p.Clock = harness.NewClock(w.t, 0)
	o.found(p).insist("sequence", "create", "blocks", "--block", fmt.Sprint(block))
	conn := p.WaitReserved(slowSilence).Dial()
	runs, err := conn.Sequence("blocks", 1)
	if err != nil {
		w.t.Fatal(err)
	}
	ledger := w.addLedger("sequence blocks")
	ledger.Add("the machine's first life", protocol.Run{First: runs[0].First, Length: block, Step: 1})

	p.link.Refuse()
	p.Clock.Set(jump)
	runs, _ = conn.Sequence("blocks", 1) // A refusal repeats nothing.
	ledger.Add(p.name, runs...)
	w.wantNoRepeat()
	if _, err := conn.IDs(1); err == nil {
		w.t.Fatalf("%s served IDs on a lease from before the jump", p.name)
	}
	p.link.Heal()
	o.call(p)
	w.waitServed(p.forIDs)
}

// cloneMachine starts two daemons with one lease and one block. The second is called once it has met its twin.
func (w *world) cloneMachine() {
	o := w.newOutpost("--lease-ttl", slowTTL)
	defer o.end()
	original, twin := o.found(o.prepare("the original")), o.prepare("the twin")
	twin.meetFleet()
	original.insist("sequence", "create", "blocks", "--block", "100")
	ledger := w.addLedger("sequence blocks")
	draw := func(p post) { ledger.AddKeys(p.name, strings.TrimSpace(p.insist("sequence", "next", "blocks"))) }
	draw(original)
	original.WaitReserved(slowSilence)
	original.link.Refuse()
	original.WaitLogged("cannot renew")
	original.Stop()
	twin.InheritFrom(original.Daemon)

	original.link.Heal()
	original.Start().WaitReady()
	draw(original)
	// Whichever of the two writes second meets its twin. A write that was sent before the stop may account for one of these.
	original.renew(2)
	twin.Start().WaitLogged("another process is using this daemon's lease")
	draw(twin)
	w.wantNoRepeat()
}

// meetFleet leaves a host that is not running, with a resume record, and with its fleet in its state folder. Only a clean stop is sure to save that.
func (h *host) meetFleet() {
	h.Start().WaitRead().Stop()
	h.Start().WaitRead().Kill()
}

// renew has a host write its lease some more times, and hear that each write has landed. It restarts the host, since a process renews at its start.
func (h *host) renew(times int) {
	for range times {
		h.Kill()
		h.start()
		harness.Eventually(h.world.t, "a renewal on "+h.name, func() error {
			if h.Status().ReservationMS == 0 {
				return errors.New("this process has had none")
			}
			return nil
		})
	}
}

// restoreBetweenTwins has a twin count on from a restored record, so that its write looks like an old one of the original's.
// The twin is cut off, and serves on. The original is called once it has read that record.
func (w *world) restoreBetweenTwins() {
	const key, lostWrites = "machines/0", 4
	o, server := w.newIsland("--lease-ttl", slowTTL, "--machines", "0")
	defer o.end()
	original, twin := o.found(o.prepare("the original")), o.prepare("the twin")
	twin.meetFleet()
	original.WaitReserved(slowSilence + slowRollCall).Kill()
	twin.InheritFrom(original.Daemon)
	restore := server.snapshot()
	original.renew(lostWrites)

	original.link.Refuse()
	ofOriginal := o.record(key).Writes
	restore()
	twin.renew(1)
	o.call(twin)
	w.waitServed(twin.forIDs)
	twin.link.Refuse()
	original.link.Heal()
	original.look()
	w.waitFor("the original to renew or give up", o.fleet, key, func(r stored) bool { return r.Writes > ofOriginal || original.Status().Machine == nil })
	o.call(original)
	w.waitServedOrFenced(original)
}
