package examples

import "testing"

func TestTheTarballIsReproducible(t *testing.T) {
	t.Parallel()
	need(t, "make", "node", "npm")
	checkPackages(t, "node", packageName{"0.0.0-20261225120000.gabcdef123456", "idgen-0.0.0-20261225120000.gabcdef123456.tgz"})
}
