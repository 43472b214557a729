package chaos

import (
	"errors"
	"strings"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
)

// In each of these losses, a daemon that knows less than another reaches the restored store first.
var strangerLosses = []loss{
	{"restore, then a host that had crashed", restoreForStranger(func(p post) func() {
		p.Kill()
		return p.start
	})},
	{"restore, then a host that had been cut off", restoreForStranger(func(p post) func() {
		p.link.Refuse()
		time.Sleep(silence * 3 / 2) // The last beat in the snapshot may be a third of a silence older than that.
		return p.link.Heal
	})},
	{"restore, then a newcomer whose clock is behind", restoreForStranger(func(p post) func() {
		p.vanish()
		p.Clock = harness.NewClock(p.world.t, -time.Minute)
		return p.start
	})},
	{"restore of a store without a pulse, then a newcomer", restoreForStranger(func(p post) func() {
		p.vanish()
		return func() {
			p.world.store.remove(p.fleet.Fleet, "pulse") // as in a snapshot of a release that kept none
			p.start()
		}
	})},
	{"restore, then a witness and a newcomer", (*world).restoreForWitness},
	{"restore, then a witness that wakes", (*world).restoreForSleeper},
	{"restore, then a newcomer whose number looks held", (*world).restoreAHolder},
	{"restore that forgets a host which asked for too much", (*world).restoreAndForgetGreed},
}

// The terms of an outpost whose roll call is long enough to act in, whatever the load on the machine.
const (
	slowTTL      = "1m"
	slowSilence  = 30 * time.Second
	slowRollCall = 15 * time.Second
)

// restoreForStranger returns a loss in which a host leaves before the snapshot, and another takes over its number afterwards.
// That one is cut off, and serves on. What leave returns brings the first host back.
func restoreForStranger(leave func(post) (comeBack func())) func(*world) {
	return func(w *world) {
		o := w.newOutpost("--lease-ttl", "6s", "--machines", "0")
		defer o.end()
		stranger, knower := o.found(o.prepare("the stranger")), o.prepare("the host that knows better")
		o.call(stranger, knower)
		w.waitServed(stranger.forIDs)
		knower.start()
		w.waitServed(knower.forValues)

		comeBack := leave(stranger)
		restore, taken := w.store.snapshot(), time.Now()
		w.waitServed(knower.forIDs, knower.forValues)
		w.goOnFrom(taken)
		time.Sleep(time.Until(taken.Add(silence)))
		knower.WaitReserved(5 * time.Second)
		knower.link.Refuse()
		restore()
		comeBack()
		w.waitTrusted(stranger.host)
		w.waitServedOrBlocked(stranger)

		knower.link.Heal()
		o.waitFenced()
		w.recoverOn(knower)
		w.recoverFleets()
	}
}

// restoreForWitness has a witness renew its lease in the restored store, where a newcomer looks for a sign of life.
func (w *world) restoreForWitness() {
	o := w.newOutpost("--lease-ttl", slowTTL)
	defer o.end()
	newcomer := o.prepare("the newcomer")
	o.call(newcomer)
	w.callTheRoll(o, o.prepare("the witness"), func() { time.Sleep(slowSilence) }, newcomer.start)
}

// restoreForSleeper has the witness's wall clock jump, as after a suspend. By its monotonic clock it has trusted the store a moment ago.
func (w *world) restoreForSleeper() {
	o := w.newOutpost("--lease-ttl", slowTTL)
	defer o.end()
	witness := o.prepare("the witness")
	witness.Clock = harness.NewClock(w.t, 0)
	w.callTheRoll(o, witness, func() { witness.Clock.Set(2 * slowSilence) }, func() {})
}

// callTheRoll cuts a witness off at the snapshot, and lets it reach the restored store half a roll call before a host that knows better.
func (w *world) callTheRoll(o *outpost, witness post, meanwhile, afterRestore func()) {
	knower := o.found(o.prepare("the host that knows better"))
	witness.start()
	o.call(knower, witness)
	w.waitServed(witness.forValues)
	witness.WaitReserved(slowSilence + slowRollCall + 5*time.Second)

	witness.link.Refuse()
	restore, taken := w.store.snapshot(), time.Now()
	meanwhile()
	w.goOnFrom(taken)
	w.waitServed(knower.forValues)
	knower.link.Refuse()
	restore()
	afterRestore()
	witness.link.Heal()
	time.Sleep(slowRollCall / 2)
	knower.link.Heal()
	w.wantNoRepeat()

	o.waitFenced()
	w.recoverOn(knower)
	w.recoverFleets()
}

// restoreAndForgetGreed has the store forget a host that wants a longer reservation than its fleet allows, and another ask for its odd number.
func (w *world) restoreAndForgetGreed() {
	o := w.newOutpost("--reservation", longReservation.String())
	defer o.end()
	o.found(o.prepare("the founder", "--machines", "2,3"))
	restore, taken := w.store.snapshot(), time.Now()
	greedy, rival := o.prepare("the greedy host", "--machines", "0,1", "--reservation", "1h"), o.prepare("the rival", "--machines", "1")
	greedy.start()
	o.call(greedy, rival)
	w.goOnFrom(taken)
	time.Sleep(time.Until(taken.Add(silence)))
	if status := greedy.WaitReserved(longReservation * 3 / 4).Status(); *status.Machine != 1 {
		w.t.Fatalf("the greedy host has the number %d", *status.Machine)
	}
	w.waitServed(greedy.forValues)
	greedy.link.Refuse()
	restore()
	o.waitFenced()
	rival.start()
	w.waitServed(rival.forIDs)
	w.waitServedOrBlocked(rival)
	w.recoverOn(rival)
	w.recoverFleets()
}

// restoreAHolder brings back the hold of a host that is gone. A newcomer must not pass that on to the operator as a fact.
func (w *world) restoreAHolder() {
	o, server := w.newIsland("--lease-ttl", "6s", "--machines", "0")
	defer o.end()
	gone, newcomer := o.found(o.prepare("the host that is gone")), o.prepare("the newcomer")
	gone.WaitReserved(5 * time.Second)
	restore := server.snapshot()
	gone.vanish()
	time.Sleep(silence)
	restore()

	newcomer.start()
	harness.Eventually(w.t, "the newcomer to say why it waits", func() error {
		status := newcomer.Status()
		if status.Trust == "silent" && strings.Contains(status.Reason, "is held by") {
			w.t.Fatalf("the newcomer believed a silent store: %s", status.Reason)
		} else if !status.Blocked && !strings.Contains(status.Reason, "no daemon has vouched") {
			return errors.New(status.Reason)
		}
		return nil
	})
}
