package chaos

import (
	"errors"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
)

// In each of these losses, an operator or a job runs a command that is right only in part, or only once.
var operatorLosses = []loss{
	{"restore, then a recovery from incomplete tables", (*world).recoverFromTables},
	{"retired export imported again after a wipe", (*world).importFinalTwice},
	{"restore, and a recovery without the holder of a block", (*world).recoverWithoutHolder},
	{"restart with other workers", (*world).changeWorkers},
	{"job killed at once", (*world).killJob},
}

// recoverFromTables has tables that name one of three sequences, while a forgotten host serves on from its block of that one.
func (w *world) recoverFromTables() {
	o := w.newOutpost()
	defer o.end()
	cutOff, heir := o.found(o.prepare("the forgotten host", "--machines", "0")), o.prepare("the heir", "--machines", "1")
	listed, unlisted, forgotten := w.newCounter("sequence", "listed"), w.newCounter("sequence", "unlisted"), w.newCounter("sequence", "forgotten")
	listed.create(cutOff, "--block", "100000")
	unlisted.create(cutOff, "--block", "1")
	restore, taken := w.store.snapshot(), time.Now()
	forgotten.create(cutOff, "--block", "1")
	for _, c := range []counter{listed, unlisted, forgotten} {
		c.draw(cutOff)
	}
	w.goOnFrom(taken)
	cutOff.link.Refuse()
	restore()

	heir.start()
	w.waitTrusted(heir.host)
	heir.Exec(harness.Command{Args: []string{"recover", "--seen", "-"}, Stdin: "listed," + drawnAtOnce}) // Some counters stay blocked, so it fails.
	listed.draw(heir)
	listed.draw(cutOff)
	forgotten.create(heir, "--block", "1")
	heir.Try("recover", "--margin", "1") // This is true of a later loss, and says nothing of this one.
	unlisted.try(heir)
	forgotten.try(heir)
	w.wantNoRepeat()

	heir.insist("recover", "--margin", "*=1000000")
	unlisted.draw(heir)
	forgotten.draw(heir)
	w.recoverFleets()
}

// recoverWithoutHolder gives a margin that covers all that was issued, but not the block that a forgotten host has in hand.
// That host is called again only after it has come back.
func (w *world) recoverWithoutHolder() {
	o, server := w.newIsland()
	defer o.end()
	heir, holder := o.found(o.prepare("the heir", "--machines", "0")), o.prepare("the holder", "--machines", "1")
	c := w.newCounter("sequence", "blocks")
	c.create(heir, "--block", "100000")
	restore := server.snapshot()
	holder.start()
	c.draw(holder)
	holder.link.Refuse()
	heir.vanish()
	restore()

	heir.start()
	heir.insist("recover", "--margin", drawnAtOnce, "--allowance", "0")
	c.draw(heir)
	holder.link.Heal()
	holder.look()
	c.draw(holder)
}

// importFinalTwice runs the import that once moved an embedded store into the fleet again, in the fleet's replacement.
func (w *world) importFinalTwice() {
	o := w.newOutpost()
	defer o.end()
	old, moved := o.prepare("the old host"), w.newCounter("sequence", "moved")
	old.Flags = []string{"--store", "local"}
	moved.create(o.found(old))
	old.Stop()
	retired := old.Run("export", "--retire", "--state-dir", old.StateDir)
	importFinal := harness.Command{Args: []string{"import", "--final"}, Stdin: retired}

	heir := o.prepare("the heir")
	heir.start()
	heir.insist("init")
	harness.Eventually(w.t, "the final import", func() error { return heir.Exec(importFinal).Err() })
	moved.draw(heir)
	heir.vanish()
	w.store.wipe(o.fleet.Fleet)

	heir.start()
	heir.insist("init", "--after-loss")
	heir.insist("recover", "--margin", "1000000")
	heir.Exec(importFinal)
	moved.try(heir)
	w.wantNoRepeat()
	heir.Import(retired)
	heir.insist("recover", "--margin", "1000000")
	moved.draw(heir)
}

// changeWorkers restarts a daemon with fewer workers, and so with less room for lanes, while a client goes on with its lane.
func (w *world) changeWorkers() {
	o := w.newOutpost("--lease-ttl", slowTTL)
	defer o.end()
	p := o.found(o.prepare("the only host", "--workers", "2"))
	o.call(p)
	p.WaitReserved(slowSilence + slowRollCall)
	client := &laneClient{host: p.host, ledger: o.ids}
	harness.Eventually(w.t, "an ID from a lane", func() error {
		if client.due = (time.Time{}); client.call() == 0 {
			return errors.New("the client has none")
		}
		return nil
	})
	client.disconnect()
	client.due = time.Now().Add(time.Hour)

	p.Kill()
	p.Flags = append(p.Flags, "--workers", "1")
	p.Start()
	for end := time.Now().Add(leaseTTL); time.Now().Before(end); time.Sleep(time.Millisecond) {
		client.call()
	}
	w.waitServed(p.forIDs)
	w.wantNoRepeat()
}

// killJob requires that neither a short-lived daemon nor one that has no other number keeps a number from its successor for long.
func (w *world) killJob() {
	o := w.newOutpost("--reservation", "6h")
	defer o.end()
	o.found(o.prepare("the founder", "--machines", "0,1"))
	for _, c := range []struct {
		numbers string
		most    time.Duration
	}{{"2,3", time.Hour}, {"5", leaseTTL}} {
		job := o.prepare("the job on "+c.numbers, "--machines", c.numbers)
		o.call(job)
		job.start()
		w.waitServed(job.forIDs)
		reserved := time.Duration(job.Status().ReservationMS) * time.Millisecond
		job.Kill()
		if reserved > c.most {
			w.t.Fatalf("%s has blocked its number for %v", job.name, reserved)
		}
	}
	w.wantNoRepeat()
}
