package protocol

import (
	"fmt"
	"time"
)

// MaxHTTPCount is the most values that one HTTP request may ask for.
const MaxHTTPCount = 10000

// Numbers that may pass 2^53 are JSON strings below, since JavaScript would round them.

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

	Store        string `json:"store"`                   // consul, postgres or local
	StoreAddress string `json:"store_address,omitempty"` // of a shared store, with its prefix or schema
	StoreError   string `json:"store_error,omitempty"`   // why the last renewal failed
	Trust        string `json:"trust"`                   // what the daemon makes of the store: trusted, or a word for why not
	Fleet        string `json:"fleet,omitempty"`         // the fleet's identity
	LeaseLeftMS  int64  `json:"lease_left_ms"`           // how long it could serve without the store
	Blocked      bool   `json:"blocked"`                 // sequences and pools await idgen recover
	Work         *Work  `json:"work,omitempty"`

	CountersFailing int              `json:"counters_failing"`  // how many have refused a caller within a minute, and granted nothing since
	Failing         []FailingCounter `json:"failing,omitempty"` // the first of those
	InHand          []ValuesInHand   `json:"in_hand,omitempty"` // the counters in use that would end first without the store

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

// Trouble says in a few words what is wrong with sequences and pools, or is empty if nothing is.
func (s *DaemonStatus) Trouble() string {
	switch {
	case s.Blocked:
		return "sequences and pools are BLOCKED"
	case s.CountersFailing > 0:
		return fmt.Sprintf("sequences and pools are FAILING (%d)", s.CountersFailing)
	}
	return ""
}

// FailingCounter is a sequence, family or pool that refuses its callers.
type FailingCounter struct {
	Kind  string `json:"kind"`
	Name  string `json:"name"`
	Error string `json:"error"`
}

// ValuesInHand is what a daemon could serve of a sequence, family or pool without the store.
type ValuesInHand struct {
	Kind    string `json:"kind"`
	Name    string `json:"name"`
	Values  uint64 `json:"values,string"`
	LastsMS int64  `json:"lasts_ms"`         // at its recent rate
	Strict  bool   `json:"strict,omitempty"` // whether its block is 1, so that each value needs the store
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
	// State is held, free, reserved (unlocked, but its ceiling has not passed), aside (for a generator or for backfills) or unreadable.
	State   string    `json:"state"`
	Ceiling time.Time `json:"ceiling,omitzero"`
	Self    bool      `json:"self,omitempty"` // held by the daemon that answers
	Note    string    `json:"note,omitempty"` // a clock that disagrees, a spent number, or why it is unreadable

	Generator string `json:"generator,omitempty"` // for which the number is set aside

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

	New bool `json:"new,omitempty"` // the name never had a past, so a new sequence need not pass the margins of earlier recoveries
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

	Warnings []string `json:"warnings,omitempty"`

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
	Filter    *bool    `json:"filter,omitempty"`   // true, if the alphabet has letters
	Blocklist []string `json:"blocklist,omitzero"` // words that the filter rules out beside its own

	New bool `json:"new,omitempty"` // as in SequenceSettings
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

// Bounds is the lowest and the highest ID of a time or a span.
type Bounds struct {
	Lowest  uint64 `json:"lowest,string"`
	Highest uint64 `json:"highest,string"`
}
