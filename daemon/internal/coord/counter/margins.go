package counter

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/idgen/daemon/internal/storage/record"
	"example.com/idgen/protocol"
)

// Margins is what an operator asks of a recovery. The zero value skips each blocked counter by its default margin.
type Margins struct {
	// General is the margin of the blocked counters, or of all counters if none is blocked.
	// 0 stands for each counter's default plus what the rollback is known to have lost.
	General uint64
	// Named holds the margins of single counters, blocked or not, by NAME or by KIND:NAME.
	Named map[string]uint64
	// All extends the recovery to the counters that are not blocked.
	All bool
}

// own returns the margin that was given for this very counter, if any. A family's margin is also that of its scopes.
func (m Margins) own(c Named) (uint64, bool) {
	if margin, ok := m.Named[c.qualifiedName()]; ok {
		return margin, true
	}
	margin, ok := m.Named[c.Name]
	if !ok && c.Kind.Parent != nil {
		family := address{c.Kind, c.Name}.family()
		return m.own(Named{Kind: family.kind, Name: family.name})
	}
	return margin, ok
}

// leavesToDefault reports whether the operator has given no margin that applies to c.
func (m Margins) leavesToDefault(c Named) bool {
	_, named := m.own(c)
	return !named && m.General == 0
}

// qualifiedName tells a sequence from a pool of the same name.
func (c Named) qualifiedName() string { return c.Kind.Name + ":" + c.Name }

// checkNames refuses a margin for a counter that does not exist. The one that was meant would get another margin, or none.
func (m Margins) checkNames(all []Named) error {
	for _, name := range slices.Sorted(maps.Keys(m.Named)) {
		if !slices.ContainsFunc(all, func(c Named) bool { return name == c.Name || name == c.qualifiedName() }) {
			return protocol.Errorf(protocol.NotFound,
				"nothing was recovered: there is no sequence or pool named %.80q; see `idgen sequence show` and `idgen keys show`", name)
		}
	}
	return nil
}

// A skip is what a recovery does with one counter.
type skip struct {
	record  Record // to be written
	line    protocol.RecoveredCounter
	refused *protocol.RefusedCounter // if set, the counter stays where it is, and blocked
}

// planSkip works out the recovery of one counter. It does not change c.
func planSkip(c Named, margins Margins, now time.Time) (skip, error) {
	fallen, remembered := c.Record.Common().lowest(), c.Record.Common().Next
	policy := c.Record.Policy()
	margin, named := margins.own(c)
	if !named {
		margin = margins.General
		if margin == 0 {
			margin = policy.Margin() + remembered - fallen
		}
	}
	r, err := c.Kind.Decode(c.Name, record.Encode(c.Record))
	if err != nil {
		return skip{}, err
	}
	//safeguard:recovery-skips
	r.Skip(margin, now)
	progress := r.Common()
	progress.Floor, progress.NeedsRecovery, progress.FellBackTo = progress.Next, false, nil
	r.Tidy(now)

	// A counter that has nothing left for good has nothing to lose. A pool whose keys
	// come back is full only for a time, which the operator may accept by naming it.
	left := c.Record.Left()
	// A tombstone is skipped for the sake of a counter that takes its name later, which can be given more room.
	mayEndEmpty := policy.Reuses && named || !policy.Reuses && left == 0 || progress.Deleted
	//safeguard:never-use-up
	if r.Left() == 0 && !mayEndEmpty {
		return skip{refused: &protocol.RefusedCounter{Kind: c.Kind.Name, Name: c.Name, Margin: margin, Left: left}}, nil
	}
	return skip{record: r, line: protocol.RecoveredCounter{
		Kind: c.Kind.Name, Name: c.Name, Stored: r.Show(fallen), Remembered: r.Show(remembered), Next: r.Show(progress.Next),
	}}, nil
}

// addTo enters the skip of c in a report.
func (s skip) addTo(report *protocol.Recovery, c Named) {
	if s.refused == nil {
		report.Counters = append(report.Counters, s.line)
		return
	}
	remedy := fmt.Sprintf("find out how many it can have issued, and give that as --margin %s=N", c.Name)
	if c.Record.Policy().Reuses {
		remedy += ", which may also leave it full until its keys come back"
	}
	report.Refused = append(report.Refused, *s.refused)
	report.Warnings = append(report.Warnings, fmt.Sprintf("the %s %s stays blocked, because a margin of %d would use up the %d values that it has left; %s",
		c.Kind.Name, c.Name, s.refused.Margin, s.refused.Left, remedy))
}
