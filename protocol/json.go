package protocol

import "time"

// MaxHTTPCount is the most values that one HTTP request may ask for.
const MaxHTTPCount = 10000

// Numbers that may pass 2^53 are JSON strings below, since JavaScript would round them.

// Texts is a list that a struct holds by pointer, so that the struct can be compared with ==.
type Texts []string

// All returns the list, which is empty if t is nil.
func (t *Texts) All() []string {
	if t == nil {
		return nil
	}
	return *t
}

// Values is the reply of every route that issues something.
type Values struct {
	IDs       []string  `json:"ids"`
	ExpiresAt time.Time `json:"expires_at,omitzero"` // of keys from a pool with a TTL
}

// ErrorReply is the body of every HTTP error.
type ErrorReply struct {
	Error ErrorDetail `json:"error"`
}

// ErrorDetail says what went wrong. Code is a Status's name, or one of
// UNAUTHORIZED, FORBIDDEN and METHOD_NOT_ALLOWED, which only HTTP has.
type ErrorDetail struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// Work is how far a daemon has come in a long pass over its sequences and pools, such as a step of an import.
type Work struct {
	Step  string `json:"step"`
	Done  int    `json:"done"`
	Total int    `json:"total"`
}

// DaemonStatus is the reply of GET /v1/status.
type DaemonStatus struct {
	Version string `json:"version"`
	Ready   bool   `json:"ready"` // whether it can issue time-ordered IDs now

	// When not ready: a Status's name, the cause with its remedy, and when it ends by itself, if known.
	Code   string    `json:"code,omitempty"`
	Reason string    `json:"reason,omitempty"`
	Until  time.Time `json:"until,omitzero"`

	Machine *uint64 `json:"machine"`          // null when it holds none
	Shards  string  `json:"shards,omitempty"` // those held, as in 0-99,200

	Layout      string    `json:"layout"` // as fields
	EpochMS     int64     `json:"epoch_ms"`
	TickMS      int64     `json:"tick_ms"`
	MaxAgeMS    int64     `json:"max_age_ms"`
	Unsigned    bool      `json:"unsigned"`
	Workers     int       `json:"workers"`
	ExhaustedAt time.Time `json:"exhausted_at"` // when the time field runs out

	Store        string `json:"store"`                   // consul or local
	StoreAddress string `json:"store_address,omitempty"` // of a shared store, with its prefix or schema
	StoreError   string `json:"store_error,omitempty"`   // why the last renewal failed
	Trust        string `json:"trust"`                   // what the daemon makes of the store: trusted, or a word for why not
	Fleet        string `json:"fleet,omitempty"`         // the fleet's identity
	LeaseLeftMS  int64  `json:"lease_left_ms"`           // how long it could serve without the store
	Blocked      bool   `json:"blocked"`                 // sequences and pools await idgen recover
	Work         *Work  `json:"work,omitempty"`

	FleetFormat   int   `json:"fleet_format,omitempty"`
	ReservationMS int64 `json:"reservation_ms,omitempty"` // how far ahead the last renewal reserved
	// If that was no further than lease-ttl: why, in one word and in a sentence. The word is setting, shards, pinned, fleet, even or young.
	ShortReservation       string `json:"short_reservation,omitempty"`
	ShortReservationReason string `json:"short_reservation_reason,omitempty"`

	Resumed            bool      `json:"resumed,omitempty"`              // whether this process took over the last one's lease
	NotResumedReason   string    `json:"not_resumed_reason,omitempty"`   // why it did not, after a crash
	CannotResumeReason string    `json:"cannot_resume_reason,omitempty"` // why the next process will not
	FenceUntil         time.Time `json:"fence_until,omitzero"`           // while a fence keeps new daemons waiting
	DiskError          string    `json:"disk_error,omitempty"`           // why the state folder cannot be saved

	ClockBehindMS int64     `json:"clock_behind_ms"` // how far the wall clock is behind the daemon's time
	StartedAt     time.Time `json:"started_at"`
	Connections   int       `json:"connections"`
	Warnings      []string  `json:"warnings,omitempty"`

	TokenFiles []TokenFile `json:"token_files,omitempty"`
}

// TokenFile says how the reading of a token file goes. While that fails, the daemon uses the token that it read last.
type TokenFile struct {
	Use    string    `json:"use"` // consul or http
	Path   string    `json:"path"`
	ReadAt time.Time `json:"read_at,omitzero"` // when the file last gave a token
	Error  string    `json:"error,omitempty"`  // why the latest read gave none
}

