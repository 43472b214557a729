package service

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"time"

	"example.com/idgen/daemon/internal/ids/lanes"
	"example.com/idgen/daemon/internal/node/nodetest"
	"example.com/idgen/protocol"
)

// newTimedService returns a service whose caller table reads its uptime from the returned variable.
func newTimedService(t *testing.T) (*Service, *time.Duration) {
	s, uptime := newService(t), new(time.Duration)
	s.callers.uptime = func() time.Duration { return *uptime }
	return s, uptime
}

func userNamed(report protocol.Callers, uid string) protocol.CallerUser {
	for _, user := range report.Users {
		if user.UID == uid {
			return user
		}
	}
	return protocol.CallerUser{}
}

// visit draws UUIDs over a connection of its own.
func visit(s *Service, peer Peer, count int) {
	c := s.Connect(peer)
	c.Raw(nil, KindUUID4, count)
	c.Disconnect()
}

func TestCountsStayExactAndBoundedWhateverCallersComeAndGo(t *testing.T) {
	for seed := range uint64(5) {
		s, uptime := newTimedService(t)
		random := rand.New(rand.NewPCG(seed, 0))
		var open []*Caller
		var issued uint64
		last := map[string]uint64{}
		for step := range 4000 {
			switch choice := random.IntN(1000); {
			case choice == 0:
				*uptime += idleUserLife
			case choice < 340 || len(open) == 0:
				peer := Peer{UID: random.Int64N(100) - 1, PID: random.IntN(50)}
				if choice%10 == 0 {
					peer = Peer{Address: netip.AddrFrom4([4]byte{127, 0, 0, byte(random.IntN(256))})}
				}
				open = append(open, s.Connect(peer))
			case choice < 690:
				i := random.IntN(len(open))
				open[i].Disconnect()
				open = slices.Delete(open, i, i+1)
			default:
				open[random.IntN(len(open))].Raw(nil, KindUUID4, 3)
				issued += 3
			}
			if step%10 > 0 {
				continue
			}
			report, connections, counts := s.CallersByUser(), 0, map[string]uint64{}
			for _, user := range report.Users {
				connections += user.Connections
				counts[user.UID] = user.Issued["uuid4"]
				if user.UID == protocol.TCPUsers && counts[user.UID] < last[user.UID] {
					t.Fatalf("seed %d, step %d: the count of TCP fell", seed, step)
				}
			}
			last = counts
			if report.Issued["uuid4"] != issued || connections != len(open) {
				t.Fatalf("seed %d, step %d: %d values on %d connections, want %d on %d", seed, step, report.Issued["uuid4"], connections, issued, len(open))
			}
			if len(report.Users) > mostUsers+2 || len(s.callers.callers) > len(open)+mostDeparted {
				t.Fatalf("seed %d, step %d: %d users and %d callers for %d connections", seed, step, len(report.Users), len(s.callers.callers), len(open))
			}
		}
	}
}

func TestUsersBeyondTheBoundShareALabelUntilOneHasBeenAway(t *testing.T) {
	s, uptime := newTimedService(t)
	for uid := range int64(mostUsers + 2) {
		visit(s, Peer{UID: uid}, 5)
	}
	if got := userNamed(s.CallersByUser(), protocol.OtherUsers).Issued["uuid4"]; got != 10 {
		t.Errorf("the two users too many have %d values, want 10", got)
	}
	*uptime += idleUserLife
	visit(s, Peer{UID: 1000}, 7)
	if report := s.CallersByUser(); userNamed(report, "1000").Issued["uuid4"] != 7 || report.Issued["uuid4"] != 5*(mostUsers+2)+7 {
		t.Errorf("an hour later, the report is %+v", report)
	}
}

