package daemon

import (
	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/service"
)

// fullnessLevels are the shares of a sequence, or of a pool's present length, at which the log warns.
var fullnessLevels = []float64{0.8, 0.95}

// warnOfFullness logs each counter that has reached a higher level than warned holds for it, and updates warned.
func (d *daemon) warnOfFullness(warned map[string]float64) {
	for _, kind := range d.node.Counters.Kinds() {
		for _, h := range d.service.Headrooms(kind) {
			key, reached := kind.Folder+h.Name, levelReached(h)
			if reached > warned[key] {
				d.log.Warn("a "+kind.Name+" is running out", zap.String("name", h.Name), zap.Float64("percent_used", 100*reached), zap.Uint64("free", h.Free))
			}
			warned[key] = reached
		}
	}
}

func levelReached(h service.Headroom) (reached float64) {
	for _, level := range fullnessLevels {
		if float64(h.Used) >= level*(float64(h.Used)+float64(h.Free)) {
			reached = level
		}
	}
	return reached
}
