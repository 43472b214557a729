package service

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"example.com/idgen/daemon/internal/counter/sequence"
	"example.com/idgen/protocol"
)

// mostProcesses bounds the processes in one report. Those that have drawn the most are kept.
const mostProcesses = 1000

// usage is what a caller or a user has drawn and holds.
type usage struct {
	issued             kindCounts
	connections, lanes int
}

// callerUsage is a copy of what a report needs of one caller.
type callerUsage struct {
	usage
	peer        Peer
	serial      uint64
	connectedAt time.Duration
}

// snapshot is the caller table at one moment.
type snapshot struct {
	uptime  time.Duration
	issued  kindCounts
	users   map[*userCounts]*usage
	callers []callerUsage
}

// snapshot copies the counts of all users, and of the callers that include accepts.
func (t *callerTable) snapshot(include func(Peer) bool) snapshot {
	t.mu.Lock()
	defer t.mu.Unlock()
	shot := snapshot{uptime: t.uptime(), issued: t.past, users: map[*userCounts]*usage{}}
	t.dropDeparted(shot.uptime)
	t.dropEndedLanes(shot.uptime)
	for _, u := range append(slices.Collect(maps.Values(t.users)), t.tcp, t.other) {
		if u != nil {
			shot.users[u] = &usage{issued: u.past}
			shot.issued.add(u.past)
		}
	}
	lanes := map[*Caller]int{}
	for _, lane := range t.lanes {
		lanes[lane.caller]++
		if sum := shot.users[lane.caller.user]; sum != nil {
			sum.lanes++
		}
	}
	for peer, c := range t.callers {
		own, sum := usage{c.issuedSoFar(), c.connections, lanes[c]}, shot.users[c.user]
		sum.connections += own.connections
		sum.issued.add(own.issued)
		shot.issued.add(own.issued)
		if own != (usage{}) && include(peer) {
			shot.callers = append(shot.callers, callerUsage{own, peer, c.serial, c.connectedAt})
		}
	}
	return shot
}

// CallersByUser says what each user has drawn and holds. It lists no processes.
func (s *Service) CallersByUser() protocol.Callers {
	return s.describeCallers(s.callers.snapshot(func(Peer) bool { return false }))
}

// Callers is CallersByUser with what is left of each sequence, and with the processes that viewer may see.
// An admin sees all of them, another local user sees its own, and a TCP peer sees none.
func (s *Service) Callers(viewer Peer, admin bool) protocol.Callers {
	local := func(p Peer) bool { return !p.Address.IsValid() && p.UID != UnknownUID }
	report := s.describeCallers(s.callers.snapshot(func(p Peer) bool { return admin || local(viewer) && local(p) && p.UID == viewer.UID }))
	if local(viewer) {
		report.PIDNamespace, _ = os.Readlink("/proc/self/ns/pid") // Only Linux has one.
	}
	free := map[string]*uint64{}
	for _, h := range s.Fullest(sequence.Kind) {
		if r, ok := h.Record.(*sequence.Record); ok && !r.Describe(h.Name, false).Scoped {
			free[h.Name] = &h.Free
		}
	}
	for _, user := range report.Users {
		for i, draw := range user.Draws {
			if draw.Kind == KindNames[KindSequence] {
				user.Draws[i].Free = free[draw.Name]
			}
		}
	}
	return report
}

func (s *Service) describeCallers(shot snapshot) protocol.Callers {
	report := protocol.Callers{
		StartedAt: s.started, UptimeMS: shot.uptime.Milliseconds(), Issued: shot.issued.byName(), IDCapacity: s.idCapacity(),
		Users: []protocol.CallerUser{}, Processes: []protocol.CallerProcess{}, OmittedProcesses: max(len(shot.callers)-mostProcesses, 0),
	}
	for u, sum := range shot.users {
		report.Users = append(report.Users, protocol.CallerUser{
			UID: u.uid, Connections: sum.connections, Lanes: sum.lanes, Issued: sum.issued.byName(), Draws: u.describeDraws(),
		})
	}
	slices.SortFunc(report.Users, func(a, b protocol.CallerUser) int { return strings.Compare(a.UID, b.UID) })

	slices.SortFunc(shot.callers, func(a, b callerUsage) int {
		return cmp.Or(cmp.Compare(b.issued.sum(), a.issued.sum()), cmp.Compare(b.lanes, a.lanes), cmp.Compare(a.serial, b.serial))
	})
	for _, c := range shot.callers[:min(len(shot.callers), mostProcesses)] {
		process := protocol.CallerProcess{
			Serial: c.serial, UID: c.peer.user(), PID: c.peer.PID, ConnectedAtMS: c.connectedAt.Milliseconds(),
			Connections: c.connections, Lanes: c.lanes, Issued: c.issued.byName(),
		}
		if c.peer.Address.IsValid() {
			process.Address = c.peer.Address.Unmap().String()
		}
		report.Processes = append(report.Processes, process)
	}
	return report
}

func (s *Service) idCapacity() float64 {
	return s.config.Layout.PerSecond() * float64(len(s.leases.Held()))
}

func (u *userCounts) describeDraws() (draws []protocol.CallerDraw) {
	for from, count := range *u.draws.Load() {
		draws = append(draws, protocol.CallerDraw{Kind: KindNames[from.kind], Name: from.name, Issued: count.Load()})
	}
	slices.SortFunc(draws, func(a, b protocol.CallerDraw) int {
		return cmp.Or(strings.Compare(a.Kind, b.Kind), strings.Compare(a.Name, b.Name))
	})
	return draws
}

func (t kindCounts) sum() (total uint64) {
	for _, count := range t {
		total += count
	}
	return total
}
