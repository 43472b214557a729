package top

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"example.com/idgen/protocol"
)

// Report is what a daemon and its callers did in one interval. Each list begins with the busiest.
type Report struct {
	Time    time.Time             `json:"time"`
	Seconds float64               `json:"seconds"` // the length of the interval
	Status  protocol.DaemonStatus `json:"status"`

	IDCapacity float64 `json:"id_capacity"`
	Usage              // of all callers

	Users            []User    `json:"users"`
	Draws            []Draw    `json:"draws"`
	Processes        []Process `json:"processes"`
	OmittedProcesses int       `json:"omitted_processes,omitempty"`
}

// Usage is what a caller draws and holds.
type Usage struct {
	PerSecond   map[string]float64 `json:"per_second"` // by kind
	Issued      uint64             `json:"issued"`     // of all kinds, since the daemon began to count for this caller
	Connections int                `json:"connections"`
	Lanes       int                `json:"lanes"`
}

// Owner names the user to whom a row belongs.
type Owner struct {
	UID  string `json:"uid"`
	User string `json:"user"` // the name on this host, or else the UID
}

// User is all processes of one user.
type User struct {
	Owner
	Usage
}

// Process is one local process, or one TCP address.
type Process struct {
	Owner
	PID     int    `json:"pid,omitempty"`
	Name    string `json:"name,omitempty"` // absent if the process has ended or cannot be seen from here
	Address string `json:"address,omitempty"`
	Usage
}

// Draw is one user's use of one sequence or pool.
type Draw struct {
	Owner
	protocol.CallerDraw
	PerSecond float64 `json:"per_second"`
	// SecondsLeft is how long Free would last at the rate of all this daemon's users. It is absent if either is unknown.
	SecondsLeft *float64 `json:"seconds_left,omitempty"`
}

// An interval is the time between two readings, in seconds.
type interval float64

// rate returns how fast a total rose. One that fell has started again from zero.
func (i interval) rate(before, now uint64) float64 {
	if now >= before {
		now -= before
	}
	return float64(now) / float64(i)
}

func (i interval) usage(before, now map[string]uint64, connections, lanes int) Usage {
	usage := Usage{PerSecond: map[string]float64{}, Connections: connections, Lanes: lanes}
	for kind, count := range now {
		usage.PerSecond[kind] = i.rate(before[kind], count)
		usage.Issued += count
	}
	return usage
}

// rateWithout returns the values a second of all kinds but the given ones.
func (u Usage) rateWithout(kinds ...string) (total float64) {
	for _, kind := range slices.Sorted(maps.Keys(u.PerSecond)) { // In a fixed order, equal rates give equal sums.
		if !slices.Contains(kinds, kind) {
			total += u.PerSecond[kind]
		}
	}
	return total
}

func busiestFirst(a, b Usage) int {
	return cmp.Or(cmp.Compare(b.rateWithout(), a.rateWithout()), cmp.Compare(b.Lanes, a.Lanes), cmp.Compare(b.Issued, a.Issued))
}

// compare reports on the time between two readings, or since the daemon's start if it has restarted between them.
func compare(before, now protocol.Callers, names *names) Report {
	if !before.StartedAt.Equal(now.StartedAt) {
		before = protocol.Callers{}
	}
	span := interval(max(now.UptimeMS-before.UptimeMS, 1)) / 1000
	report := Report{
		Time: time.Now().UTC(), Seconds: float64(span), IDCapacity: now.IDCapacity, Usage: span.usage(before.Issued, now.Issued, 0, 0),
		Users: []User{}, Draws: []Draw{}, Processes: span.processes(before, now, names), OmittedProcesses: now.OmittedProcesses,
	}
	earlier := map[string]protocol.CallerUser{}
	for _, user := range before.Users {
		earlier[user.UID] = user
	}
	for _, user := range now.Users {
		owner := names.owner(user.UID)
		report.Users = append(report.Users, User{owner, span.usage(earlier[user.UID].Issued, user.Issued, user.Connections, user.Lanes)})
		report.Draws = append(report.Draws, span.draws(owner, earlier[user.UID].Draws, user.Draws)...)
		report.Connections += user.Connections
		report.Lanes += user.Lanes
	}
	forecast(report.Draws)
	slices.SortStableFunc(report.Users, func(a, b User) int { return busiestFirst(a.Usage, b.Usage) })
	slices.SortStableFunc(report.Draws, func(a, b Draw) int {
		return cmp.Or(cmp.Compare(b.PerSecond, a.PerSecond), cmp.Compare(b.Issued, a.Issued))
	})
	return report
}

func (i interval) processes(before, now protocol.Callers, names *names) []Process {
	earlier := map[uint64]map[string]uint64{}
	for _, p := range before.Processes {
		earlier[p.Serial] = p.Issued
	}
	processes := []Process{}
	for _, p := range now.Processes {
		if names.isSelf(p) {
			continue
		}
		issued, listed := earlier[p.Serial]
		if !listed && before.OmittedProcesses > 0 {
			issued = p.Issued // It may have drawn all that long ago, so its rate has to wait for the next reading.
		}
		processes = append(processes, Process{names.owner(p.UID), p.PID, names.process(p), p.Address, i.usage(issued, p.Issued, p.Connections, p.Lanes)})
	}
	slices.SortStableFunc(processes, func(a, b Process) int { return busiestFirst(a.Usage, b.Usage) })
	return processes
}

// source is a sequence or a pool.
type source struct{ kind, name string }

func (i interval) draws(owner Owner, before, now []protocol.CallerDraw) (draws []Draw) {
	earlier := map[source]uint64{}
	for _, draw := range before {
		earlier[source{draw.Kind, draw.Name}] = draw.Issued
	}
	for _, draw := range now {
		draws = append(draws, Draw{Owner: owner, CallerDraw: draw, PerSecond: i.rate(earlier[source{draw.Kind, draw.Name}], draw.Issued)})
	}
	return draws
}

// forecast sets SecondsLeft.
func forecast(draws []Draw) {
	rates := map[source]float64{}
	for _, draw := range draws {
		rates[source{draw.Kind, draw.Name}] += draw.PerSecond
	}
	for i, draw := range draws {
		if rate := rates[source{draw.Kind, draw.Name}]; draw.Free != nil && rate > 0 {
			draws[i].SecondsLeft = new(float64(*draw.Free) / rate)
		}
	}
}
