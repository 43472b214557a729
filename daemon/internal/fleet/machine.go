package fleet

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/protocol/layout"
)

// MachineFolder is where the records of machine numbers and shards are.
const MachineFolder = "machines/"

// These nonces mark a record that an operator's command wrote. No claim has them, so a holder of the number lets go.
const (
	ImportNonce  = "import"
	ReclaimNonce = "reclaim"
)

// Machine is the record of one machine number or shard. It is never deleted.
type Machine struct {
	record.Header
	Ceiling int64  `json:"ceiling"` // a tick that no ID of this number has reached
	Nonce   string `json:"nonce"`   // names the claim that wrote the record
	Writes  uint64 `json:"writes"`  // how often the record has been written, by all its holders
	Host    string `json:"host"`
	TimeMS  int64  `json:"time_ms"` // when it was written, on the writer's clock

	// The first release writes none of the fields below.
	Member        string `json:"member,omitempty"`         // names the writer's state folder
	Floor         int64  `json:"floor,omitempty"`          // the claim issues no tick below it
	TTLMS         int64  `json:"ttl_ms,omitempty"`         // the writer's lease-ttl
	ReservationMS int64  `json:"reservation_ms,omitempty"` // how far ahead it reserves, if that is further
	Released      bool   `json:"released,omitempty"`       // the holder has stopped, and lowered the ceiling
	Reported      int64  `json:"reported,omitempty"`       // the last fence after which the holder put back the counters that it remembers

	// These only describe the writer to operators.
	Version      string `json:"version,omitempty"`
	NewestFormat int    `json:"newest_format,omitempty"` // the newest format that it can work in
}

// Validate implements record.Record.
func (m *Machine) Validate() error {
	if m.Ceiling < 0 || m.Nonce == "" || m.Writes < 1 {
		return errors.New("a field is missing or out of range")
	}
	return nil
}

// FromFirstRelease reports whether the record lacks all that later releases add.
func (m *Machine) FromFirstRelease() bool { return m.Member == "" }

func (m *Machine) byOperator() bool { return m.Nonce == ImportNonce || m.Nonce == ReclaimNonce }

// floorAtMost returns the claim's floor or, if the record does not say, the most that it can be:
// a number is claimed only when its ceiling has all but passed on the claimant's clock.
func (m *Machine) floorAtMost(l layout.Layout) int64 {
	if m.FromFirstRelease() {
		return l.TickAt(time.UnixMilli(m.TimeMS)) + 1
	}
	return m.Floor
}

// TTL returns the writer's lease-ttl or, if the record does not say, how far ahead it put the ceiling, in whole seconds.
func (m *Machine) TTL(l layout.Layout) time.Duration {
	if m.FromFirstRelease() {
		ahead := l.TimeOf(m.Ceiling - 1).Sub(time.UnixMilli(m.TimeMS))
		return (min(ahead, 24*time.Hour) + time.Second - 1).Truncate(time.Second)
	}
	return time.Duration(m.TTLMS) * time.Millisecond
}

// WriterFormat returns the newest format that the daemon which wrote the record can work in, or 0 if a command wrote it.
func (m *Machine) WriterFormat() int {
	switch {
	case m.byOperator():
		return 0
	case m.FromFirstRelease():
		return Format1
	}
	return max(m.NewestFormat, Format2)
}

// Reach returns how far ahead of its own time the write put the ceiling. It is 0 if the write reserved nothing.
func (m *Machine) Reach(l layout.Layout) time.Duration {
	if m.byOperator() || m.Released {
		return 0
	}
	written := l.TickAt(time.UnixMilli(m.TimeMS))
	return max(l.TimeOf(m.Ceiling-1).Sub(l.TimeOf(written)), 0)
}

// DecodeMachine reads a number's entry. A number that was never claimed gives the zero Machine.
func DecodeMachine(entry store.Entry) (Machine, error) {
	var machine Machine
	if !entry.Exists() {
		return machine, nil
	}
	err := record.Decode("the record "+entry.Key, entry.Value, &machine)
	return machine, err
}

// MachineKey returns the key of a number's record.
func MachineKey(number uint64) string { return MachineFolder + strconv.FormatUint(number, 10) }

// NumberOf is the inverse of MachineKey.
func NumberOf(key string) (uint64, bool) {
	number, err := strconv.ParseUint(strings.TrimPrefix(key, MachineFolder), 10, 64)
	return number, err == nil && key == MachineKey(number)
}