// Machines is the reply of GET /v1/machines: every number that was ever claimed.
type Machines struct {
	Field    string    `json:"field"` // what the numbers are: machine or shard
	Total    uint64    `json:"total"` // how many the layout has
	Machines []Machine `json:"machines"`

	// With the parameter stale, a store that does not answer is no error. StoreError then says what went wrong, and the
	// list is from SeenAt, apart from the daemon's own numbers. SeenAt is zero if this process has never listed the fleet.
	StoreError string    `json:"store_error,omitempty"`
	SeenAt     time.Time `json:"seen_at,omitzero"`
}

// Machine is the state of one machine number or shard.
type Machine struct {
	Number uint64 `json:"number"`
	Host   string `json:"host"` // of the last writer
	// State is held, free, reserved (unlocked, but its ceiling has not passed) or unreadable.
	State   string    `json:"state"`
	Ceiling time.Time `json:"ceiling,omitzero"`
	Self    bool      `json:"self,omitempty"` // held by the daemon that answers
	Note    string    `json:"note,omitempty"` // a clock that disagrees, a spent number, or why it is unreadable

	// These describe the last holder. They are absent after an import or a reclaim, and from older daemons.
	Version       string `json:"version,omitempty"`        // the first release names none
	Format        int    `json:"format,omitempty"`         // the newest fleet format that it can work in
	ReservationMS int64  `json:"reservation_ms,omitempty"` // how far ahead its last renewal reserved; absent for a free number
}

// SequenceSettings is the body of PUT /v1/sequences/NAME. Absent fields take their defaults.
// It is also the body of PATCH, where they stay as they are.
type SequenceSettings struct {
	Start  *uint64 `json:"start,omitempty,string"`  // 1
	Stride *uint64 `json:"stride,omitempty,string"` // 1
	Block  *uint64 `json:"block,omitempty,string"`  // sized by demand
	Max    *uint64 `json:"max,omitempty,string"`    // 2^63-1

	Scoped    *bool   `json:"scoped,omitempty"`     // false; true makes a family of sequences, one for each scope
	MaxScopes *uint64 `json:"max_scopes,omitempty"` // 100,000
}

// Sequence is the reply of the routes that create, show and advance a sequence.
type Sequence struct {
	Name    string `json:"name"`
	Start   uint64 `json:"start,string"`
	Stride  uint64 `json:"stride,string"`
	Block   uint64 `json:"block,string"` // 0 when sized by demand
	Max     uint64 `json:"max,string"`
	Next    string `json:"next,omitempty"` // the first value that no daemon has taken; absent when used up
	Used    uint64 `json:"used,string"`    // values taken by daemons
	Free    uint64 `json:"free,string"`
	Blocked bool   `json:"blocked"`
	Created bool   `json:"created,omitempty"` // by this very request

	Scope string `json:"scope,omitempty"` // set if this is one scope of the sequence Name
	// These describe a family. Its Next is where a new scope starts.
	Scoped    bool   `json:"scoped,omitempty"`
	Scopes    uint64 `json:"scopes,omitempty"`
	MaxScopes uint64 `json:"max_scopes,omitempty"`
}

// Sequences is the reply of GET /v1/sequences, and of GET /v1/sequences/NAME/scopes.
type Sequences struct {
	Sequences []Sequence `json:"sequences"`
	NextAfter string     `json:"next_after,omitempty"` // if more follow: the parameter after that asks for them
}

// Advance is the body of POST /v1/sequences/NAME/advance.
type Advance struct {
	Value uint64 `json:"value,string"` // later values are above it
}

// PoolSettings is the body of PUT /v1/keys/NAME. Absent fields take their defaults.
type PoolSettings struct {
	Length       *int   `json:"length,omitempty"`     // 6
	MaxLength    *int   `json:"max_length,omitempty"` // 8, or Length if that is more
	Alphabet     string `json:"alphabet,omitempty"`   // base64url
	Prefix       string `json:"prefix,omitempty"`
	TTLMS        int64  `json:"ttl_ms,omitempty"`        // keys never expire
	QuarantineMS *int64 `json:"quarantine_ms,omitempty"` // 24 hours

	// If these are absent, a pool that exists keeps what it has.
	Filter    *bool  `json:"filter,omitempty"`    // true, if the fleet has format 2 and the alphabet has letters
	Blocklist *Texts `json:"blocklist,omitempty"` // words that the filter rules out beside its own
}

