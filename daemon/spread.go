package daemon

import (
	"example.com/idgen/daemon/internal/ids/ring"
	"example.com/idgen/protocol/layout"
)

// EvenUpTo returns the highest power of two n for which slowly drawn IDs of a layout fall evenly on id % n, under the
// default settings. It is 1 if the layout's lowest bits do not vary. The second figure holds once clients draw from lanes.
func EvenUpTo(l layout.Layout) (withoutLanes, withLanes uint64) {
	workers := int(min(l.Size(layout.Thread), maxWorkers))
	return ring.NewShape(l, workers, DefaultConfig().MaxAge, ring.WholeCounter, 0).EvenUpTo()
}
