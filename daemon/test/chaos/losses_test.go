package chaos

import (
	"fmt"
	"slices"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// A loss is a sequence of steps that loses writes or hands on blocks, and then brings the fleets back to health.
// No other fault is active, because uniqueness across a restore holds only if the daemon that notices it has a good clock.
type loss struct {
	name string
	run  func(*world)
}

var (
	witnessedLosses = []loss{{"store: restored under running daemons", (*world).restoreTwice}}
	// Each of these lets a daemon that knows nothing of the loss reach the store first.
	unwitnessedLosses = []loss{
		{"store: restored while all daemons are cut off", (*world).restoreWhileCutOff},
		{"store: restored, and all daemons replaced", (*world).restoreAndReplaceAll},
		{"store: wiped while all daemons are cut off", (*world).wipeWhileCutOff},
		{"daemon: blocks kept over a clean stop, then kill -9", (*world).keepBlocks},
	}
)

func (w *world) suffer(l loss) {
	w.note("%s", l.name)
	w.faults[l.name]++
	w.traffic.mayBlock.Store(true)
	l.run(w)
	w.waitRecovered()
	w.traffic.mayBlock.Store(false)
	w.fences, w.restoreOld = w.currentFences(), nil
}

// restoreAndReplaceAll leaves nothing that remembers the lost writes. The new daemons are already waiting for the store.
func (w *world) restoreAndReplaceAll() {
	hosts := w.hosts
	if w.store.blindSpot() == 0 {
		// No snapshot is old enough for this fleet to be silent. Only a store that knows when it was restored keeps its values from repeating.
		o := w.newOutpost("--lease-ttl", slowTTL)
		defer o.end()
		slow := o.found(o.prepare("slow-host"))
		o.call(slow)
		hosts = append(slices.Clone(hosts), slow.host)
	}
	restore := w.store.snapshot()
	w.goOnFrom(time.Now())
	w.wantNoRepeat()
	for _, h := range hosts {
		h.vanish()
		h.link.Refuse()
		h.Start()
	}
	restore()
	for _, h := range hosts {
		h.link.Heal()
	}
	for _, f := range w.fleets {
		w.waitTrusted(f.hosts...)
	}
	w.wantNoRepeat()
	w.recoverCounters()
}

// restoreWhileCutOff has the store forget a daemon that serves on under a long reservation. One newcomer
// wants that daemon's number, and another draws from the counters. Only then do the old daemons come back.
func (w *world) restoreWhileCutOff() {
	w.waitOddNumbersOpen(w.byLane)
	restore, taken := w.store.snapshot(), time.Now()
	forgotten := w.visitLaneFleet()
	w.goOnFrom(taken)
	forgotten.WaitReserved(longReservation * 3 / 4)
	forgotten.link.Refuse()
	w.cutOffAll()
	restore()

	rival := w.visitLaneFleet()
	newcomer := w.drawCountersFromANewcomer()
	w.waitTrusted(rival.host, newcomer.host)
	w.waitPast(rival, forgotten.caller.highest.Load())
	w.wantNoRepeat()

	w.healAll()
	w.recoverFleets()
	for _, v := range []*visitor{forgotten, rival, newcomer} {
		v.leave()
	}
}

// wipeWhileCutOff lets a deployment try to create the counters anew, before the old daemons put their fleets back.
func (w *world) wipeWhileCutOff() {
	w.cutOffAll()
	for _, f := range w.fleets {
		w.store.wipe(f.Fleet)
	}
	newcomer := w.drawCountersFromANewcomer()
	newcomer.WaitRead()
	for _, command := range createCounters {
		if newcomer.Try(command...).Err() == nil {
			w.t.Errorf("%q succeeded on a wiped store", command)
		}
	}
	w.wantNoRepeat()

	w.healAll()
	w.recoverFleets()
	newcomer.leave()
}

// keepBlocks requires that a block in hand goes on after a clean stop, and that a crash does not bring it back again.
func (w *world) keepBlocks() {
	h := w.byMachine.hosts[w.random.IntN(len(w.byMachine.hosts))]
	next := func() (value uint64) {
		conn := h.Dial()
		defer conn.Close()
		harness.Eventually(w.t, "a value from "+h.name, func() error {
			runs, err := conn.Sequence("kept", 1)
			if w.keptValues.Add(h.name, runs...); err == nil {
				value = runs[0].First
			}
			return err
		})
		return value
	}
	before := next()
	h.Stop()
	h.start()
	if after := next(); after != before+1 {
		w.t.Errorf("a clean restart of %s went from the value %d to %d", h.name, before, after)
	}
	h.Kill()
	h.start()
	next()
	w.wantNoRepeat()
}

// goOnFrom waits until each fleet has made writes that a snapshot lacks, and until that is old enough to be noticed.
func (w *world) goOnFrom(snapshot time.Time) {
	w.waitRecovered()
	for _, f := range w.fleets {
		w.waitBeat(f, snapshot)
	}
	time.Sleep(time.Until(snapshot.Add(w.store.blindSpot())))
}

func (w *world) waitBeat(f *fleet, after time.Time) {
	w.waitFor("a beat", f, "pulse", func(r stored) bool { return r.TimeMS > after.UnixMilli() })
}

// waitOddNumbersOpen waits out the long fences that earlier losses have left in a fleet.
func (w *world) waitOddNumbersOpen(f *fleet) {
	status := f.hosts[0].Status()
	harness.Eventually(w.t, "the fence for odd numbers to end", func() error {
		record, err := f.read("fleet")
		if end := time.UnixMilli(status.EpochMS + record.LongFence*status.TickMS); err == nil && time.Now().Before(end) {
			err = fmt.Errorf("it lasts until %v", end)
		}
		return err
	})
}

func (w *world) cutOffAll() {
	for _, h := range w.hosts {
		h.link.Refuse()
	}
}

func (w *world) healAll() {
	for _, h := range w.hosts {
		h.link.Heal()
	}
}

// waitTrusted waits until some hosts have come to use the store, with no help.
func (w *world) waitTrusted(hosts ...*host) {
	w.t.Helper()
	for _, h := range hosts {
		harness.Eventually(w.t, h.name+" to trust the store", func() error {
			if status := h.WaitListening().Status(); status.Trust != "trusted" {
				return fmt.Errorf("it says %q", status.Reason)
			}
			return nil
		})
	}
}

// wantNoRepeat lets every caller make another call, and then ends the run if any value has come twice.
func (w *world) wantNoRepeat() {
	w.t.Helper()
	since := time.Now()
	harness.Eventually(w.t, "a call of each caller", func() error { return w.traffic.calledSince(since) })
	for _, ledger := range w.ledgers {
		if err := ledger.Check(); err != nil {
			w.t.Fatalf("%s: %v", ledger.name, err)
		}
	}
}

// visitLaneFleet starts a daemon that has a long reservation if it can get the odd one of its two numbers.
func (w *world) visitLaneFleet() *visitor {
	w.visitors++
	h := w.newHost(w.byLane, fmt.Sprint("visitor-", w.visitors), 0, "--machines", "8,9", "--workers", "1", "--reservation", longReservation.String())
	h.start()
	c := &caller{source: h.name, socket: h.Socket, ledger: w.laneIDs, pause: 10 * time.Millisecond, draw: drawIDs(protocol.MaxCount)}
	return &visitor{host: h, caller: c, stopCalls: w.traffic.start(c)}
}

// drawCountersFromANewcomer starts a daemon that is asked for all that the first host of its fleet is asked for.
func (w *world) drawCountersFromANewcomer() *visitor {
	w.visitors++
	h := w.newHost(w.byMachine, fmt.Sprint("visitor-", w.visitors), 0, "--machines", fmt.Sprint(machines), "--workers", "1")
	h.start()
	return &visitor{host: h, caller: &caller{}, stopCalls: w.callLike(w.byMachine.hosts[0], h)}
}
