package fleet

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"example.com/idgen/daemon/internal/storage/record"
	"example.com/idgen/daemon/internal/storage/store"
	"example.com/idgen/protocol/layout"
)

// Where the records are.
const (
	Key           = "fleet"
	MachineFolder = "machines/"
)

// Record is what all daemons of a fleet must agree on.
type Record struct {
	record.Header
	Identity      string `json:"identity"`
	Layout        string `json:"layout"`
	TickMS        int64  `json:"tick_ms"`
	EpochMS       int64  `json:"epoch_ms"`
	LongestTTLMS  int64  `json:"longest_ttl_ms"`
	Fence         int64  `json:"fence"`   // no write grants a tick below it
	NeedsRecovery bool   `json:"blocked"` // all sequences and pools await `idgen recover`
	Writes        uint64 `json:"writes"`  // how often this record has been written
}

// Validate implements record.Record.
func (r *Record) Validate() error {
	if r.Identity == "" || r.Layout == "" || r.TickMS < 1 || r.LongestTTLMS < 0 || r.Fence < 0 || r.Writes < 1 {
		return errors.New("a field is missing or out of range")
	}
	return nil
}

// LongestTTL returns the longest reservation that any daemon of the fleet has made.
func (r *Record) LongestTTL() time.Duration { return time.Duration(r.LongestTTLMS) * time.Millisecond }

// Differs returns the first setting in which l differs from the record, and its value in each.
func (r *Record) Differs(l layout.Layout) (setting, recorded, given string) {
	epoch := func(ms int64) string { return time.UnixMilli(ms).UTC().Format(time.RFC3339Nano) }
	switch {
	case r.Layout != l.String():
		return "layout", r.Layout, l.String()
	case r.TickMS != l.Tick.Milliseconds():
		return "tick", (time.Duration(r.TickMS) * time.Millisecond).String(), l.Tick.String()
	case r.EpochMS != l.Epoch.UnixMilli():
		return "epoch", epoch(r.EpochMS), epoch(l.Epoch.UnixMilli())
	}
	return "", "", ""
}

// Machine is the record of one machine number or shard. It is never deleted.
type Machine struct {
	record.Header
	Ceiling int64  `json:"ceiling"` // a tick that no ID of this number has reached
	Nonce   string `json:"nonce"`   // names the claim that wrote the record
	Writes  uint64 `json:"writes"`  // how often the record has been written, by all its holders
	Host    string `json:"host"`
	TimeMS  int64  `json:"time_ms"` // when it was written, on the writer's clock
}

// Validate implements record.Record.
func (m *Machine) Validate() error {
	if m.Ceiling < 0 || m.Nonce == "" || m.Writes < 1 {
		return errors.New("a field is missing or out of range")
	}
	return nil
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

// MismatchError says that this daemon cannot join the fleet that it found.
type MismatchError struct {
	Setting string
	Reason  string
}

func (e *MismatchError) Error() string { return e.Reason }

func mismatch(setting, format string, args ...any) error {
	return &MismatchError{Setting: setting, Reason: fmt.Sprintf(format, args...)}
}
