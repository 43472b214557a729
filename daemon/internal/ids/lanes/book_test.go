package lanes_test

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"example.com/idgen/daemon/internal/ids/lanes"
	"example.com/idgen/daemon/internal/lease"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

func TestLanesAndRingsNeverMeetAndKeepOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := newRig(t, rapid.SampledFrom([]string{
			"js53", "sonyflake", "time:41,machine:4,thread:4,counter:3", "time:41,thread:1,machine:4,counter:7", "time:41,machine:4,counter:7,thread:1",
		}).Draw(t, "layout"))
		seen, highest := map[uint64]bool{}, uint64(0)
		record := func(drawn []uint64) {
			for _, id := range drawn {
				if seen[id] {
					t.Fatalf("%d came twice", id)
				}
				seen[id], highest = true, max(highest, id)
			}
		}
		drainer := r.issuer.NewCursor()
		drain := func() { record(r.take(&drainer, protocol.MaxCount)) }
		clients := make([]client, 6)
		for range 150 {
			c := &clients[rapid.IntRange(0, len(clients)-1).Draw(t, "client")]
			switch action := rapid.SampledFrom([]string{
				"ask", "ask", "slow ask", "unread ask", "return", "redial", "wait", "wait", "drain", "connect", "renumber", "step back", "burst",
			}).Draw(t, "action"); action {
			case "ask", "slow ask", "unread ask":
				if action == "slow ask" {
					r.afterRead = func() {
						r.pass(2 * r.layout.Tick)
						drain()
					}
				}
				lane, status := r.ask(c, 0)
				if status == protocol.OK && action != "unread ask" {
					c.lane = lane
				}
			case "return":
				r.book.Return(&c.holder, c.last)
				*c = client{}
			case "burst":
				c.backMS = 10
			case "redial":
				c.holder = lanes.Holder{}
			case "wait":
				r.pass(rapid.SampledFrom([]time.Duration{r.layout.Tick, 3 * r.layout.Tick, 499 * time.Millisecond, time.Second - r.layout.Tick}).Draw(t, "wait"))
			case "drain":
				drain()
			case "connect":
				cursor := r.issuer.NewCursor()
				taken := r.take(&cursor, rapid.SampledFrom([]uint32{1, 100}).Draw(t, "count"))
				if len(taken) > 0 && taken[0] <= highest {
					t.Fatalf("a new connection got %d after %d", taken[0], highest)
				}
				record(taken)
			case "renumber":
				r.lease(rapid.Uint64Range(1, 3).Draw(t, "number"))
			case "step back":
				r.wall = r.wall.Add(-3 * r.layout.Tick) // which these clients do not notice
			}
			for i := range clients {
				drawn := r.draw(&clients[i])
				record(drawn)
				for _, id := range drawn {
					number := r.layout.Value(id, layout.Machine)
					age := time.Duration(r.layout.TickAt(r.wall)-int64(r.layout.Value(id, layout.Time))) * r.layout.Tick
					if age < 0 || age.Milliseconds() >= max(int64(clients[i].backMS), 1) || number < 1 || number > 3 {
						t.Fatalf("the lane's ID %d has another time or machine", id)
					}
				}
			}
		}
	})
}

// drawnPerTick returns how many IDs a tick the rings give to a caller who takes all.
func (r *rig) drawnPerTick() int {
	const ticks = 50
	cursor, total := r.issuer.NewCursor(), 0
	for i := range 2 * ticks {
		r.pass(r.layout.Tick)
		taken := len(r.take(&cursor, protocol.MaxCount))
		if i >= ticks {
			total += taken
		}
	}
	return total / ticks
}

