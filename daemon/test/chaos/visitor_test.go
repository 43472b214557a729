package chaos

import (
	"errors"
	"fmt"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// A visitor is a new daemon that is pinned to a machine number for which no other host competes.
//
// Random faults rarely bring two holders of one number to the same tick, so visitors are led there. A visitor starts
// with its clock before the time of its predecessor, and is asked for every ID that it can issue while its clock runs
// through that time. Only the daemon's safeguards keep it from repeating them.
type visitor struct {
	*host
	caller    *caller
	stopCalls func()
	servedAt  time.Time // when it was last seen to serve, by the machine's clock
}

// runUp is how long before its predecessor's time a visitor's clock starts, which leaves it time to claim the number.
const runUp = 2 * time.Second

func (w *world) newVisitingHost() *host {
	w.visitors++
	return w.newHost(w.byMachine, fmt.Sprint("visitor-", w.visitors), 0, "--machines", fmt.Sprint(machines), "--workers", "1",
		"--clock-tolerance", "1m") // or it would refuse to claim a number with its clock behind
}

// arriveBefore starts a visitor whose clock is about to reach a past moment. The clock stays
// far behind until the daemon has joined its fleet, so that a slow start does not use up the run-up.
func (w *world) arriveBefore(moment time.Time) *visitor {
	h := w.newVisitingHost()
	h.Clock.Set(-time.Hour)
	h.start()
	harness.Eventually(w.t, h.name+" to join", func() error {
		if h.Status().Fleet == "" {
			return errors.New("it knows no fleet")
		}
		return nil
	})
	v := w.startCalls(h)
	h.Clock.Set(time.Until(moment) - runUp)
	return v
}

func (w *world) startCalls(h *host) *visitor {
	c := &caller{source: h.name, socket: h.Socket, ledger: w.machineIDs, pause: 10 * time.Millisecond, draw: drawIDs(protocol.MaxCount)}
	return &visitor{host: h, caller: c, stopCalls: w.traffic.start(c)}
}

// waitPast waits until a visitor has issued an ID above the given one. If it began lower, it has by then
// gone through all the IDs in between, so the run ends here on any duplicate.
func (w *world) waitPast(v *visitor, id uint64) {
	w.t.Helper()
	harness.Eventually(w.t, v.name+" to serve", func() error {
		if highest := v.caller.highest.Load(); highest <= id {
			return errors.Join(fmt.Errorf("it has reached %d of %d", highest, id), v.caller.servedSince(time.Time{}))
		}
		return nil
	})
	v.servedAt = time.Now()
	if err := v.caller.ledger.Check(); err != nil {
		w.t.Fatalf("%s: %v", v.caller.ledger.name, err)
	}
}

// presentID draws a single ID, which is of the visitor's present tick.
func (w *world) presentID(v *visitor) (id uint64) {
	w.t.Helper()
	conn := v.Dial()
	harness.Eventually(w.t, "an ID from "+v.name, func() error {
		runs, err := conn.IDs(1)
		if err == nil {
			w.machineIDs.Add(v.name, runs...)
			id = runs[0].First
		}
		return err
	})
	return id
}

// leave stops a visitor cleanly, and returns its highest ID.
func (v *visitor) leave() uint64 {
	v.link.Heal()
	v.Stop()
	v.stopCalls()
	v.link.Refuse()
	return v.caller.highest.Load()
}

// handOver passes the visitors' number on by two clean stops, and returns the last holder, which serves with a true clock.
// The holder in between issues nothing, so only its floor keeps its release from lowering the ceiling below the first one's IDs.
func (w *world) handOver() *visitor {
	const stay = 500 * time.Millisecond
	firstHost := w.newVisitingHost()
	firstHost.start()
	first := w.startCalls(firstHost)
	w.waitPast(first, 0)
	time.Sleep(stay)
	highest := first.leave()

	idle := w.newVisitingHost()
	idle.Start().WaitReady().Stop()
	idle.link.Refuse()

	last := w.arriveBefore(first.servedAt)
	w.waitPast(last, highest)
	last.Clock.Set(0)
	w.waitPast(last, w.presentID(last))
	return last
}
