//go:build unix

package daemon

import (
	"context"
	"io"
	"os"
	"time"

	"example.com/idgen/daemon/internal/admin/backup"
	"example.com/idgen/daemon/internal/store/embedded"
)

// Retire marks the embedded store of a stopped daemon as never to serve again, and writes
// its contents to out for an import elsewhere. An empty stateDir is the default folder.
func Retire(stateDir string, out io.Writer) error {
	if _, err := os.Stat(stateDir); err != nil && stateDir != "" {
		return wrong("state-dir", "%w; name the daemon's state folder", err)
	}
	folder, err := openFolder(stateDir)
	if err != nil {
		return err
	}
	defer folder.Close()
	records, err := embedded.Retire(folder)
	if err != nil {
		return err
	}
	defer records.Close()
	snapshot, err := backup.Export(context.Background(), records, true, time.Now())
	if err != nil {
		return err
	}
	return snapshot.Write(out)
}
