package lanes_test

import (
	"errors"
	"math"
	"time"

	"pgregory.net/rapid"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/ids"
	"example.com/idgen/daemon/internal/ids/lanes"
	"example.com/idgen/daemon/internal/lease"
	"example.com/idgen/daemon/internal/schedule"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

// rig is a real issuer with a long reservation, on clocks that only the test moves.
type rig struct {
	ids.Leases
	t      rapid.TB
	layout layout.Layout
	grant  *lease.Grant
	issuer *ids.Issuer
	book   ids.Lanes

	wall      time.Time
	mono      time.Duration
	afterRead func() // runs once, between the next reading of the clocks and its use
}

func newRig(t rapid.TB, fields string) *rig {
	l, err := layout.Parse(fields)
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{t: t, layout: l, grant: lease.NewGrant(), wall: l.Epoch.Add(time.Hour)}
	r.lease(1)
	config := ids.Config{Workers: int(l.Size(layout.Thread)), MaxAge: 10 * time.Millisecond, Spread: true}
	r.issuer = ids.New(r, l, clock.New(r.readClocks, 10*time.Second), schedule.System{}, config)
	r.book = r.issuer.Lanes()
	return r
}

func (r *rig) Machine() *lease.Grant { return r.grant }

// lease publishes a long reservation of a number.
func (r *rig) lease(number uint64) {
	r.grant.Publish(&lease.Span{Number: number, Ceiling: math.MaxInt64, Deadline: schedule.Forever, LaneReach: time.Minute})
}

func (r *rig) readClocks() (time.Time, time.Duration) {
	wall, mono, then := r.wall, r.mono, r.afterRead
	if then != nil {
		r.afterRead = nil
		then()
	}
	return wall, mono
}

func (r *rig) pass(d time.Duration) { r.wall, r.mono = r.wall.Add(d), r.mono+d }

func (r *rig) nowMS() uint64 { return uint64(r.wall.UnixMilli()) }

// client is the state of one lane's connection.
type client struct {
	user   int
	holder lanes.Holder
	lane   protocol.Lane
	last   uint64
	backMS uint64
}

// ask asks for c's lane, and returns the reply without giving it to c.
func (r *rig) ask(c *client, age time.Duration) (protocol.Lane, protocol.Status) {
	lane, err := r.book.Grant(&c.holder, lanes.Ask{User: c.user, NowMS: r.nowMS(), AgeMS: uint64(age.Milliseconds())})
	if refusal, ok := errors.AsType[lanes.Refusal](err); ok {
		return lane, refusal.Reason.Status
	}
	if err != nil {
		r.t.Fatal(err)
	}
	return lane, protocol.OK
}

// join returns a new client with a lane, or nil if it gets none.
func (r *rig) join(user int, age time.Duration) *client {
	c := &client{user: user}
	lane, status := r.ask(c, age)
	if status != protocol.OK {
		return nil
	}
	c.lane = lane
	return c
}

// draw returns all that c's lane has now.
func (r *rig) draw(c *client) (drawn []uint64) {
	for {
		id, ok := c.lane.LookBack(r.nowMS(), c.last, c.backMS)
		if !ok {
			return drawn
		}
		c.last, drawn = id, append(drawn, id)
	}
}

// take returns what the rings have for one request, which does not wait.
func (r *rig) take(cursor *ids.Cursor, count uint32) (taken []uint64) {
	runs, _, _ := r.issuer.Take(nil, cursor, ids.Request{Count: count})
	for _, run := range runs {
		for i := range run.Length {
			taken = append(taken, run.At(i))
		}
	}
	return taken
}
