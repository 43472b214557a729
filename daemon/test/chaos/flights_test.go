package chaos

import (
	"strings"
	"time"
)

// Each of these losses happens while a call to the store is under way.
var flightLosses = []loss{
	{"restore while a grant is in flight", (*world).restoreUnderAGrant},
	{"restore to just what a slow grant has read", (*world).restoreWhatAGrantRead},
	{"restore to just what a slow doubter has read", (*world).restoreWhatADoubterRead},
	{"new cluster that uses an index again", (*world).repeatIndex},
	{"second restore during a recovery", (*world).restoreUnderARecovery},
}

// A host with these flags waits five seconds for the store's answer, which is longer than the silence of a fleet on short leases.
var patient = []string{"--lease-ttl", slowTTL, "--max-wait", "20s"}

// drawOnce asks a host for one value. A refusal repeats nothing.
func (o *outpost) drawOnce(p post) (wait func()) {
	result := p.meanwhile("sequence", "next", "strict", "--timeout", "30s")
	return func() { o.values.AddKeys(p.name, strings.Fields(result().Stdout)...) }
}

// overtakeGrant holds up the slow host's write of a counter, and has the quick host take the same value and the next.
// Then the store is restored, and the write goes on no sooner than after pause.
func (o *outpost) overtakeGrant(slow, quick post, snapshot func() (restore func()), pause time.Duration) (waitForSlow func()) {
	grant := slow.link.Waylay("sequences/strict")
	waitForSlow = o.drawOnce(slow)
	grant.Wait()
	caught, restore := time.Now(), snapshot()
	quick.link.Heal()
	o.values.AddKeys(quick.name, strings.Fields(quick.insist("sequence", "next", "strict", "-n", "2"))...)
	quick.link.Refuse()
	restore()
	time.Sleep(time.Until(caught.Add(pause)))
	grant.Deliver()
	return waitForSlow
}

// restoreUnderAGrant takes the counter's record back to what was read, and the pulse to before that.
func (w *world) restoreUnderAGrant() {
	o, server := w.newIsland(patient...)
	defer o.end()
	slow, quick := o.found(o.prepare("the slow host")), o.prepare("the quick host")
	quick.Start().WaitReady()
	restore := server.snapshot()
	w.waitBeat(o.fleet, time.Now())
	waitForSlow := o.overtakeGrant(slow, quick, func() func() { return restore }, 0)
	slow.link.Heal()
	waitForSlow()
	w.wantNoRepeat()
}

// restoreWhatAGrantRead takes the pulse back to what was read too, so that the write passes every check. Only its age speaks against it.
func (w *world) restoreWhatAGrantRead() {
	o, server := w.newIsland()
	defer o.end()
	quick, slow := o.found(o.prepare("the quick host")), o.prepare("the slow host", patient...)
	slow.Start().WaitReady()
	quick.link.RefuseWrites()
	waitForSlow := o.overtakeGrant(slow, quick, server.snapshot, silence)
	quick.link.Heal()
	o.waitFenced()
	slow.link.Heal()
	waitForSlow()
	w.wantNoRepeat()
}

// restoreWhatADoubterRead holds up a newcomer that has nearly waited out the fence. Meanwhile another host gets the same number,
// and the store forgets that. A doubt that is dated from the start of the wait would not cover its lease.
func (w *world) restoreWhatADoubterRead() {
	const ttl = 6 * time.Second
	o, server := w.newIsland("--lease-ttl", ttl.String(), "--machines", "0")
	defer o.end()
	o.found(o.prepare("the founder")).Stop()
	slow, forgotten := o.prepare("the slow host", patient...), o.prepare("the forgotten host")
	o.call(slow, forgotten)
	time.Sleep(silence)
	restore := server.snapshot()

	slow.Start().WaitRead()
	due := time.Now().Add(ttl + tolerance)
	time.Sleep(ttl * 3 / 4)
	listing := slow.link.WaylayReply("machines/?")
	listing.Wait()
	caught := time.Now()
	slow.link.Drop()
	forgotten.start()
	forgotten.insist("recover", "--nothing-lost")
	time.Sleep(max(time.Until(caught.Add(silence)), time.Until(due)))
	forgotten.WaitReserved(ttl * 2 / 3)
	forgotten.link.Refuse()
	restore()
	slow.link.Heal()
	listing.Deliver()
	w.waitServed(slow.forIDs)
	w.wantNoRepeat()
}

// repeatIndex replaces the store with an empty one, in which a witness's fence gets the index that the fleet record had.
// So a write that was in flight passes its check, and replaces that fence. Then a rival asks for the witness's number.
func (w *world) repeatIndex() {
	const headStart = 200 // of the old store's index
	o, old := w.newIsland(patient...)
	defer o.end()
	replacement := startLoneConsul(w.t)
	defer replacement.agent.Kill()
	old.countUpTo(headStart)

	// The slow host has written nothing, and the fleet has no counters, so that host will not miss anything.
	witness, slow, rival := o.prepare("the witness", "--machines", "0"), o.prepare("the slow host", "--machines", "2"), o.prepare("the rival", "--machines", "0")
	witness.start()
	witness.insist("init")
	slow.link.RefuseWrites()
	slow.Start().WaitRead()
	witness.WaitReserved(slowSilence)
	witness.insist("fleet", "raise", "--reservation", "7h")
	witness.link.RefuseWrites()
	for _, p := range []post{witness, rival} {
		p.link.Redirect(replacement.agent.Addr)
		o.stops = append(o.stops, w.traffic.start(p.forIDs))
	}

	fence := witness.link.Waylay(o.writeOf("fleet"))
	look := witness.meanwhile("machines")
	fence.Wait()
	replacement.countUpTo(o.fleet.Record("fleet").ModifyIndex - 1)
	fence.Deliver()

	write := slow.link.Waylay(o.writeOf("fleet"))
	raise := slow.meanwhile("fleet", "raise", "--reservation", "8h")
	write.Wait()
	slow.link.Redirect(replacement.agent.Addr)
	write.Deliver()
	slow.link.Heal()
	raise()
	look()
	slow.look()
	rival.start()
	w.waitServedOrFenced(rival)
}

// restoreUnderARecovery takes back all that a recovery has written, just before that lifts the block. No daemon remembers one of the names.
func (w *world) restoreUnderARecovery() {
	o, server := w.newIsland(patient...)
	defer o.end()
	p, forgotten := o.found(o.prepare("the only host")), w.newCounter("sequence", "forgotten")
	restore := server.snapshot()
	forgotten.create(p)
	forgotten.draw(p)
	p.vanish()
	restore()

	p.Start().WaitRead()
	lastWrite := p.link.WaylayReply(o.writeOf("past"))
	recovery := p.meanwhile("recover", "--margin", drawnAtOnce)
	lastWrite.Wait()
	restore()
	p.look()
	lastWrite.Deliver()
	recovery()
	forgotten.create(p)
	forgotten.try(p)
	w.wantNoRepeat()
}
