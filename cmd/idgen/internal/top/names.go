package top

import (
	"os"
	"os/user"
	"strconv"
	"strings"
	"time"
	"unicode"

	"example.com/idgen/protocol"
)

// names finds out what users and processes are called. The daemon cannot, since its sandbox hides other processes.
type names struct {
	pidNamespace string // of this process; empty except on Linux
	users        map[string]string

	// These are of the latest reading.
	startedAt time.Time
	samePIDs  bool              // whether the daemon's PIDs mean the same here
	processes map[uint64]string // by serial
}

func newNames() *names {
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return &names{pidNamespace: namespace, users: map[string]string{}}
}

// learn looks up the processes that are new in a reading, and keeps the names of those that may have ended since.
func (n *names) learn(callers protocol.Callers) {
	known := n.processes
	if !n.startedAt.Equal(callers.StartedAt) {
		known = nil
	}
	n.startedAt, n.samePIDs, n.processes = callers.StartedAt, callers.PIDNamespace == n.pidNamespace, map[uint64]string{}
	for _, p := range callers.Processes {
		name, ok := known[p.Serial]
		if !ok && n.samePIDs && p.PID > 0 {
			sinceConnection := time.Duration(callers.UptimeMS-p.ConnectedAtMS) * time.Millisecond
			name = processName(p.PID, time.Now().Add(-sinceConnection))
		}
		n.processes[p.Serial] = name
	}
}

// processName returns the name of the process that had a PID at some time, or nothing if that one has ended.
func processName(pid int, at time.Time) string {
	name, started, err := lookUpProcess(pid)
	if err != nil || started.After(at) {
		return ""
	}
	return printable(name)
}

// printable replaces whatever could steer a terminal or reorder a line, since a process chooses its own name.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return '?'
	}, text)
}

func (n *names) process(p protocol.CallerProcess) string { return n.processes[p.Serial] }

func (n *names) isSelf(p protocol.CallerProcess) bool { return n.samePIDs && p.PID == os.Getpid() }

func (n *names) owner(uid string) Owner {
	if _, known := n.users[uid]; !known {
		n.users[uid] = userName(uid)
	}
	return Owner{UID: uid, User: n.users[uid]}
}

func userName(uid string) string {
	if _, err := strconv.ParseUint(uid, 10, 32); err != nil {
		return uid // It stands for several users.
	}
	found, err := user.LookupId(uid)
	if err != nil {
		return uid
	}
	return printable(found.Username)
}
