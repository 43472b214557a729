package recovery

import (
	"strings"

	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/counter/sequence"
	"example.com/idgen/protocol"
)

// everyBlocked stands among named margins for every counter that is blocked in its own record.
const everyBlocked = "*"

// Request is what an operator knows of a loss: margins, the values that were seen, or that nothing was lost.
type Request struct {
	Margin      uint64            // the most that any counter has issued since the snapshot; 0 if none is given
	Named       map[string]uint64 // the same for single counters, by NAME or KIND:NAME; a family's covers its scopes; see everyBlocked
	Seen        map[string]uint64 // the highest values in use, by NAME or NAME/SCOPE
	NothingLost bool

	All       bool    // take it for a new loss, even if it could be finishing an earlier recovery or skipping single counters
	Allowance *uint64 // for blocks in hand, in place of counter.Allowance

	neverLost bool // the fleet has never lost a write, so no counter has a forgotten predecessor
}

// check refuses a request that makes several statements. One that makes none can only ask how things stand.
func (r Request) check(apply bool) error {
	choices := 0
	for _, given := range []bool{r.Margin > 0 || len(r.Named) > 0, len(r.Seen) > 0, r.NothingLost} {
		if given {
			choices++
		}
	}
	if choices > 1 || choices == 0 && apply {
		return protocol.Errorf(protocol.BadRequest, "nothing was recovered: give exactly one of margins, the values seen, or nothing_lost")
	}
	return nil
}

// qualifiedName tells a sequence from a pool of the same name.
func qualifiedName(c counter.Named) string { return c.Kind.Name + ":" + c.Name }

func familyName(scope string) string {
	name, _, _ := strings.Cut(scope, "/")
	return name
}

// ownMargin returns the margin that was given for this very counter or its family, if any.
func (r Request) ownMargin(c counter.Named) (uint64, bool) {
	if margin, ok := r.Named[qualifiedName(c)]; ok {
		return margin, true
	}
	margin, ok := r.Named[c.Name]
	if !ok && c.Kind == sequence.ScopeKind {
		return r.ownMargin(counter.Named{Kind: sequence.Kind, Name: familyName(c.Name)})
	}
	return margin, ok
}

// highestSeen returns the highest value in use of a sequence or a scope, if one was given. That of a family holds for all its scopes.
func (r Request) highestSeen(c counter.Named) (uint64, bool) {
	if c.Kind != sequence.Kind && c.Kind != sequence.ScopeKind {
		return 0, false
	}
	own, hasOwn := r.Seen[c.Name]
	shared, hasShared := r.Seen[familyName(c.Name)]
	return max(own, shared), hasOwn || hasShared
}
