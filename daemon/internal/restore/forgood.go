package restore

import (
	"context"

	"example.com/idgen/daemon/internal/store"
)

// CommitForGood is Commit for a grant that no fence outlasts. It also counts as a write of the fleet record.
// So two such commits on one view exclude each other, and every daemon that has read on will notice the loss of one.
func (g *Guard) CommitForGood(ctx context.Context, view View, ops ...store.Op) error {
	if err := view.Refusal(); err != nil {
		return err
	}
	r := view.Fleet
	//safeguard:setting-aside-is-counted
	r.Writes++
	if err := g.write(ctx, view, r, view.pulse.Doubt, ops...); err != nil {
		return err
	}
	if g.isStale(view, g.config.Clock.Now()) {
		return errStaleView
	}
	return nil
}
