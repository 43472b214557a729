package benchmarks

import (
	"slices"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
)

// restartWithoutConsul times the starts of a daemon whose Consul is dead, after crashes and clean stops in turn.
// Its figure is the slowest of them, since the promise is for each start.
func (b *benchmark) restartWithoutConsul(*server) figures {
	consul := harness.StartConsul(b.t, harness.ConsulOptions{})
	d := b.startDaemon(consul.NewFleet().Flags()...).daemon
	d.WaitReserved(2 * time.Minute) // A claim reserves little in its first seconds.
	consul.Kill()
	var delays []time.Duration
	for range max(b.scaled(25), 1) {
		for _, end := range []func(){d.Kill, d.Stop} {
			conn := d.Dial()
			_, err := conn.IDs(10_000)
			b.must(err)
			b.must(conn.Close())
			end()
			delays = append(delays, b.timeFirstID(d))
		}
	}
	d.Kill()
	return figures{delay: slices.Max(delays).Seconds()}
}