func TestNamesBeyondTheBoundShareACount(t *testing.T) {
	s := newService(t)
	c := s.Connect(Peer{UID: 7})
	for i := range mostSources + 10 {
		c.countDraw(KindSequence, fmt.Sprint("s", i), 2)
	}
	c.countDraw(KindSequence, "s0", 1)
	counts := map[string]uint64{}
	for _, draw := range userNamed(s.CallersByUser(), "7").Draws {
		counts[draw.Name] = draw.Issued
	}
	if len(counts) != mostSources+1 || counts["s0"] != 3 || counts[protocol.OtherNames] != 20 {
		t.Errorf("got %v", counts)
	}
}

func TestALaneCountsUntilItEndsOrIsReturned(t *testing.T) {
	s, uptime := newTimedService(t)
	c := s.Connect(Peer{UID: 7})
	var returned, abandoned lanes.Holder
	wantLanes := func(want int) {
		t.Helper()
		if got := userNamed(s.CallersByUser(), "7").Lanes; got != want {
			t.Errorf("at %v the user has %d lanes, want %d", *uptime, got, want)
		}
	}
	s.callers.noteLane(c, &returned, time.Minute)
	s.callers.noteLane(c, &abandoned, time.Second)
	s.callers.noteLane(c, &abandoned, 5*time.Second)
	wantLanes(2)
	c.ReturnLane(&returned, 0)
	c.Disconnect()
	*uptime = 4 * time.Second
	wantLanes(1)
	*uptime = 5 * time.Second
	wantLanes(0)
}

func TestWhoSeesWhichProcesses(t *testing.T) {
	s := newService(t)
	remote := Peer{Address: netip.MustParseAddr("127.0.0.1")}
	for _, peer := range []Peer{{UID: 0, PID: 1}, {UID: 7, PID: 2}, {UID: 7, PID: 3}, {UID: UnknownUID, PID: 4}, remote} {
		visit(s, peer, 1)
	}
	for _, test := range []struct {
		viewer Peer
		admin  bool
		want   []int
	}{
		{Peer{UID: 0}, true, []int{0, 1, 2, 3, 4}},
		{Peer{UID: 7}, false, []int{2, 3}},
		{Peer{UID: UnknownUID}, false, nil},
		{remote, false, nil}, // Its UID is 0, as root's is.
	} {
		pids := map[int]bool{}
		for _, process := range s.Callers(test.viewer, test.admin).Processes {
			pids[process.PID] = true
		}
		if got := slices.Sorted(maps.Keys(pids)); !slices.Equal(got, test.want) {
			t.Errorf("%+v sees %v, want %v", test.viewer, got, test.want)
		}
	}
}

func TestAReportKeepsTheProcessesThatDrewMost(t *testing.T) {
	s := newService(t)
	for pid := range mostProcesses + 5 {
		s.Connect(Peer{PID: pid}).Raw(nil, KindObjectID, pid/5)
	}
	report := s.Callers(Peer{}, true)
	if last := report.Processes[len(report.Processes)-1]; len(report.Processes) != mostProcesses || report.OmittedProcesses != 5 || last.PID != 9 {
		t.Errorf("%d processes are listed down to %+v, and %d omitted", len(report.Processes), last, report.OmittedProcesses)
	}
}

func TestCountingAllocatesNothing(t *testing.T) {
	s := newService(t)
	_, err := s.CreateSequence(t.Context(), "orders", protocol.SequenceSettings{Block: new(uint64(10_000))})
	nodetest.Check(t, err)
	c, buffer := s.Connect(Peer{UID: 7}), make([]byte, 0, 16)
	allocations := testing.AllocsPerRun(1000, func() {
		c.Raw(buffer, KindObjectID, 1)
		_, err = c.Sequence("orders", 1, 0)
	})
	nodetest.Check(t, err)
	if allocations > 0 {
		t.Errorf("an ObjectID and a value of a sequence take %v allocations", allocations)
	}
}

func BenchmarkCountingADraw(b *testing.B) {
	c := &Caller{user: newUserCounts("7")}
	for i := range mostSources {
		c.countDraw(KindSequence, fmt.Sprint("orders", i), 1)
	}
	for b.Loop() {
		c.countDraw(KindSequence, "orders7", 1)
	}
}
