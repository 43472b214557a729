// Package nodetest gives unit tests a real node on an embedded store, without its background loops.
package nodetest

import (
	"errors"
	"testing"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/ids"
	"example.com/idgen/daemon/internal/lease"
	"example.com/idgen/daemon/internal/node"
	"example.com/idgen/daemon/internal/schedule"
	"example.com/idgen/daemon/internal/state"
	"example.com/idgen/daemon/internal/state/memory"
	"example.com/idgen/daemon/internal/state/resume"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/daemon/internal/store/embedded"
	"example.com/idgen/protocol/layout"
)

// Check ends the test if there is an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Store returns an empty embedded store.
func Store(t testing.TB) store.Store {
	t.Helper()
	folder, err := state.Open(t.TempDir())
	Check(t, err)
	t.Cleanup(folder.Close)
	s, err := embedded.Open(folder)
	Check(t, err)
	t.Cleanup(s.Close)
	return s
}

// Config returns the settings of a node that has never run.
func Config(t testing.TB, s store.Store) node.Config {
	t.Helper()
	l, err := layout.Parse("thread")
	Check(t, err)
	return node.Config{
		Store: s, Clock: clock.New(clock.System(), time.Second), Scheduler: schedule.System{}, Log: zap.NewNop(),
		Resume: resume.None(errors.ErrUnsupported), Past: state.Past{Memory: memory.Snapshot{Member: "member"}},
		Save:   func(memory.Update) error { return nil },
		Layout: l, Numbers: lease.Of(0), TTL: time.Minute, Host: "host", Identity: "fleet",
		IDs: ids.Config{Workers: 1, MaxWait: time.Minute},
	}
}
