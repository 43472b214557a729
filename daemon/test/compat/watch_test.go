package compat

import (
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
)

func TestEitherVersionListsAMixedFleet(t *testing.T) {
	t.Parallel()
	fleet := harness.SharedConsul(t).NewFleet()
	old := released.newDaemon(t, fleet.Flags("--machines", "0", "--lease-ttl", "40s")...).Start().WaitReady()
	current := today.newDaemon(t, fleet.Flags("--machines", "1", "--lease-ttl", "50s")...).Start().WaitReady()

	check(t, matches(current.Run("machines"), `(?m)^0 +\S+ +held +\S+ +- +1 +40s\n1 +\S+ +held +\S+ +[^-\s]\S* +2 +50s +this daemon$`))
	check(t, matches(old.Run("machines"), `(?m)^0 +\S+ +held +\S+ +this daemon\n1 +\S+ +held +\S+$`))

	// Today's command shows what the release's daemon can tell, and no more.
	old.Binary = today.binary(t)
	check(t, matches(old.Run("machines"), `(?m)^1 +\S+ +held +\S+ +- +- +-$`))
}
