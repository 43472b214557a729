//go:build unix

package daemon

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/state"
	"example.com/idgen/daemon/internal/state/durable"
)

// diskLimit is how long a stop waits for one step that touches the disk.
const diskLimit = time.Second

var errDiskStalled = errors.New("the disk of the state folder does not answer")

// withinDiskLimit runs a step of the stop, and leaves it behind if the disk holds it up.
func withinDiskLimit(step func() error) error {
	done := make(chan error, 1)
	go func() { done <- step() }()
	select {
	case err := <-done:
		return err
	case <-time.After(diskLimit):
		return errDiskStalled
	}
}

// watchFolder waits for the loss of the state folder. On the embedded store that is fatal, because only the folder's
// lock keeps a second daemon from issuing the same values. With a shared store, the leases do that.
func (d *daemon) watchFolder(ctx context.Context, folder *state.Folder, fatal chan<- error) {
	err := folder.Watch(ctx)
	switch {
	case err == nil:
	case !d.isEmbedded():
		d.log.Warn("serving on without a state folder, so nothing more is saved; restart this daemon with a folder of its own", zap.Error(err))
	default:
		fatal <- fmt.Errorf("%w, and both would issue the same values. If the folder itself still exists, start again with it, "+
			"but never with a copy. Otherwise %s", err, durable.Remedy)
	}
}
