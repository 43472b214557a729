package chaos

import (
	"slices"
	"strings"
	"time"
)

// In each of these losses, counters come to be again where no daemon remembers how far they had come.
var nameLosses = []loss{
	{"wipe, then a fleet founded in its place", (*world).wipeAndFoundAgain},
	{"backup imported into a new fleet", (*world).importBackup},
	{"restore that forgets names", (*world).restoreAndForgetNames},
	{"family deleted, and its name passed round", (*world).passNameRound},
}

// wipeAndFoundAgain has an operator replace a fleet, one of whose daemons is cut off and serves on.
func (w *world) wipeAndFoundAgain() {
	o := w.newOutpost("--lease-ttl", "10s", "--machines", "0")
	defer o.end()
	forgotten, heir := o.found(o.prepare("the forgotten host")), o.prepare("the heir")
	backup := forgotten.insist("export")
	o.call(forgotten, heir)
	w.waitServed(forgotten.forIDs, forgotten.forValues)
	forgotten.WaitReserved(8 * time.Second)
	forgotten.link.Refuse()
	w.store.wipe(o.fleet.Fleet)

	heir.start()
	heir.WaitListening().Try("init", "--until", w.began.Format(time.RFC3339)) // The job that founded the first fleet runs again.
	if heir.Status().Fleet != "" {
		w.t.Fatal("a job has founded the fleet again")
	}
	heir.insist("init", "--after-loss")
	heir.Import(backup)
	w.waitServed(heir.forIDs)
	w.waitServedOrBlocked(heir)
	w.recoverOn(heir)
}

// importBackup moves a fleet to another store by a backup, which is behind on one sequence and lacks another.
func (w *world) importBackup() {
	o := w.newOutpost()
	defer o.end()
	old, lacked := o.found(o.prepare("the old host", "--machines", "0")), w.newCounter("sequence", "lacked")
	backup := old.insist("export")
	lacked.create(old)
	lacked.draw(old)
	o.call(old)
	w.waitServed(old.forValues)
	old.Kill()

	o.fleet = newFleet(w.store)
	heir := o.prepare("the heir", "--machines", "1")
	heir.start()
	heir.insist("init")
	heir.WaitReady().Import(backup)
	o.call(heir)
	lacked.create(heir)
	lacked.try(heir)
	w.waitServedOrBlocked(heir)
	heir.Try("recover", "--nothing-lost") // It fails for the one sequence, and must not free the other.
	lacked.try(heir)
	w.wantNoRepeat()
	w.recoverOn(heir)
	lacked.draw(heir)
}

// restoreAndForgetNames creates forgotten sequences and pools again: during the block, during it with the word that they are new, and after it.
func (w *world) restoreAndForgetNames() {
	o := w.newOutpost()
	defer o.end()
	p := o.found(o.prepare("the only host"))
	restore, taken := w.store.snapshot(), time.Now()
	pair := func(name string) []counter {
		return []counter{w.newCounter("sequence", name), w.newCounter("keys", name)}
	}
	during, calledNew, after := pair("during"), pair("called-new"), pair("after")
	all := slices.Concat(during, calledNew, after)
	for _, c := range all {
		c.create(p)
		c.draw(p)
	}
	w.goOnFrom(taken)
	p.vanish()
	restore()

	p.start()
	w.waitTrusted(p.host)
	for i := range during {
		during[i].create(p)
		calledNew[i].create(p, "--new")
	}
	p.insist("recover", "--margin", drawnAtOnce)
	for _, c := range after {
		c.create(p)
	}
	for _, c := range all {
		c.draw(p)
	}
	w.recoverFleets()
}

// passNameRound offers a deleted family's name to a plain sequence, and then to a family again.
func (w *world) passNameRound() {
	o := w.newOutpost()
	defer o.end()
	p, c := o.found(o.prepare("the only host")), w.newCounter("sequence", "tenants")
	c.create(p, "--scoped")
	c.draw(p, "--scope", "a")
	p.insist("sequence", "delete", c.name, "--yes")
	if p.Try("sequence", "create", c.name).Err() == nil {
		c.draw(p)
		p.insist("sequence", "delete", c.name, "--yes")
	}
	c.create(p, "--scoped")
	c.draw(p, "--scope", "a")
}

// A counter is a sequence or a pool that is drawn from by command, since its name comes and goes.
type counter struct {
	kind, name string // the kind is its command's name
	ledger     *namedLedger
}

// drawnAtOnce is so many keys of a pool of digits that those under two secrets are sure to meet.
const drawnAtOnce = "10000"

func (w *world) newCounter(kind, name string) counter {
	return counter{kind, name, w.addLedger(kind + " " + name)}
}

func (c counter) create(p post, flags ...string) {
	if c.kind == "keys" {
		flags = append(flags, "--alphabet", "digits")
	}
	p.insist(append([]string{c.kind, "create", c.name}, flags...)...)
}

func (c counter) next(flags ...string) []string {
	return append([]string{c.kind, "next", c.name, "-n", drawnAtOnce}, flags...)
}

// draw waits to be served, and ends the run if any value has come twice.
func (c counter) draw(p post, flags ...string) {
	c.ledger.AddKeys(p.name, strings.Fields(p.insist(c.next(flags...)...))...)
	p.world.wantNoRepeat()
}

// try records what it is given, if anything.
func (c counter) try(p post) {
	c.ledger.AddKeys(p.name, strings.Fields(p.Try(c.next()...).Stdout)...)
}