func TestLanesTakeOnlyWhatIsGrantedAndNoUserTakesAll(t *testing.T) {
	r := newRig(t, "thread")
	var clients []*client
	for user, want := range []int{204, 41, 8, 2, 1, 0} {
		before := len(clients)
		for c := r.join(user, time.Hour); c != nil; c = r.join(user, time.Hour) {
			clients = append(clients, c)
		}
		if len(clients)-before != want || r.book.Count() != len(clients) {
			t.Fatalf("user %d got %d lanes, want %d; the book counts %d in all", user, len(clients)-before, want, r.book.Count())
		}
		if got, want := r.drawnPerTick(), 8192-lanes.Width*len(clients); got != want {
			t.Fatalf("beside %d lanes the rings have %d IDs a tick, want %d", len(clients), got, want)
		}
	}

	// The one that is left has the highest slot, and moves down when it next asks.
	survivor := clients[len(clients)-1]
	for _, c := range clients[:len(clients)-1] {
		r.book.Return(&c.holder, 0)
	}
	r.pass(30 * time.Second)
	r.ask(survivor, time.Hour)
	r.pass(31 * time.Second)
	if got := r.drawnPerTick(); got != 8192-lanes.Width || r.book.Count() != 1 {
		t.Fatalf("beside one lane the rings have %d IDs a tick, and the book counts %d", got, r.book.Count())
	}
}

func TestAClientOfAMinuteAlwaysHas50SecondsAhead(t *testing.T) {
	for first := 100 * time.Millisecond; first < 300*time.Millisecond; first += 7 * time.Millisecond {
		r, c := newRig(t, "thread"), &client{}
		for age := first; age < 2*time.Minute; {
			lane, _ := r.ask(c, age)
			reach, renew := time.Duration(lane.EndMS-r.nowMS())*time.Millisecond, time.Duration(lane.RenewMS)*time.Millisecond
			if reach < time.Second || reach > min(max(2*age, time.Second), time.Minute) || age+renew >= time.Minute && reach-renew < 50*time.Second {
				t.Fatalf("at the age of %v, a lane reaches %v and is renewed after %v", age, reach, renew)
			}
			r.pass(renew)
			age += renew
		}
	}
}

func TestALaneStaysWithinItsSpan(t *testing.T) {
	r := newRig(t, "thread")
	tick := r.layout.TickAt(r.wall)
	for name, span := range map[string]*lease.Span{
		"reach":    {Ceiling: tick + 5000, Deadline: time.Hour, LaneReach: 500 * time.Millisecond},
		"ceiling":  {Ceiling: tick + 500, Deadline: time.Hour, LaneReach: time.Minute},
		"deadline": {Ceiling: tick + 5000, Deadline: 500 * time.Millisecond, LaneReach: time.Minute},
	} {
		r.grant.Publish(span)
		if c := r.join(0, time.Hour); c == nil || c.lane.EndMS != r.nowMS()+500 {
			t.Errorf("with a near %s, got %+v", name, c)
		}
	}
}

func TestRefusals(t *testing.T) {
	for name, c := range map[string]struct {
		layout  string
		prepare func(*rig)
		want    protocol.Status
	}{
		"a narrow layout":      {"compact56", func(*rig) {}, protocol.Unsupported},
		"a layout with shards": {"time:41,shard:8,machine:5,counter:10", func(*rig) {}, protocol.OK},
		"no span":              {"thread", func(r *rig) { r.grant.Publish(nil) }, protocol.NoLease},
		"the last tick":        {"thread", func(r *rig) { r.grant.Span().Ceiling = r.layout.TickAt(r.wall) + 1 }, protocol.NoLease},
		"a step back": {"thread", func(r *rig) {
			r.issuer.Ready()
			r.wall = r.wall.Add(-time.Second)
		}, protocol.Clock},
	} {
		r := newRig(t, c.layout)
		c.prepare(r)
		if _, status := r.ask(&client{}, 0); status != c.want {
			t.Errorf("with %s, got %v, want %v", name, status, c.want)
		}
	}
}

func TestAClientOnAnotherClockGetsNoLane(t *testing.T) {
	r := newRig(t, "thread")
	for offset, granted := range map[int64]bool{1: false, 0: true, -100: true, -101: false} {
		_, err := r.book.Grant(&lanes.Holder{}, lanes.Ask{NowMS: uint64(r.wall.UnixMilli() + offset)})
		if (err == nil) != granted {
			t.Errorf("with a clock %d ms off, got %v", offset, err)
		}
	}
}
