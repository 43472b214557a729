//go:build unix

package daemon

import (
	"slices"
	"testing"
)

func TestAReloadNamesTheFlagsThatItCannotApply(t *testing.T) {
	wanted := Config{LeaseTTL: 1, HTTP: "a", HTTPIDs: true, HTTPTokenFile: "b", Shards: "1", LogLevel: "debug"}
	if got, want := needRestart(Config{}, wanted), []string{"lease-ttl", "http", "http-ids", "http-token-file"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
