package protocol

import "time"

// Repair is the reply of the routes that undo the work of a wrong clock: /v1/fleet/reclaim/NUMBER and
// /v1/fleet/lower-fence. GET only plans, and POST applies the plan.
type Repair struct {
	Needed  bool      `json:"needed"` // whether the ceiling or fence lies further ahead than any right clock would put it
	Applied bool      `json:"applied"`
	From    time.Time `json:"from,omitzero"` // where it lies
	To      time.Time `json:"to,omitzero"`   // where it is put
	Risk    string    `json:"risk,omitempty"`
}

// Fleet is the reply of POST /v1/fleet/init and of POST /v1/fleet/raise.
type Fleet struct {
	Identity string `json:"identity"`
	Founded  bool   `json:"founded"` // by this request
	Layout   string `json:"layout"`
	EpochMS  int64  `json:"epoch_ms"`
	TickMS   int64  `json:"tick_ms"`

	// These are the longest that a daemon of the fleet may have.
	LeaseTTLMS    int64 `json:"lease_ttl_ms"`
	ReservationMS int64 `json:"reservation_ms"`
}

// SetAside is the reply of POST /v1/fleet/set-aside: the right to make IDs of one machine number without a daemon.
type SetAside struct {
	Machine uint64    `json:"machine"`
	From    time.Time `json:"from"`  // the earliest time that those IDs may have
	Until   time.Time `json:"until"` // the first that they may not

	// GrantedAt is when a generator first got its number. It is long ago if the store has been given the number back since.
	GrantedAt time.Time `json:"granted_at,omitzero"`

	// A backfill has one of Shares equal parts of each tick's threads and counters, counted from 0. A generator has all.
	Share  uint64 `json:"share,omitempty"`
	Shares uint64 `json:"shares,omitempty"`
}
