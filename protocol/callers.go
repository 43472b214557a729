package protocol

import "time"

// Callers is the reply of GET /v1/callers: who has drawn what from this daemon process. Its counts leave out the IDs
// that clients make from lanes, since those never pass through the daemon.
type Callers struct {
	StartedAt time.Time `json:"started_at"`
	UptimeMS  int64     `json:"uptime_ms"` // on the monotonic clock, so two replies give a rate

	IDCapacity float64 `json:"id_capacity"` // IDs a second that the layout allows for the numbers that the daemon holds

	Issued map[string]uint64 `json:"issued"` // to all callers, by kind
	Users  []CallerUser      `json:"users"`

	// Processes holds those that are connected or have just been. Root and the daemon's user see all of them, any other
	// local user sees its own, and a TCP peer sees none.
	Processes        []CallerProcess `json:"processes"`
	OmittedProcesses int             `json:"omitted_processes,omitempty"` // those beyond the 1,000 that have drawn the most
	PIDNamespace     string          `json:"pid_namespace,omitempty"`     // in which the PIDs are valid, on Linux
}

// These stand in for a user's ID, or for the name of a sequence or pool.
const (
	TCPUsers   = "tcp"     // all callers over TCP
	OtherUsers = "other"   // the users beyond the most that the daemon tells apart
	OtherNames = "(other)" // the names beyond the most that the daemon tells apart for one user
)

// CallerUser is what all processes of one user have drawn and hold.
type CallerUser struct {
	UID         string            `json:"uid"` // in decimal, or TCPUsers or OtherUsers
	Connections int               `json:"connections"`
	Lanes       int               `json:"lanes"`
	Issued      map[string]uint64 `json:"issued"` // by kind
	Draws       []CallerDraw      `json:"draws,omitempty"`
}

// CallerDraw is how many values a user has drawn from one pool, or from one sequence and its scopes.
type CallerDraw struct {
	Kind   string `json:"kind"` // sequence or key
	Name   string `json:"name"`
	Issued uint64 `json:"issued"`
	// Free is how many values of a sequence no daemon has taken, as this one last saw. It is absent for a pool, for a
	// scoped sequence, and for one that is not among the 100 fullest.
	Free *uint64 `json:"free,omitempty,string"`
}

// CallerProcess is what one local process, or one TCP address, has drawn and holds.
type CallerProcess struct {
	Serial  uint64 `json:"serial"` // tells it from an earlier caller with the same PID or address
	UID     string `json:"uid"`    // in decimal, or TCPUsers or OtherUsers
	PID     int    `json:"pid"`    // 0 over TCP, and for all of a user's processes outside the daemon's PID namespace
	Address string `json:"address,omitempty"`

	ConnectedAtMS int64             `json:"connected_at_ms"` // the daemon's uptime at its latest connection
	Connections   int               `json:"connections"`
	Lanes         int               `json:"lanes"`
	Issued        map[string]uint64 `json:"issued"` // by kind
}
