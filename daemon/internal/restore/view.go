package restore

import (
	"fmt"
	"time"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/protocol"
)

// Standing is what the daemon makes of the store.
type Standing struct {
	Trust   Trust
	Fleet   fleet.Record // zero if the store has none
	Fence   fleet.Fence  // the fleet's, or a doubt's if that is later
	Blocked bool         // whether all counters await `idgen recover`
	Doubted bool         // whether they do so only because no witness has come
	// Generation changes whenever the blocks of counters that are in hand may also have been granted to another.
	Generation uint64

	Reason string        // why the store is not trusted, and the remedy
	Since  time.Duration // when the trust last changed, on the monotonic clock
	Until  time.Time     // when that should end by itself, if that is known
}

// Refusal returns nil if the store is trusted, and otherwise the error for a caller who needs it.
func (s Standing) Refusal() error {
	switch s.Trust {
	case Trusted:
		return nil
	case Copied:
		return &protocol.Error{Status: protocol.Blocked, Message: s.Reason}
	case WrongClock:
		return &protocol.Error{Status: protocol.Clock, Message: s.Reason}
	default:
		return &protocol.Error{Status: protocol.Store, Message: s.Reason}
	}
}

// View is the store at one moment.
type View struct {
	Standing
	Entries []store.Entry // one for each key that was asked for

	fleetEntry, pulseEntry store.Entry
	pulse                  pulse
	behind                 []string      // the keys of counters that have to be put back
	goodUntil              time.Duration // on the monotonic clock
	jumps                  uint64        // of the clock, at the read
}

// errStaleView is for a process that was held up after its read. Meanwhile the store may have
// gone on and been restored to just what that read showed, so that every check passes.
var errStaleView = fmt.Errorf("the store was read too long ago: %w", store.ErrConflict)

func (g *Guard) isStale(v View, now clock.Instant) bool {
	return !g.config.Embedded && (now.Mono >= v.goodUntil || now.Jumps != v.jumps)
}

var reasons = map[Trust]string{
	Unread: "the store has not answered yet; try again",
	NoFleet: "the store holds no fleet. If its address and its prefix or schema are right and the fleet is new, run `idgen init` once, on any host. " +
		"If it had a fleet that is lost, add --after-loss",
	OldFormat: "the fleet is being migrated from an older format; try again",
	Lost:      "the store went back in time, and this daemon is raising a fence; try again",
	Copied: "the state folder is a copy, or comes from an image or a backup, so its embedded store could repeat values. If it takes the place of " +
		"the original, run `idgen recover`. A second host needs an empty state folder and --machines of its own, or a shared store",
	WrongClock: "other daemons are writing times that are far from this host's clock; correct the clock that is wrong",
	Silent: "no daemon has vouched for the store lately, so it may have been restored. This daemon waits for one that was running, and otherwise " +
		"raises a fence and blocks sequences and pools. If all daemons were only stopped, run `idgen recover --nothing-lost` to go on at once",
	RollCall: "the store is back after a silence, and this daemon is giving the others time to report a restore; try again",
}
