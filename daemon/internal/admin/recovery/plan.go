package recovery

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/counter/keys"
	"example.com/idgen/daemon/internal/counter/sequence"
	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/protocol"
)

// A plan is a request, and the counters as a recovery found them before it skipped any.
type plan struct {
	request Request
	now     time.Time
	blocks  uint64 // as for counter.Allowance

	due          []counter.Named
	families     map[string]*sequence.Record
	seenFamilies map[string]bool // those that have a scope among the values seen
	unknown      map[string]bool // the names in the request that have no record
	warnings     []string

	anyBlocked    bool // whether some counter is blocked in its own record
	coversBlocked bool // whether the request says something about such a counter
}

// newPlan lists all counters. A damaged one refuses by itself and must not hold up the others, so it gives
// only a warning. One of a newer format must, since other daemons would serve it without a skip.
func (f Fleet) newPlan(ctx context.Context, request Request) (*plan, error) {
	blocks, err := f.blocksInHand(ctx)
	if err != nil {
		return nil, err
	}
	p := &plan{
		request: request, now: f.Clock.Now().Wall, blocks: blocks,
		families: map[string]*sequence.Record{}, seenFamilies: map[string]bool{}, unknown: map[string]bool{},
	}
	for name := range request.Named {
		p.unknown[name] = true
	}
	for name := range request.Seen {
		p.unknown[name] = true
		if sequence.KindOf(name) == sequence.ScopeKind {
			p.seenFamilies[familyName(name)] = true
		}
	}
	for _, kind := range []*counter.Kind{sequence.Kind, sequence.ScopeKind, keys.Kind} {
		err := f.Counters.Walk(ctx, kind, "", "", func(c counter.Named) bool {
			p.add(c)
			return true
		})
		if errors.Is(err, record.ErrUnreadable) && !errors.Is(err, record.ErrNewer) {
			p.warnings = append(p.warnings, "not skipped ahead, so raise its counter when you repair it: "+err.Error())
		} else if err != nil {
			return nil, err
		}
	}
	// A scope needs no record to exist, so one that the store has forgotten is started here.
	for _, name := range slices.Sorted(maps.Keys(p.unknown)) {
		if sequence.ScopeKind.CheckName(name) == nil && p.families[familyName(name)] != nil {
			p.add(counter.Named{Kind: sequence.ScopeKind, Name: name})
		}
	}
	return p, nil
}

func (p *plan) add(c counter.Named) {
	p.due = append(p.due, c)
	if c.Kind != keys.Kind || len(p.request.Seen) == 0 {
		delete(p.unknown, c.Name)
		delete(p.unknown, qualifiedName(c))
	}
	if r, ok := c.Record.(*sequence.Record); ok && r.Scopes != nil {
		p.families[c.Name] = r
	}
	if isBlocked(c) {
		p.anyBlocked, p.coversBlocked = true, p.coversBlocked || p.covers(c)
	}
}

func isBlocked(c counter.Named) bool { return c.Record != nil && c.Record.Common().AwaitsRecovery() }

// covers reports whether the request says how far a counter may have come.
func (p *plan) covers(c counter.Named) bool {
	_, named := p.request.ownMargin(c)
	_, seen := p.request.highestSeen(c)
	return named || seen || p.request.Margin > 0 || c.Kind == sequence.Kind && p.seenFamilies[c.Name]
}

// covered returns the counters that the request covers, and those that stay blocked because it does not.
func (p *plan) covered() []counter.Named {
	return slices.DeleteFunc(p.due, func(c counter.Named) bool { return !p.covers(c) && !isBlocked(c) })
}

func (p *plan) blocked() []counter.Named {
	return slices.DeleteFunc(p.due, func(c counter.Named) bool { return !isBlocked(c) })
}

// checkNames refuses a request that speaks of a counter which does not exist, or of a value that its counter cannot have.
// The counter that was meant would otherwise get another margin.
func (p *plan) checkNames() error {
	if len(p.unknown) > 0 {
		name, what := slices.Min(slices.Collect(maps.Keys(p.unknown))), "sequence, scope or pool"
		if len(p.request.Seen) > 0 {
			what = "sequence or scope (keys have no highest value, so pools need --margin)"
		}
		return protocol.Errorf(protocol.NotFound, "nothing was recovered: %.80q is no %s; "+
			"check the name, or if the store has forgotten it, first create it again with the settings that it had", name, what)
	}
	for _, c := range p.due {
		value, seen := p.request.highestSeen(c)
		if !seen {
			continue
		}
		r, _, err := p.startOf(c)
		if err != nil {
			return err
		}
		if highest := r.(*sequence.Record).Max; value > highest {
			return protocol.Errorf(protocol.BadRequest, "nothing was recovered: %d is above the max of the %s %s, %d; check the value", value, c.Kind.Name, c.Name, highest)
		}
	}
	return nil
}

// startOf returns a copy of a counter as it would issue its next value, and whether the counter is in use. A scope's own record may
// be older than its family's settings and starting point, and writes that were lost went on from those. It stays in or out of use.
func (p *plan) startOf(c counter.Named) (r counter.Record, inUse bool, err error) {
	family := p.families[familyName(c.Name)]
	isMember := c.Kind == sequence.ScopeKind && family != nil
	switch {
	case c.Record == nil && isMember:
		return family.Member(nil), counter.Live(family), nil
	case c.Record == nil:
		return nil, false, protocol.Errorf(protocol.Busy, "the store went back again during the recovery; run it again")
	}
	if r, err = c.Kind.Clone(c.Name, c.Record); err != nil || !isMember {
		return r, counter.Live(r) && c.Kind.Parent == nil, err
	}
	member := family.Member(r)
	member.Common().Life, member.Common().Deleted = r.Common().Life, r.Common().Deleted
	return member, counter.BelongsTo(r, family), nil
}

