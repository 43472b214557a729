package counter

import (
	"fmt"
	"maps"
	"slices"
	"time"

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

// families holds the records of families as a recovery found them, before it skipped any.
type families map[address]Family

func familiesAmong(all []Named) families {
	found := families{}
	for _, c := range all {
		if family, ok := c.Record.(Family); ok && c.Record.Common().Scopes != nil {
			found[address{c.Kind, c.Name}] = family
		}
	}
	return found
}

// startOf returns a copy of a counter as it would issue its next value, and whether the counter is in use. A scope's own record may
// be older than its family's settings and starting point, and writes that were lost went on from those. It stays in or out of use.
func (f families) startOf(c Named) (r Record, inUse bool, err error) {
	r, err = c.Kind.clone(c.Name, c.Record)
	if err != nil || c.Kind.Parent == nil {
		return r, Live(r), err
	}
	family, ok := f[address{c.Kind, c.Name}.family()]
	if !ok {
		return r, false, nil
	}
	member := family.Member(r)
	member.Common().Life, member.Common().Deleted = r.Common().Life, r.Common().Deleted
	return member, BelongsTo(r, family), nil
}

// planSkip works out the recovery of one counter. It does not change c.
func planSkip(c Named, known families, margins Margins, now time.Time) (skip, error) {
	r, inUse, err := known.startOf(c)
	if err != nil {
		return skip{}, err
	}
	fallen, remembered := r.Common().lowest(), r.Common().Next
	policy, left := r.Policy(), r.Left()
	margin, named := margins.own(c)
	if !named {
		margin = margins.General
		if margin == 0 {
			margin = policy.Margin() + c.Record.Common().Next - c.Record.Common().lowest()
		}
	}
	//safeguard:recovery-skips
	r.Skip(margin, now)
	progress := r.Common()
	progress.Floor, progress.NeedsRecovery, progress.FellBackTo = progress.Next, false, nil
	r.Tidy(now)

	// A counter that has nothing left for good has nothing to lose. A pool whose keys come back is full only for a
	// time, and one that takes a deleted name can be given more room. The operator may accept either by naming the counter.
	mayEndEmpty := (policy.Reuses || !inUse) && named || !policy.Reuses && left == 0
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
