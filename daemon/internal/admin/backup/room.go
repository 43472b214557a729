package backup

import (
	"fmt"

	"example.com/idgen/daemon/internal/memlimit"
)

// What an import takes of the daemon's memory, until the recovery after it is over. The figures are measured on the
// embedded store, which needs more than Consul.
const (
	baseBytes      = 16 << 20 // the daemon without any counter
	bytesPerRecord = 900
	bytesPerByte   = 2 // of a record and its name, without white space

	// alwaysFits lets a small file in under a limit that is set low only to make Go collect sooner.
	alwaysFits = 32 << 20
)

// A load is an amount of records.
type load struct{ records, bytes int64 }

func (l *load) add(name string, value []byte) error {
	l.records++
	l.bytes += int64(len(name))
	for _, b := range value {
		if b > ' ' {
			l.bytes++
		}
	}
	return nil
}

// check refuses a load that would take the daemon past its memory limit.
func (l load) check() error {
	need, limit := baseBytes+l.records*bytesPerRecord+l.bytes*bytesPerByte, memlimit.Bytes()
	if need <= max(limit, alwaysFits) {
		return nil
	}
	return fmt.Errorf("the daemon would hold %d records, which take about %d MiB, and may use %d MiB; %s",
		l.records, need>>20+1, limit>>20, memlimit.Remedy)
}
