package state

import (
	"context"
	"errors"
	"time"
)

// pollInterval bounds how long a loss goes unseen if the system does not announce it, as with a new mount.
// Each write to the folder checks the lock too.
const pollInterval = 5 * time.Second

// Watch returns an ErrLost as soon as the folder is lost, or nil when ctx ends.
func (f *Folder) Watch(ctx context.Context) error {
	changes, stop := notifyOfChanges(f.lock.filePath())
	defer stop()
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	return f.lock.watch(ctx, changes, poll.C)
}

func (l *lock) watch(ctx context.Context, changes <-chan struct{}, poll <-chan time.Time) error {
	for {
		if err := l.check(); errors.Is(err, ErrLost) {
			return err
		}
		select {
		case <-changes:
		case <-poll:
		case <-l.lost:
		case <-ctx.Done():
			return nil
		}
	}
}
