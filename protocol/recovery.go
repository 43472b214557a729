package protocol

import "time"

// Imported is the reply of POST /v1/import: how many records it created or raised.
type Imported struct {
	Machines  int  `json:"machines"`
	Sequences int  `json:"sequences"`
	Pools     int  `json:"pools"`
	Blocked   bool `json:"blocked"` // some of the file's counters await idgen recover

	Treatment  Treatment `json:"treatment"`
	ExportedAt time.Time `json:"exported_at,omitzero"`
	Deleted    []string  `json:"deleted,omitempty"` // what was in use here and is deleted in the file, each as "KIND NAME"
}

// RetiredNotice goes with the export of a retired store.
const RetiredNotice = "This export is final only until a fleet issues values from it. Import it once, into one fleet, with `idgen import --final`. " +
	"After that it is only a backup: import it without --final, and run `idgen recover`."

// Treatment says what an import took its file for.
type Treatment string

// The treatments.
const (
	AsFinal  Treatment = "final"  // nothing has been issued since the export, so its counters serve at once
	AsBackup Treatment = "backup" // its counters may have moved on since, so they are blocked
)

// HighestValues is the body of POST /v1/advance, and may be that of POST /v1/recover: the highest values that are in use.
type HighestValues struct {
	Values []HighestValue `json:"values"`
}

// HighestValue is the highest value of a sequence or a scope.
type HighestValue struct {
	Name  string `json:"name"` // NAME/SCOPE for a scope
	Value uint64 `json:"value,string"`
}

// Advanced is the reply of POST /v1/advance.
type Advanced struct {
	Applied  bool     `json:"applied"`  // false for a dry run
	Advanced int      `json:"advanced"` // sequences and scopes that were moved
	Started  int      `json:"started"`  // scopes among those that were not in use before
	Warnings []string `json:"warnings,omitempty"`
}

// Scope says which counters a recovery covers.
type Scope string

// The scopes.
const (
	ScopeAll     Scope = "all"     // the store has lost writes, so a counter that gets no margin is left blocked
	ScopeBlocked Scope = "blocked" // the recovery only finishes what an earlier one, or an import, left blocked
)

// MostRecoveryLines bounds the scopes in each list of a Recovery.
const MostRecoveryLines = 1000

// Recovery is the reply of GET /v1/recover, which only plans, and of POST /v1/recover.
type Recovery struct {
	Blocked  bool               `json:"blocked"` // whether anything was blocked
	Applied  bool               `json:"applied"`
	Scope    Scope              `json:"scope"`
	Counters []RecoveredCounter `json:"counters"`
	Refused  []RefusedCounter   `json:"refused,omitempty"`
	// These count the scopes that the two lists leave out.
	MoreCounters int      `json:"more_counters,omitempty"`
	MoreRefused  int      `json:"more_refused,omitempty"`
	Warnings     []string `json:"warnings,omitempty"`
}

// RecoveredCounter shows how far a counter skips. Stored and Next are a sequence's next value, or the number of keys taken from a pool.
type RecoveredCounter struct {
	Kind      string `json:"kind"` // sequence, scope or pool
	Name      string `json:"name"`
	Stored    uint64 `json:"stored,string"`    // where it stands, with what the daemons have put back
	Margin    uint64 `json:"margin,string"`    // values that it may have issued beyond that
	Allowance uint64 `json:"allowance,string"` // values that daemons may have in hand beyond those
	Next      uint64 `json:"next,string"`      // where it goes on
}

// RefusedCounter is a counter that stays blocked, because it has no margin or its margin would use it up.
type RefusedCounter struct {
	Kind   string `json:"kind"` // sequence, scope or pool
	Name   string `json:"name"`
	Stored uint64 `json:"stored,string"`
	Margin uint64 `json:"margin,string"` // with the allowance; 0 if it has none
	Left   uint64 `json:"left,string"`   // how many values it has left
	// PerHour is about how many values daemons were taking an hour at LastTaken. Both are absent if the record does not say.
	PerHour   uint64    `json:"per_hour,string,omitempty"`
	LastTaken time.Time `json:"last_taken,omitzero"`
}
