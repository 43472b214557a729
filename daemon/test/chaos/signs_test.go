package chaos

import "time"

// Each of these losses leaves a single sign, which only one host can read.
var signLosses = []loss{
	{"restore that shows only in the beats", restoreForOnlooker(func(*outpost) {})},
	{"restore whose lost beats a doubt has made up", restoreForOnlooker((*outpost).outbeat)},
	{"lease deleted under its holder", (*world).deleteLease},
}

// restoreForOnlooker returns a loss that takes none of the onlooker's writes, since it has only been able to read.
// It comes back after meanwhile, and an operator tells it that nothing was lost.
func restoreForOnlooker(meanwhile func(*outpost)) func(*world) {
	return func(w *world) {
		o, server := w.newIsland("--lease-ttl", "6s")
		defer o.end()
		forgotten, onlooker := o.found(o.prepare("the forgotten host", "--machines", "0")), o.prepare("the onlooker", "--machines", "2")
		onlooker.link.RefuseWrites()
		restore := server.snapshot()
		onlooker.start()
		onlooker.insist("sequence", "show", "strict") // It reads the sequence before that moves on.
		time.Sleep(silence)
		o.call(forgotten)
		w.waitServed(forgotten.forValues)
		onlooker.look()
		onlooker.link.Refuse()
		forgotten.vanish()
		restore()

		meanwhile(o)
		onlooker.link.Heal()
		onlooker.look()
		onlooker.Try("recover", "--nothing-lost")
		o.call(onlooker)
		w.waitServedOrBlocked(onlooker)
		w.recoverOn(onlooker)
	}
}

// outbeat has a newcomer record a doubt, and beat the pulse more often than the store has forgotten.
func (o *outpost) outbeat() {
	o.prepare("the newcomer", "--machines", "4").start()
	o.waitDoubted()
	time.Sleep(3 * silence)
}

// deleteLease has an operator free a number by hand, while its holder is cut off and another host waits for it.
func (w *world) deleteLease() {
	o, server := w.newIsland("--lease-ttl", slowTTL, "--machines", "0")
	defer o.end()
	holder, waiter := o.found(o.prepare("the holder")), o.prepare("the waiter")
	holder.WaitReserved(slowSilence)
	waiter.Start().WaitLogged("is held by")
	o.call(holder, waiter)
	holder.link.Refuse()
	server.remove(o.fleet.Fleet, "machines/0")
	w.waitServedOrFenced(waiter)
}
