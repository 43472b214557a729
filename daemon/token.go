//go:build unix

package daemon

import (
	"context"
	"fmt"
	"time"

	"example.com/idgen/daemon/internal/tokenfile"
	"example.com/idgen/protocol"
)

// tokenInterval is how often the token files are read, which is how soon a new token or a fault shows.
const tokenInterval = time.Second

// tokenFile is a token file, and what its token is for.
type tokenFile struct {
	*tokenfile.File
	use string // as in protocol.TokenFile
}

// tokenFiles is those that the daemon has: none, one or two.
type tokenFiles []tokenFile

// openTokenFile reads the HTTP token, which must be there at the start.
func openTokenFile(path string) (*tokenfile.File, error) {
	file := tokenfile.New(path)
	file.Refresh()
	return file, file.State().Err
}

func (p *plan) tokenFiles() tokenFiles {
	var all tokenFiles
	if p.shared.token != nil {
		all = append(all, tokenFile{p.shared.token, p.Store})
	}
	if p.token != nil {
		all = append(all, tokenFile{p.token, "http"})
	}
	return all
}

// follow reads the files again and again until ctx ends.
func (all tokenFiles) follow(ctx context.Context) {
	if len(all) > 0 {
		repeat(ctx, tokenInterval, func() {
			for _, file := range all {
				file.Refresh()
			}
		})
	}
}

// describe adds the files to a status, with a warning for each that gives no token.
func (all tokenFiles) describe(status *protocol.DaemonStatus) {
	for _, file := range all {
		state := file.State()
		described := protocol.TokenFile{Use: file.use, Path: state.Path, ReadAt: state.ReadAt.UTC()}
		if state.Err != nil {
			described.Error = state.Err.Error()
			status.Warnings = append(status.Warnings,
				fmt.Sprintf("cannot read the %s token file, so idgen will miss a new token: %v", file.use, state.Err))
		}
		status.TokenFiles = append(status.TokenFiles, described)
	}
}

// repeat calls task after each interval until ctx ends.
func repeat(ctx context.Context, interval time.Duration, task func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			task()
		}
	}
}
