//go:build unix

package daemon

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"

	"example.com/idgen/daemon/internal/restore"
	"example.com/idgen/protocol"
)

// notify tells systemd, if it listens, how the daemon is doing.
func notify(state string) { _, _ = systemd.SdNotify(false, state) }

// firstContactLimit is how long a start waits for a store that neither answers nor fails.
const firstContactLimit = 3 * time.Second

// announceReady tells systemd that the start has succeeded, once the store has had its chance to refuse the settings.
// Callers are served meanwhile. A store that is away does not fail the start.
func (d *daemon) announceReady(ctx context.Context) {
	deadline := time.After(firstContactLimit)
	for waiting := true; waiting && d.node.Guard.Standing().Trust == restore.Unread && d.node.Leases.Failure() == nil; {
		select {
		case <-ctx.Done():
			return
		case <-deadline:
			waiting = false
		case <-time.After(5 * time.Millisecond):
		}
	}
	notify(systemd.SdNotifyReady)
}

// watchdog feeds systemd's watchdog for as long as the daemon answers on its own socket.
type watchdog struct {
	socketPath string
	interval   time.Duration // 0 if there is no watchdog
	fedAt      time.Time
}

func newWatchdog(socketPath string) *watchdog {
	limit, _ := systemd.SdWatchdogEnabled(false)
	return &watchdog{socketPath: socketPath, interval: limit / 4}
}

// within returns pause, or less if the watchdog needs feeding sooner.
func (w *watchdog) within(pause time.Duration) time.Duration {
	if w.interval == 0 {
		return pause
	}
	return min(pause, w.interval)
}

func (w *watchdog) feed() {
	if w.interval > 0 && time.Since(w.fedAt) >= w.interval && w.answers() {
		w.fedAt = time.Now()
		notify(systemd.SdNotifyWatchdog)
	}
}

// answers reports whether a request gets a reply of any status. A refusal is a sign of life too.
func (w *watchdog) answers() bool {
	conn, err := net.DialTimeout("unix", w.socketPath, w.interval)
	if err != nil {
		// If the socket was removed, or the daemon may not open it, the daemon itself may still be healthy.
		return errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist)
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(w.interval))
	_, _ = conn.Write(protocol.AppendRequest(nil, protocol.OpInfo, 1, nil))
	_, err = io.ReadFull(conn, make([]byte, protocol.HeaderSize))
	return err == nil
}
