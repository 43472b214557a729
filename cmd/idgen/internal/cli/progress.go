package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/mattn/go-isatty"

	"example.com/idgen/cmd/idgen/internal/api"
	"example.com/idgen/protocol"
)

const (
	progressInterval = 250 * time.Millisecond
	clearLine        = "\r\x1b[K"
)

// CallWithProgress is API().Call for a call that may take long. While it lasts, a
// line on standard error says how far the daemon has come, if that is a terminal.
func (r *Remote) CallWithProgress(activity, method, path string, request, reply any) error {
	if file, ok := r.Command.ErrOrStderr().(*os.File); ok && isatty.IsTerminal(file.Fd()) && os.Getenv("TERM") != "dumb" {
		ctx, stop := context.WithCancel(r.Command.Context())
		stopped := make(chan struct{})
		go func() {
			defer close(stopped)
			showProgress(ctx, r.API(), file, activity)
		}()
		defer func() {
			stop()
			<-stopped
		}()
	}
	return r.API().Call(r.Command.Context(), method, path, request, reply)
}

// showProgress rewrites one line until ctx ends, and then clears it. A call that ends within one interval shows nothing.
func showProgress(ctx context.Context, client api.Client, out io.Writer, activity string) {
	start, ticks := time.Now(), time.NewTicker(progressInterval)
	defer ticks.Stop()
	for shown := false; ; shown = true {
		select {
		case <-ticks.C:
		case <-ctx.Done():
			if shown {
				fmt.Fprint(out, clearLine)
			}
			return
		}
		line := fmt.Sprintf("%s, %d s", activity, int(time.Since(start).Seconds()))
		var status protocol.DaemonStatus
		if client.Get(ctx, api.StatusRoute, &status) == nil && status.Work != nil {
			line += fmt.Sprintf(": %s, %d of %d", status.Work.Step, status.Work.Done, status.Work.Total)
		}
		fmt.Fprint(out, clearLine, line)
	}
}
