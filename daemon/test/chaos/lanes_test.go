package chaos

import (
	"sync/atomic"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// addLaneFleet starts daemons with long reservations, and so with lanes that outlast a fault. Each has a caller that
// takes every ID of its rings, so a lane that the daemon or a successor has lost track of is sure to repeat one.
func (w *world) addLaneFleet() {
	const daemons = 2
	w.byLane = w.addFleet("lane-host", daemons, "--machines", "0-7", "--workers", "2", "--reservation", longReservation.String())
	w.laneIDs = w.addLedger("IDs beside and from lanes")
	hosts, ledger := w.byLane.hosts, w.laneIDs
	w.addCallers(hosts, daemons, ledger, 25*time.Millisecond, drawIDs(protocol.MaxCount))
	var drawn atomic.Uint64
	w.t.Cleanup(func() {
		w.t.Logf("%d IDs were drawn from lanes", drawn.Load())
		if drawn.Load() == 0 {
			w.t.Error("want lanes to be used")
		}
	})
	for _, h := range hosts {
		for range 2 {
			client := &laneClient{host: h, ledger: ledger}
			w.traffic.running.Go(func() {
				for ; w.traffic.ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
					drawn.Add(client.call())
				}
				client.disconnect()
			})
		}
	}
}

// laneClient draws only from a lane, by its host's clock, and goes on whatever becomes of the daemon.
type laneClient struct {
	host   *host
	ledger *namedLedger
	conn   *harness.Conn
	offset time.Duration // of the host's clock, when the lane was granted
	due    time.Time
	lane   protocol.Lane
	last   uint64
}

// call draws all that the lane has in the present tick, and returns how many IDs that is.
func (c *laneClient) call() (count uint64) {
	var offset time.Duration
	if c.host.Clock != nil {
		offset = c.host.Clock.Offset()
	}
	if offset != c.offset {
		c.disconnect()
		c.offset, c.lane, c.last, c.due = offset, protocol.Lane{}, 0, time.Time{}
	}
	now := time.Now().Add(offset)
	for {
		id, ok := c.lane.Next(uint64(now.UnixMilli()), c.last)
		if !ok {
			break
		}
		c.ledger.Add("a lane of "+c.host.name, protocol.Run{First: id, Length: 1})
		c.last = id
		count++
	}
	if time.Now().After(c.due) {
		c.ask(now)
	}
	return count
}

func (c *laneClient) ask(now time.Time) {
	c.due = time.Now().Add(time.Second)
	if c.conn == nil {
		conn, err := harness.Dial(c.host.Socket)
		if err != nil {
			return
		}
		c.conn = conn
	}
	lane, err := c.conn.Lane(now, leaseTTL) // which reaches past the end of most faults
	if err != nil {
		c.disconnect()
		return
	}
	c.lane = lane
}

func (c *laneClient) disconnect() {
	if c.conn != nil {
		_ = c.conn.Close()
	}
	c.conn = nil
}
