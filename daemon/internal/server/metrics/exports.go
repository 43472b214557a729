package metrics

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
)

// exports reports on the folder that `idgen export --to` fills, if the state folder has one named exports.
// Each scrape shows what the one before it found, so that a disk that hangs holds up none.
type exports struct {
	stateFolder string

	looking atomic.Bool
	newest  atomic.Pointer[float64] // in Unix seconds; nil if there is no such folder
}

func (*exports) Describe(chan<- *prometheus.Desc) {}

func (e *exports) Collect(metrics chan<- prometheus.Metric) {
	if newest := e.newest.Load(); newest != nil {
		sink(metrics).gauge("export_timestamp_seconds", "When the newest scheduled export was written, or 0 if all have failed.", *newest)
	}
	if e.looking.CompareAndSwap(false, true) {
		go func() {
			e.newest.Store(e.look())
			e.looking.Store(false)
		}()
	}
}

func (e *exports) look() *float64 {
	folder := filepath.Join(e.stateFolder, "exports")
	if _, err := os.Stat(folder); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var seconds float64
	if latest, err := os.Stat(filepath.Join(folder, "latest.json")); err == nil {
		seconds = float64(latest.ModTime().Unix())
	}
	return &seconds
}
