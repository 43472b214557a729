package fleet

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// A holder is a number's record, as far as a recovery cares.
type holder struct {
	Machine
	number uint64
	locked bool
}

// name tells one daemon from another in Record.Awaited. It is short, since the record may list thousands.
func (h holder) name() string {
	if !h.FromFirstRelease() {
		return h.Member
	}
	digest := sha256.Sum256([]byte(h.Host))
	return base64.RawURLEncoding.EncodeToString(digest[:6])
}

// hasReported reports whether the writer of the record has put back its counters since the fleet's fence was raised.
// The first release does not say so, but does it as soon as it sees a fence.
func (h holder) hasReported(fleet Record, fencedAt time.Time) bool {
	if h.FromFirstRelease() {
		return !time.UnixMilli(h.TimeMS).Before(fencedAt)
	}
	return h.Reported == fleet.Fence
}

// listHolders returns every readable record of a number.
func (m *Member) listHolders(ctx context.Context) ([]holder, error) {
	entries, err := m.config.Store.List(ctx, MachineFolder)
	var holders []holder
	for _, entry := range entries {
		number, ok := NumberOf(entry.Key)
		if machine, damage := DecodeMachine(entry); ok && damage == nil {
			holders = append(holders, holder{machine, number, entry.Session != ""})
		}
	}
	return holders, err
}

// awaiting returns the list awaited, with the names of all who lock a number added.
func awaiting(awaited string, holders []holder) string {
	names := strings.Fields(awaited)
	for _, h := range holders {
		if h.locked && !h.byOperator() {
			names = append(names, h.name())
		}
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), " ")
}

// NoteAwaited lists the holders under a fence that the first release has raised, since that release lists none.
// Without the list, a holder that is cut off would be known only for as long as its session lasts.
func (m *Member) NoteAwaited(ctx context.Context) error {
	lacksList := func(r Record) bool { return r.Format == Format1 && r.NeedsRecovery && r.Awaited == "" }
	if !lacksList(m.Latest()) {
		return nil
	}
	view, err := m.Sync(ctx)
	if err != nil || !lacksList(view.Fleet) {
		return err
	}
	holders, err := m.listHolders(ctx)
	fleet := view.Fleet
	fleet.Awaited = awaiting("", holders)
	if err != nil || fleet.Awaited == "" {
		return err
	}
	return m.update(ctx, view, fleet)
}

// Unreported describes the daemons that held a number when the fence of view was raised, or hold one now, and that have not
// put back the counters that they remember. They may have taken any number of values that nobody else knows of.
func (m *Member) Unreported(ctx context.Context, view View) ([]string, error) {
	holders, err := m.listHolders(ctx)
	if err != nil {
		return nil, err
	}
	missing := map[string]string{}
	for _, name := range strings.Fields(awaiting(view.Fleet.Awaited, holders)) {
		missing[name] = "a daemon whose number has since passed to another"
	}
	for _, h := range holders {
		if _, awaited := missing[h.name()]; awaited {
			missing[h.name()] = fmt.Sprintf("%q (number %d)", h.Host, h.number)
		}
	}
	fencedAt := m.config.Layout.TimeOf(view.Fleet.FenceEnd()).Add(-view.Fleet.LongestTTL() - m.config.Clock.Tolerance())
	for _, h := range holders {
		if h.hasReported(view.Fleet, fencedAt) {
			delete(missing, h.name())
		}
	}
	return slices.Sorted(maps.Values(missing)), nil
}
