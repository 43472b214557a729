//go:build unix

package daemon

import (
	"context"
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/server/socket"
	"example.com/idgen/protocol"
)

// socketInterval is how often the daemon looks whether its socket file is still there.
const socketInterval = time.Second

// socketFile looks after the file by which callers find the daemon.
type socketFile struct {
	path    string
	restore func() (restored bool, err error)
	problem atomic.Pointer[string] // why callers cannot connect; nil while they can
}

func newSocketFile(listener net.Listener) *socketFile {
	path := listener.Addr().String()
	if own, ok := listener.(*socket.Listener); ok {
		return &socketFile{path: path, restore: own.Restore}
	}
	// A socket that systemd passed is systemd's to create. One that the daemon
	// cannot see from the start, as in a container, says nothing about its callers.
	passed, invisible := os.Lstat(path)
	return &socketFile{path: path, restore: func() (bool, error) {
		if invisible != nil || socket.IsAt(path, passed) {
			return false, nil
		}
		return false, fmt.Errorf("%s belongs to systemd; run `systemctl restart idgen.socket`", path)
	}}
}

// keep restores the file whenever it is lost, until ctx ends.
func (f *socketFile) keep(ctx context.Context, log *zap.Logger) {
	repeat(ctx, socketInterval, func() {
		restored, err := f.restore()
		if err != nil {
			f.problem.Store(new("the socket file was deleted or replaced, so new callers cannot reach this daemon: " + err.Error()))
			return
		}
		f.problem.Store(nil)
		if restored {
			log.Warn("the socket file was deleted or replaced, and has been created again", zap.String("socket", f.path))
		}
	})
}

// health returns an error while callers cannot connect.
func (f *socketFile) health() error {
	if problem := f.problem.Load(); problem != nil {
		return protocol.Errorf(protocol.Busy, "%s", *problem)
	}
	return nil
}

// describe adds a warning to a status while callers cannot connect.
func (f *socketFile) describe(status *protocol.DaemonStatus) {
	if problem := f.problem.Load(); problem != nil {
		status.Warnings = append(status.Warnings, *problem)
	}
}
