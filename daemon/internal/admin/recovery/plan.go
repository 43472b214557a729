package recovery

import (
	"context"
	"errors"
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

	outcomes     []outcome // as they would be now; the records are not kept, since there may be very many
	families     map[string]*sequence.Record
	seenFamilies map[string]bool // those that have a scope among the values seen
	unknown      map[string]bool // the names in the request that have no record
	warnings     []string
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
	delete(p.unknown, everyBlocked)
	for name := range request.Seen {
		p.unknown[name] = true
		if sequence.KindOf(name) == sequence.ScopeKind {
			p.seenFamilies[familyName(name)] = true
		}
	}
	for _, kind := range []*counter.Kind{sequence.Kind, sequence.ScopeKind, keys.Kind} {
		var refusal error
		err := f.Counters.Walk(ctx, kind, "", "", func(c counter.Named) bool {
			refusal = p.add(c)
			return refusal == nil
		})
		if refusal != nil {
			return nil, refusal
		}
		if errors.Is(err, record.ErrUnreadable) && !errors.Is(err, record.ErrNewer) {
			p.warnings = append(p.warnings, "not skipped ahead, so raise its counter when you repair it: "+err.Error())
		} else if err != nil {
			return nil, err
		}
	}
	// A scope needs no record to exist, so one that the store has forgotten is started here.
	for _, name := range slices.Sorted(maps.Keys(p.unknown)) {
		if sequence.ScopeKind.CheckName(name) != nil || p.families[familyName(name)] == nil {
			return nil, p.notFound(name)
		}
		if err := p.add(counter.Named{Kind: sequence.ScopeKind, Name: name}); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *plan) add(c counter.Named) error {
	if c.Kind != keys.Kind || len(p.request.Seen) == 0 {
		delete(p.unknown, c.Name)
		delete(p.unknown, qualifiedName(c))
	}
	if r, ok := c.Record.(*sequence.Record); ok && r.Scopes != nil {
		p.families[c.Name] = r
	}
	_, o, err := p.skip(c)
	p.outcomes = append(p.outcomes, o)
	return err
}

// notFound refuses a request that speaks of a counter which does not exist. The one that was meant would otherwise get another margin.
func (p *plan) notFound(name string) error {
	what := "sequence, scope or pool"
	if len(p.request.Seen) > 0 {
		what = "sequence or scope (keys have no highest value, so pools need --margin)"
	}
	return protocol.Errorf(protocol.NotFound, "nothing was recovered: %.80q is no %s; "+
		"check the name, or if the store has forgotten it, first create it again with the settings that it had", name, what)
}

// any reports whether some counter's outcome meets a condition.
func (p *plan) any(condition func(outcome) bool) bool {
	return slices.ContainsFunc(p.outcomes, condition)
}

// leaveOthers narrows the plan to the counters that the request covers, and those that stay blocked because it does not.
func (p *plan) leaveOthers() {
	p.outcomes = slices.DeleteFunc(p.outcomes, func(o outcome) bool { return !o.covered && !o.wasBlocked })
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
	if !isMember {
		r, err = c.Kind.Clone(c.Name, c.Record)
		return r, counter.Live(c.Record) && c.Kind.Parent == nil, err
	}
	r = c.Record
	member := family.Member(r)
	member.Common().Life, member.Common().Deleted = r.Common().Life, r.Common().Deleted
	return member, counter.BelongsTo(r, family), nil
}

// An outcome is what a recovery does with one counter.
type outcome struct {
	kind *counter.Kind
	name string
	pace counter.Pace

	stored, margin, allowance, next, left uint64

	covered    bool // the request says how far it may have come
	wasBlocked bool // in its own record
	unproven   bool
	blocked    bool // it stays where it is
}

// skip returns the record that takes the place of c, or nil if c will do. It does not change c.
func (p *plan) skip(c counter.Named) (counter.Record, outcome, error) {
	r, inUse, err := p.startOf(c)
	if err != nil {
		return nil, outcome{}, err
	}
	progress := r.Common()
	margin, basis, err := p.marginOf(c, r)
	if err != nil {
		return nil, outcome{}, err
	}
	named := basis == byName
	o := outcome{
		kind: c.Kind, name: c.Name, pace: progress.Pace, stored: r.Show(progress.Next), left: r.Left(),
		covered: basis != unknown, wasBlocked: progress.AwaitsRecovery(), unproven: progress.Unproven, blocked: true,
	}
	//safeguard:no-margin-stays-blocked
	if !o.covered {
		return p.block(c, o)
	}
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
	progress.Overdue = false
	r.Tidy(p.now)
	//safeguard:never-use-up
	if r.Left() == 0 && !mayEndEmpty {
		return p.block(c, o)
	}
	o.next, o.blocked = r.Show(progress.Next), false
	return r, o, nil
}

// A basis is where a counter's margin comes from.
type basis int

const (
	unknown basis = iota // it has none
	general              // the margin for all, or the values seen
	byName
)

// marginOf returns how many values c, which stands at r, may have issued beyond that.
func (p *plan) marginOf(c counter.Named, r counter.Record) (uint64, basis, error) {
	if value, seen := p.request.highestSeen(c); seen {
		s := r.(*sequence.Record)
		if value > s.Max {
			return 0, unknown, protocol.Errorf(protocol.BadRequest, "%d is above the max of the %s %s, %d; check the value", value, c.Kind.Name, c.Name, s.Max)
		}
		above := s.PositionAbove(value)
		return above - min(above, s.Next), general, nil
	}
	shared, hasShared := p.request.Named[everyBlocked]
	switch margin, named := p.request.ownMargin(c); {
	case named, p.request.neverLost && r.Common().Unproven:
		return margin, byName, nil
	case hasShared && r.Common().AwaitsRecovery():
		return shared, general, nil
	case c.Kind == sequence.Kind && p.seenFamilies[c.Name]:
		return 0, general, nil
	//safeguard:a-margin-covers-one-loss
	case r.Common().Overdue:
	case p.request.Margin > 0:
		return p.request.Margin, general, nil
	}
	return 0, unknown, nil
}

// block is skip for a counter that stays where it is.
func (p *plan) block(c counter.Named, o outcome) (r counter.Record, _ outcome, err error) {
	switch {
	case c.Record != nil && c.Record.Common().Overdue, p.request.NothingLost:
		return nil, o, nil
	case c.Record == nil:
		r, _, err = p.startOf(c)
	default:
		r, err = c.Kind.Clone(c.Name, c.Record)
	}
	if err == nil {
		r.Common().NeedsRecovery, r.Common().Overdue = true, true
	}
	return r, o, err
}