// Pool is the reply of the routes that create and show a pool of short keys.
type Pool struct {
	Name         string   `json:"name"`
	FirstLength  int      `json:"first_length"`
	Length       int      `json:"length"` // of the keys being taken now, without the prefix
	MaxLength    int      `json:"max_length"`
	Alphabet     string   `json:"alphabet"`
	Characters   string   `json:"characters"` // the alphabet, in order
	Prefix       string   `json:"prefix"`
	TTLMS        int64    `json:"ttl_ms"`
	QuarantineMS int64    `json:"quarantine_ms"`
	Filter       bool     `json:"filter"`
	AddedWords   int      `json:"added_words,omitempty"` // how many its blocklist has
	Used         uint64   `json:"used,string"`           // the three counts are for the present length
	Recovered    uint64   `json:"recovered,string"`
	Free         uint64   `json:"free,string"`
	Blocked      bool     `json:"blocked"`
	Created      bool     `json:"created,omitempty"` // by this very request
	Warnings     []string `json:"warnings,omitempty"`
}

// Pools is the reply of GET /v1/keys.
type Pools struct {
	Pools     []Pool `json:"pools"`
	NextAfter string `json:"next_after,omitempty"` // if more follow: the parameter after that asks for them
}

// Imported is the reply of POST /v1/import: how many records it created or raised.
type Imported struct {
	Machines  int  `json:"machines"`
	Sequences int  `json:"sequences"`
	Pools     int  `json:"pools"`
	Blocked   bool `json:"blocked"` // some of the file's counters await idgen recover

	Treatment  Treatment `json:"treatment,omitempty"` // absent from older daemons
	ExportedAt time.Time `json:"exported_at,omitzero"`
	Deleted    *Texts    `json:"deleted,omitempty"` // what was in use here and is deleted in the file, each as "KIND NAME"
}

// Treatment says what an import took its file for.
type Treatment string

// The treatments.
const (
	AsFinal    Treatment = "final"    // nothing has been issued since the export, so its counters serve at once
	AsBackup   Treatment = "backup"   // its counters have moved on since, so they are blocked
	AsOutdated Treatment = "outdated" // a retired store's export that counts as a backup, being over a day old
)

// Scope says which counters a recovery covers, beside those that have a margin of their own.
type Scope string

// The scopes.
const (
	ScopeBlocked Scope = "blocked"
	ScopeAll     Scope = "all"
)

// Recovery is the reply of GET /v1/recover, which only plans, and of POST /v1/recover.
// Both take the parameters margin, counter_margin and all.
type Recovery struct {
	Blocked  bool               `json:"blocked"` // whether anything was blocked
	Applied  bool               `json:"applied"`
	WaitMS   int64              `json:"wait_ms"` // until other daemons have had time to report; POST is BUSY till then
	Counters []RecoveredCounter `json:"counters"`
	Scope    Scope              `json:"scope,omitempty"` // absent from older daemons
	// Unreported describes the holders that have not put back their counters since the fence. POST then needs a margin.
	Unreported []string         `json:"unreported,omitempty"`
	Refused    []RefusedCounter `json:"refused,omitempty"` // each has a warning too, with the remedy
	Warnings   []string         `json:"warnings,omitempty"`
}

// RefusedCounter is a sequence or pool that stays blocked, because its margin would use it up.
type RefusedCounter struct {
	Kind   string `json:"kind"` // sequence or pool
	Name   string `json:"name"`
	Margin uint64 `json:"margin,string"`
	Left   uint64 `json:"left,string"` // how many values it has left
}

// RecoveredCounter shows how far a sequence or pool skips. The figures are a
// sequence's next value, or the number of keys taken from a pool.
type RecoveredCounter struct {
	Kind       string `json:"kind"` // sequence or pool
	Name       string `json:"name"`
	Stored     uint64 `json:"stored,string"`     // where the store had fallen back to
	Remembered uint64 `json:"remembered,string"` // the highest that any daemon reported
	Next       uint64 `json:"next,string"`       // where it goes on
}

// Bounds is the lowest and the highest ID of a time or a span.
type Bounds struct {
	Lowest  uint64 `json:"lowest,string"`
	Highest uint64 `json:"highest,string"`
}
