package lease

import (
	"time"

	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/protocol/layout"
)

const (
	// ShortReservation is all that a new claim reserves, so that a job which is killed at once ties up its number only briefly.
	ShortReservation = 3 * time.Second
	growth           = 60 // an older claim reserves this many times its age

	renewalsPerReservation = 6 // which leaves most of one in hand for an outage
	longestLane            = time.Minute
)

// Settings is what a daemon's leases are taken under. It never changes.
type Settings struct {
	Layout       layout.Layout
	Tolerance    time.Duration // by how much two hosts' clocks may differ
	Alone        bool          // whether no other daemon can use the store, and so no other clock takes part
	Terms        fleet.Terms   // that the daemon asks for; the fleet's may be shorter
	WhyShort     ShortReason   // why those have no long reservation, if they have none
	LongestPause time.Duration // between renewals, however far they reach
	CanOffer     bool          // whether a resume record outlives the process

	Host    string
	Member  string // names the daemon's state folder
	Version string // of the daemon, which its records show to operators
}

// A ShortReason is a reason for reserving less than the daemon could. It is empty if there is none.
type ShortReason string

// The reasons, by their names in metrics.
const (
	ShortSetting ShortReason = "setting"
	ShortShards  ShortReason = "shards"
	ShortPinned  ShortReason = "pinned"
	ShortFleet   ShortReason = "fleet"
	ShortEven    ShortReason = "even"
	ShortYoung   ShortReason = "young"
)

// Explain words a reason for an operator.
func (r ShortReason) Explain() string {
	return map[ShortReason]string{
		ShortSetting: "reservation is no longer than lease-ttl; set --reservation to change that",
		ShortShards:  "shards must be able to move to another host soon",
		ShortPinned:  "its machine numbers are not both odd and even, so a replacement could not wait for a long reservation to end; allow more with --machines",
		ShortFleet:   "the fleet allows no reservation longer than its lease-ttl; see `idgen fleet raise`",
		ShortEven:    "it has an even number, and only odd ones are reserved for long; it looks for one at its next clean restart",
		ShortYoung:   "a claim reserves 60 times its age, and this one is young",
	}[r]
}

// AskedTerms returns the terms that a daemon with these settings has a use for, and why they are short if they are.
// A long reservation needs an odd number to be made on, and an even one for the daemon that takes a dead one's place.
func AskedTerms(l layout.Layout, numbers Numbers, ttl, reservation time.Duration) (fleet.Terms, ShortReason) {
	switch evens := numbers.Evens(); {
	case LeasesShards(l):
		return fleet.Terms{TTL: ttl}, ShortShards
	case reservation <= ttl:
		return fleet.Terms{TTL: ttl}, ShortSetting
	//safeguard:long-needs-an-even-number
	case evens == 0 || evens == numbers.Len():
		return fleet.Terms{TTL: ttl}, ShortPinned
	}
	return fleet.Terms{TTL: ttl, Reservation: reservation}, ""
}

// A Reservation is how far ahead a write puts the ceiling.
type Reservation struct {
	Length   time.Duration
	WhyShort ShortReason

	pause time.Duration // until the next renewal
}

// terms returns what both the daemon and its fleet allow.
func (s situation) terms() fleet.Terms {
	//safeguard:held-to-the-fleet
	return s.Terms.Min(s.standing.Fleet.Terms())
}

// reservation returns how far ahead a claim may put its ceiling now.
func (s situation) reservation(c claim) Reservation {
	terms, age := s.terms(), s.now.Time.Sub(time.UnixMilli(c.startedMS))
	longest := terms.For(c.number)
	r := Reservation{Length: longest}
	// Shards have no spare numbers to use up, and one round over thousands of them can outlast a short reservation.
	//safeguard:young-claims-reserve-little
	if age < longest/growth && !LeasesShards(s.Layout) {
		r.Length = min(longest, max(growth*age, ShortReservation))
	}
	//safeguard:early-renewal
	r.pause = min(s.LongestPause, max(r.Length/renewalsPerReservation, min(time.Second, r.Length/3)))
	if r.Length < longest {
		r.pause = min(r.pause, max(age, time.Second)) // Its reservation doubles each time.
	}

	switch {
	case s.WhyShort != "":
		r.WhyShort = s.WhyShort
	case terms.Reservation <= terms.TTL:
		r.WhyShort = ShortFleet
	case !fleet.MayBeLong(c.number):
		r.WhyShort = ShortEven
	case r.Length <= terms.TTL:
		r.WhyShort = ShortYoung
	}
	return r
}

// LaneReach returns how far ahead a lane may reach under a reservation. The next holder may have to wait that long after a clean stop.
func LaneReach(reservation time.Duration) time.Duration { return min(reservation/30, longestLane) }
