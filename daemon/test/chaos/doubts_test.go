package chaos

import (
	"time"

	"example.com/idgen/daemon/test/internal/harness"
)

// In these, a doubt must stand or fall. The last two lose no write, so they must end without a block or a fence.
var doubtLosses = []loss{
	{"restore, a doubt, and then a later snapshot", (*world).restoreOverADoubt},
	{"restore, then a read that the doubt overtakes", (*world).overtakeRead},
	{"outage, a beat that lands late, and another outage", (*world).landBeatLate},
	{"doubt of a host whose clock is ahead", (*world).doubtWithFastClock},
}

// restoreOverADoubt has an operator restore the wrong snapshot first. The right one has more beats and no doubt, as if a witness had lifted it.
func (w *world) restoreOverADoubt() {
	o, server := w.newIsland("--reservation", "6h")
	defer o.end()
	// The doubt fences the newcomer's number for hours, so it has no lease whose loss would tell too.
	gone, newcomer := o.found(o.prepare("the host that is gone")), o.prepare("the newcomer", "--machines", "1")
	restoreEarlier := server.snapshot()
	time.Sleep(2 * silence)
	restoreLater := server.snapshot()
	o.call(gone)
	w.waitServed(gone.forValues)
	gone.vanish()

	restoreEarlier()
	newcomer.start()
	w.waitTrusted(newcomer.host)
	restoreLater()
	newcomer.look()
	o.call(newcomer)
	w.waitServedOrBlocked(newcomer)
	w.recoverOn(newcomer)
}

// overtakeRead has a newcomer see the silent beat once more after its own doubt, which must not make it a witness of that beat.
func (w *world) overtakeRead() {
	o, server := w.newIsland("--machines", "0")
	defer o.end()
	gone, newcomer := o.found(o.prepare("the host that is gone")), o.prepare("the newcomer", patient...)
	restore := server.snapshot()
	o.call(gone)
	w.waitServed(gone.forValues)
	gone.vanish()
	time.Sleep(silence)
	restore()

	// The doubt comes after four seconds, which is less than this read may take.
	reply := newcomer.link.WaylayReply("machines/0")
	newcomer.start()
	reply.Wait()
	w.waitTrusted(newcomer.host)
	reply.Deliver()
	time.Sleep(silence) // A witness would have lifted the doubt by then.
	o.call(newcomer)
	w.waitServedOrBlocked(newcomer)
}

// landBeatLate leaves a silent store whose last beat is the only host's own, though that never heard that it landed.
func (w *world) landBeatLate() {
	o, _ := w.newIsland()
	defer o.end()
	p := o.found(o.prepare("the only host"))
	o.call(p)
	w.waitServed(p.forValues)
	p.link.Refuse()
	time.Sleep(silence)
	p.link.Heal()
	beat := p.link.Waylay(o.writeOf("pulse"))
	beat.Wait()
	time.Sleep(silence)
	beat.Deliver()

	p.link.Heal()
	w.waitServedOrBlocked(p)
	if p.Status().Blocked {
		w.t.Fatal("two plain outages ended in a block")
	}
}

// doubtWithFastClock has the doubt lifted by a pulse that is dated before it.
func (w *world) doubtWithFastClock() {
	o, _ := w.newIsland()
	defer o.end()
	right, fast := o.found(o.prepare("the host with the right clock")), o.prepare("the host with the fast clock", "--machines", "1")
	right.Stop()
	fast.Clock = harness.NewClock(w.t, time.Hour)
	fast.start()
	w.waitTrusted(fast.host)
	fast.link.Refuse()
	right.start()
	right.insist("recover", "--nothing-lost")
	fast.link.Heal()
	fast.look()
	if o.record("fleet").Fence != 0 {
		w.t.Fatal("a doubt that was lifted ended in a fence")
	}
}
