package daemon

import (
	"context"
	"math/rand/v2"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/coord/counter"
)

const (
	auditInterval = 30 * time.Second
	auditRetry    = time.Second
)

// fullness are the shares of a sequence, or of a pool's present length, at which the log warns.
var fullness = []float64{0.8, 0.95}

// audit is the background worker for sequences and pools. It starts once the daemon has joined its fleet.
func (d *daemon) audit(ctx context.Context) {
	var due <-chan time.Time
	warned := map[string]float64{}
	for {
		select {
		case <-ctx.Done():
			return
		case <-d.bank.Doubts():
		case <-due:
		}
		pause := min(auditInterval, max(d.LeaseTTL, auditRetry))
		if err := d.bank.Audit(ctx); err != nil {
			d.log.Debug("cannot audit sequences and pools", zap.Error(err)) // the lease reports an outage
			pause = auditRetry
		}
		for _, kind := range d.bank.Kinds() {
			d.warnOfFullness(kind, warned)
		}
		due = time.After(pause - rand.N(pause/4))
		clock.Sleep(ctx, auditRetry/10) // doubts may come in a stream
	}
}

func (d *daemon) warnOfFullness(kind *counter.Kind, warned map[string]float64) {
	for _, h := range d.service.Headrooms(kind) {
		reached := 0.0
		for _, level := range fullness {
			if float64(h.Used) >= level*(float64(h.Used)+float64(h.Free)) {
				reached = level
			}
		}
		if key := kind.Folder + h.Name; reached != warned[key] {
			if reached > warned[key] {
				d.log.Warn("a "+kind.Name+" is running out", zap.String("name", h.Name), zap.Float64("percent_used", 100*reached), zap.Uint64("free", h.Free))
			}
			warned[key] = reached
		}
	}
}
