package harness

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// A shared store needs an operator twice: to found its fleet, and to vouch for it after all daemons were stopped. Few
// tests are about either, so Daemon.WaitReady plays that operator. It says only what is true, and so hides no loss:
//
//   - It runs `idgen init` once for each fleet, and never again after a wipe.
//   - It runs `idgen recover --nothing-lost` for a daemon that finds silence at its start, unless the test has restored
//     or wiped the server. Under a short lease-ttl, a busy machine can make any restart take long enough for that.
//
// Daemon.Unattended turns both off.

// slowRestart is the least downtime after which a daemon can find its store silent, with some to spare.
const slowRestart = time.Second

// pasts maps each prefix, schema or server address in use to its *past.
var pasts sync.Map

// past is what the operator knows of one fleet.
type past struct {
	founded, wiped atomic.Bool
	wentBack       *atomic.Bool // of its server; nil if the operator never vouches for that
}

// flag returns the last value that the daemon's flags give a setting, or "".
func (d *Daemon) flag(name string) string {
	for i, word := range slices.Backward(d.Flags) {
		if value, found := strings.CutPrefix(word, "--"+name+"="); found {
			return value
		}
		if word == "--"+name && i+1 < len(d.Flags) {
			return d.Flags[i+1]
		}
	}
	return ""
}

// past returns that of the fleet which the flags name. If the daemon has its store from elsewhere, it counts as a fleet by itself.
func (d *Daemon) past() *past {
	for _, setting := range []string{"consul-prefix", "postgres-schema", "consul"} {
		if known, found := pasts.Load(d.flag(setting)); found {
			return known.(*past)
		}
	}
	return &d.ownPast
}

func (d *Daemon) mayVouch() bool {
	wentBack := d.past().wentBack
	return !d.Unattended && d.starting && wentBack != nil && !wentBack.Load() && !d.past().wiped.Load()
}

// attend does what a daemon that is not ready asks for, where the operator may. A failure is left to the next try.
func (d *Daemon) attend(reason string) {
	d.t.Helper()
	switch {
	case strings.Contains(reason, "`idgen init`") && !d.Unattended && !d.past().founded.Load():
		d.past().founded.Store(d.Try("init").Err() == nil)
	case strings.Contains(reason, "`idgen recover --nothing-lost`") && d.mayVouch():
		d.vouch()
	}
}

// attendResumed deals with a daemon that was ready before it read its store, and returns nil once no silence can stop it.
func (d *Daemon) attendResumed() error {
	d.t.Helper()
	if !d.mayVouch() || time.Since(d.lastEnded) < slowRestart || d.lastEnded.IsZero() {
		return nil
	}
	switch status := d.Status(); {
	case status.StoreError != "" || len(status.Warnings) > 0 && status.Trust == "unread":
		return nil // The store is away.
	case status.Trust == "silent" || status.Trust == "roll-call":
		d.vouch()
	case status.Trust != "unread":
		return nil
	}
	return errors.New("it does not trust its store yet")
}

func (d *Daemon) vouch() {
	d.t.Helper()
	d.t.Logf("the daemon at %s found its store silent, so the harness vouches: %+v", d.Socket, d.Try("recover", "--nothing-lost"))
}