// An outcome is what a recovery does with one counter.
type outcome struct {
	stored, margin, allowance, next, left uint64
	blocked                               bool // it stays where it is
}

// skip returns the record that takes the place of c, or nil if c will do. It does not change c.
func (p *plan) skip(c counter.Named) (counter.Record, outcome, error) {
	r, inUse, err := p.startOf(c)
	if err != nil {
		return nil, outcome{}, err
	}
	progress := r.Common()
	o := outcome{stored: r.Show(progress.Next), left: r.Left(), blocked: true}
	//safeguard:no-margin-stays-blocked
	if !p.covers(c) {
		return p.block(c, o)
	}
	margin, named := p.marginOf(c, r)
	switch o.margin = margin; {
	case named && margin == 0:
	case p.request.Allowance != nil:
		o.allowance = *p.request.Allowance
	default:
		//safeguard:allowance
		o.allowance = counter.Allowance(r, margin, p.blocks)
	}
	// A counter that has nothing left for good has nothing to lose. A pool whose keys come back is full only for a
	// time, and one that takes a deleted name can be given more room. The operator may accept either by naming the counter.
	reuses := r.Policy().Reuses
	mayEndEmpty := (reuses && !progress.Unproven || !inUse) && named || !reuses && o.left == 0

	//safeguard:recovery-skips
	r.Skip(counter.Sum(o.margin, o.allowance), p.now)
	progress.Floor, progress.NeedsRecovery, progress.FellBackTo, progress.Unproven = progress.Next, false, nil, false
	r.Tidy(p.now)
	//safeguard:never-use-up
	if r.Left() == 0 && !mayEndEmpty {
		return p.block(c, o)
	}
	o.next, o.blocked = r.Show(progress.Next), false
	return r, o, nil
}

// marginOf returns how many values c, which stands at r, may have issued beyond that, and whether it was given a margin by name.
func (p *plan) marginOf(c counter.Named, r counter.Record) (margin uint64, named bool) {
	if value, seen := p.request.highestSeen(c); seen {
		above := r.(*sequence.Record).PositionAbove(value)
		return above - min(above, r.Common().Next), false
	}
	if margin, named = p.request.ownMargin(c); named {
		return margin, true
	}
	return p.request.Margin, false
}

// block is skip for a counter that stays where it is.
func (p *plan) block(c counter.Named, o outcome) (r counter.Record, _ outcome, err error) {
	switch {
	case isBlocked(c):
		return nil, o, nil
	case c.Record == nil:
		r, _, err = p.startOf(c)
	default:
		r, err = c.Kind.Clone(c.Name, c.Record)
	}
	if err == nil {
		r.Common().NeedsRecovery = true
	}
	return r, o, err
}

// preview fills in a report as if the counters had been skipped.
func (p *plan) preview(report protocol.Recovery) (_ protocol.Recovery, err error) {
	outcomes := make([]outcome, len(p.due))
	for i, c := range p.due {
		if _, outcomes[i], err = p.skip(c); err != nil {
			return report, err
		}
	}
	return p.describe(report, outcomes), nil
}

// describe enters the outcome of each counter that was due in a report.
func (p *plan) describe(report protocol.Recovery, outcomes []outcome) protocol.Recovery {
	report.Counters, report.Warnings = []protocol.RecoveredCounter{}, p.warnings
	for i, c := range p.due {
		o, isScope := outcomes[i], c.Kind == sequence.ScopeKind
		switch {
		case !o.blocked && isScope && len(report.Counters) >= protocol.MostRecoveryLines:
			report.MoreCounters++
		case !o.blocked:
			report.Counters = append(report.Counters, protocol.RecoveredCounter{
				Kind: c.Kind.Name, Name: c.Name, Stored: o.stored, Margin: o.margin, Allowance: o.allowance, Next: o.next,
			})
		case isScope && len(report.Refused) >= protocol.MostRecoveryLines:
			report.MoreRefused++
		default:
			report.Refused = append(report.Refused, refusal(c, o))
			if o.margin+o.allowance > 0 {
				report.Warnings = append(report.Warnings, usedUpWarning(c, o))
			}
		}
	}
	return report
}

func refusal(c counter.Named, o outcome) protocol.RefusedCounter {
	refused := protocol.RefusedCounter{Kind: c.Kind.Name, Name: c.Name, Stored: o.stored, Margin: counter.Sum(o.margin, o.allowance), Left: o.left}
	if c.Record != nil && c.Record.Common().Pace.TimeMS > 0 {
		pace := c.Record.Common().Pace
		refused.PerHour, refused.LastTaken = pace.PerHour(), time.UnixMilli(pace.TimeMS).UTC()
	}
	return refused
}

func usedUpWarning(c counter.Named, o outcome) string {
	if c.Kind == keys.Kind && c.Record.Common().Unproven {
		return fmt.Sprintf("the pool %s stays blocked, because a forgotten pool of that name had another secret, so this one must go on with longer keys; "+
			"raise its max-length and give --margin %[1]s=N, or give --margin %[1]s=0 if there never was one", c.Name)
	}
	return fmt.Sprintf("the %s %s stays blocked, because a margin of %d and an allowance of %d would use up the %d values that it has left; "+
		"find out how many it can have issued, and give that as --margin %[2]s=N, with a lower --allowance if need be", c.Kind.Name, c.Name, o.margin, o.allowance, o.left)
}
