package fleet

import (
	"errors"
	"strconv"
	"strings"

	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/store"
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
	TimeMS  int64  `json:"time_ms"` // of the last write at which the writer trusted the store, on its clock

	Member   string `json:"member,omitempty"`   // names the writer's state folder
	Floor    int64  `json:"floor,omitempty"`    // the claim issues no tick below it
	Released bool   `json:"released,omitempty"` // the holder has stopped, and lowered the ceiling

	// These are the fleet's terms as the writer read them.
	TTLMS         int64 `json:"ttl_ms,omitempty"`
	ReservationMS int64 `json:"reservation_ms,omitempty"`

	// These belong to a number that is set aside.
	Generator  string `json:"generator,omitempty"`   // the database's that has it; empty if backfills do
	SharesLeft uint64 `json:"shares_left,omitempty"` // how many more backfills it can serve
	FenceID    int64  `json:"fence,omitempty"`       // the fleet's, for as long as that count can be trusted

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

// ByOperator reports whether a command wrote the record, and not a holder.
func (m *Machine) ByOperator() bool { return m.Nonce == ImportNonce || m.Nonce == ReclaimNonce }

// Terms returns the terms under which the record was written.
func (m *Machine) Terms() Terms { return termsOf(m.TTLMS, m.ReservationMS) }

// Stored is a number's record as it was read. Its Machine is zero for a number that was never claimed.
type Stored struct {
	Machine
	Entry  store.Entry
	Damage error // why the record is unreadable
}

// DecodeMachine reads a number's entry.
func DecodeMachine(entry store.Entry) Stored {
	stored := Stored{Entry: entry}
	if entry.Exists() {
		stored.Damage = record.Decode("the record "+entry.Key, entry.Value, &stored.Machine)
	}
	return stored
}

// Held reports whether the store takes some daemon to be using the number.
func (s Stored) Held() bool { return s.Entry.Holder != "" && !s.Released }

// Passed reports whether the number could be used from about tick on.
// A clean stop leaves the ceiling one tick ahead, so that much is allowed for.
func (s Stored) Passed(tick int64) bool { return s.Ceiling <= tick+1 }

// Machines holds records by number.
type Machines map[uint64]Stored

// DecodeMachines reads those of entries that belong to numbers.
func DecodeMachines(entries []store.Entry) Machines {
	found := make(Machines, len(entries))
	for _, entry := range entries {
		if number, ok := NumberOf(entry.Key); ok {
			found[number] = DecodeMachine(entry)
		}
	}
	return found
}

// Of returns the record of a number, or that of one that was never claimed.
func (m Machines) Of(number uint64) Stored {
	if stored, ok := m[number]; ok {
		return stored
	}
	return Stored{Entry: store.Entry{Key: MachineKey(number)}}
}

// MachineKey returns the key of a number's record.
func MachineKey(number uint64) string { return MachineFolder + strconv.FormatUint(number, 10) }

// NumberOf is the inverse of MachineKey.
func NumberOf(key string) (uint64, bool) {
	number, err := strconv.ParseUint(strings.TrimPrefix(key, MachineFolder), 10, 64)
	return number, err == nil && key == MachineKey(number)
}
