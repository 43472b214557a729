package chaos

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// An outpost is a small fleet that lasts for one loss, beside the world's own fleets on their store.
// It has the terms and the few hosts that leave a single safeguard between that loss and a repeat.
type outpost struct {
	w           *world
	fleet       *fleet
	flags       []string
	ids, values *namedLedger
	stops       []func()
}

// A post is a host of an outpost. Once it is called, one caller takes the IDs of nearly every tick, and one draws from a sequence.
type post struct {
	*host
	forIDs, forValues *caller
}

// newOutpost prepares a fleet that has no hosts yet. The caller must end it.
func (w *world) newOutpost(flags ...string) *outpost { return w.newOutpostOn(w.store, flags...) }

// newIsland is newOutpost on a Consul server of its own, whatever the world's store is. That is for losses that have to
// fit into one call to the store: it is restored at once, and only Consul's proxy can tell one request from another.
func (w *world) newIsland(flags ...string) (*outpost, *loneConsul) {
	server := startLoneConsul(w.t)
	o := w.newOutpostOn(server, flags...)
	o.stops = append(o.stops, server.agent.Kill)
	return o, server
}

func (w *world) newOutpostOn(s store, flags ...string) *outpost {
	return &outpost{
		w: w, fleet: newFleet(s), flags: append(flags, "--workers", "1"),
		ids: w.addLedger("IDs of an outpost"), values: w.addLedger("sequence of an outpost"),
	}
}

func (o *outpost) end() {
	for _, stop := range slices.Backward(o.stops) {
		stop()
	}
}

// prepare returns a host that is neither started nor called.
func (o *outpost) prepare(name string, flags ...string) post {
	h := o.w.newHost(o.fleet, name, 0, slices.Concat(o.flags, flags)...)
	o.stops = append(o.stops, h.Kill)
	return post{
		host:      h,
		forIDs:    &caller{source: name, socket: h.Socket, ledger: o.ids, pause: 10 * time.Millisecond, draw: drawIDs(protocol.MaxCount)},
		forValues: &caller{source: name, socket: h.Socket, ledger: o.values, pause: 100 * time.Millisecond, draw: drawSequence("strict", 3)},
	}
}

// found starts the first host, and creates the fleet and its sequence.
func (o *outpost) found(p post) post {
	p.start()
	p.insist("init")
	p.insist("sequence", "create", "strict", "--block", "1")
	return p
}

// call starts the callers of some hosts, which need not be running.
func (o *outpost) call(posts ...post) {
	for _, p := range posts {
		o.stops = append(o.stops, o.w.traffic.start(p.forIDs), o.w.traffic.start(p.forValues))
	}
}

// waitFenced waits until some host has proved a loss.
func (o *outpost) waitFenced() {
	o.w.waitFor("a fence", o.fleet, "fleet", func(r stored) bool { return r.Fence != 0 })
}

// waitDoubted waits until some host has recorded a doubt.
func (o *outpost) waitDoubted() {
	o.w.waitFor("a doubt", o.fleet, "pulse", func(r stored) bool { return r.Doubt != nil })
}

func (o *outpost) record(key string) stored {
	return o.w.waitFor("a record", o.fleet, key, func(stored) bool { return true })
}

// writeOf returns the text by which a link can waylay a write of key.
func (o *outpost) writeOf(key string) string {
	return fmt.Sprintf(`"Verb":"set","Key":"%s/%s"`, o.fleet.Prefix, key)
}

// look returns once a host has read the store, and has raised a fence if it found a loss.
func (h *host) look() { h.insist("machines") }

// meanwhile starts a command, and returns what waits for its end.
func (h *host) meanwhile(command ...string) (wait func() harness.Result) {
	ended := make(chan harness.Result, 1)
	go func() { ended <- h.Try(command...) }()
	return func() harness.Result { return <-ended }
}

// insist runs a command until it succeeds, and returns its output.
func (h *host) insist(command ...string) (output string) {
	h.world.t.Helper()
	harness.Eventually(h.world.t, fmt.Sprintf("%q on %s", command, h.name), func() error {
		result := h.Try(command...)
		output = result.Stdout
		return result.Err()
	})
	return output
}

// vanish ends a host as the deletion of its pod does. If it is started again, it is a newcomer.
func (h *host) vanish() {
	h.Reboot()
	if err := os.RemoveAll(h.StateDir); err != nil {
		h.world.t.Fatal(err)
	}
}

// waitServed waits until each caller has been served once more.
func (w *world) waitServed(callers ...*caller) {
	w.t.Helper()
	since := time.Now()
	for _, c := range callers {
		harness.Eventually(w.t, c.ledger.name, func() error { return c.servedSince(since) })
	}
}

// waitServedOrBlocked waits until a host has made up its mind about its sequence, and ends the run if any value has come twice.
func (w *world) waitServedOrBlocked(p post) {
	w.t.Helper()
	since := time.Now()
	harness.Eventually(w.t, "values or BLOCKED from "+p.name, func() error {
		err := p.forValues.servedSince(since)
		if refusal, ok := errors.AsType[*protocol.Error](err); ok && refusal.Status == protocol.Blocked {
			return nil
		}
		return err
	})
	w.wantNoRepeat()
}

// waitServedOrFenced waits until a host has made up its mind about its IDs, and ends the run if any has come twice.
func (w *world) waitServedOrFenced(p post) {
	w.t.Helper()
	since := time.Now()
	harness.Eventually(w.t, "IDs or a fence on "+p.name, func() error {
		if status := p.Status(); !status.Ready && !status.FenceUntil.IsZero() {
			return nil
		}
		return p.forIDs.servedSince(since)
	})
	w.wantNoRepeat()
}

// recoverOn is the operator who comes when all the harm could have been done. The fleet must refuse that nothing was lost.
func (w *world) recoverOn(p post) {
	w.t.Helper()
	if p.Try("recover", "--nothing-lost").Err() == nil {
		w.t.Fatalf("%s took the word that nothing was lost", p.name)
	}
	p.insist("recover", "--margin", "1000000")
	w.waitServed(p.forValues)
	w.wantNoRepeat()
}
