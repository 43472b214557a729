//go:build unix

package daemon

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/protocol"
)

// monitor reports changes of state to the log and to systemd, and reloads on a hangup.
func (d *daemon) monitor(ctx context.Context, hangups <-chan os.Signal, socketPath string) {
	go d.announceReady(ctx)
	watchdog := newWatchdog(socketPath)
	// The first look comes early, so that a quick start is reported as such.
	timer := time.NewTimer(100 * time.Millisecond)
	defer timer.Stop()
	var before protocol.DaemonStatus
	line := ""
	for {
		select {
		case <-ctx.Done():
			return
		case <-hangups:
			d.reload()
		case <-timer.C:
		}
		timer.Reset(watchdog.within(d.node.Config.Clock.Now().ToNextSecond()))
		status := d.service.Condition()
		d.reportStatus(before, status)
		if next := statusLine(status); next != line {
			line = next
			notify("STATUS=" + line)
		}
		if d.service.Alive() {
			watchdog.feed()
		}
		before = status
	}
}

func (d *daemon) reportStatus(before, status protocol.DaemonStatus) {
	// Why a store that answers is not trusted is worth a line, even after another reason with the same code.
	newDistrust := status.Reason != before.Reason && status.Trust != "trusted" && status.StoreError == ""
	switch {
	case status.Ready && !before.Ready:
		d.log.Info("ready")
	case status.Ready || status.Code == before.Code && !newDistrust || status.Code == protocol.Busy.String():
	case before.Ready || status.Code != protocol.NoLease.String():
		d.log.Error("not ready", zap.String("code", status.Code), zap.String("reason", status.Reason))
	default:
		d.log.Warn("not ready yet", zap.String("code", status.Code), zap.String("reason", status.Reason))
	}
	if status.Blocked && !before.Blocked {
		d.log.Error("sequences and pools are blocked until `idgen recover`")
	} else if before.Blocked && !status.Blocked {
		d.log.Info("sequences and pools are no longer blocked")
	}
	for _, warning := range status.Warnings {
		if !slices.Contains(before.Warnings, warning) {
			d.log.Warn(warning)
		}
	}
}

func statusLine(status protocol.DaemonStatus) string {
	var line string
	switch {
	case !status.Ready:
		return "not ready: " + status.Reason
	case status.Machine != nil:
		line = fmt.Sprintf("serving as machine %d", *status.Machine)
	default:
		line = fmt.Sprintf("serving the shards %.200s", status.Shards)
	}
	if status.StoreError != "" {
		line += fmt.Sprintf(", for %d s more without the store", status.LeaseLeftMS/1000)
	}
	if trouble := status.Trouble(); trouble != "" {
		line += "; " + trouble + ", see `idgen status`"
	}
	return line
}
