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

// Upgrade is the reply of GET /v1/fleet/upgrade, which only looks, and of POST /v1/fleet/upgrade.
type Upgrade struct {
	Format   int    `json:"format"` // of the fleet, now
	Applied  bool   `json:"applied"`
	Obstacle string `json:"obstacle,omitempty"` // what keeps a fleet in format 1 from being upgraded now
}
