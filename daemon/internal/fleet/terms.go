package fleet

import "time"

// No terms may be longer than these.
const (
	LongestTTL         = 24 * time.Hour
	LongestReservation = 7 * 24 * time.Hour
)

// Terms says how far ahead of its last write a lease may reach. A fleet's terms are fixed, so that every fence has a length that all know.
type Terms struct {
	TTL         time.Duration // on any number
	Reservation time.Duration // on an odd number, if that is further
}

func termsOf(ttlMS, reservationMS int64) Terms {
	return Terms{time.Duration(ttlMS) * time.Millisecond, time.Duration(reservationMS) * time.Millisecond}
}

// Milliseconds returns d as records hold it, rounded up.
func Milliseconds(d time.Duration) int64 { return (d + time.Millisecond - 1).Milliseconds() }

// Max returns the terms that cover both.
func (t Terms) Max(other Terms) Terms {
	return Terms{max(t.TTL, other.TTL), max(t.Reservation, other.Reservation)}
}

// Min returns the terms that both cover.
func (t Terms) Min(other Terms) Terms {
	return Terms{min(t.TTL, other.TTL), min(t.Reservation, other.Reservation)}
}

// Covers reports whether t allows every lease that other does.
func (t Terms) Covers(other Terms) bool { return t.Max(other) == t }

// For returns how far ahead a lease on a number may reach.
func (t Terms) For(number uint64) time.Duration {
	if MayBeLong(number) {
		return max(t.TTL, t.Reservation)
	}
	return t.TTL
}

// MayBeLong reports whether a number may be reserved beyond lease-ttl. Only odd ones may, so that the even ones
// are soon free again after any crash or restore. Parity needs no stored range, so no restore can forget it.
func MayBeLong(number uint64) bool { return number%2 == 1 }

// A Fence keeps new claims out of the ticks that holders whom the store has forgotten may be using. Its fields are ticks.
type Fence struct {
	RaisedAt int64 `json:"raised_at"` // no forgotten lease was granted later
	Even     int64 `json:"even"`      // where it ends for even numbers
	Odd      int64 `json:"odd"`       // where it ends for odd ones, if that is later
}

// For returns the first tick that a new claim on a number may be granted.
//
//safeguard:fence
func (f Fence) For(number uint64) int64 {
	//safeguard:long-fence
	if MayBeLong(number) {
		return max(f.Even, f.Odd)
	}
	return f.Even
}

// Max returns the fence that covers both.
func (f Fence) Max(other Fence) Fence {
	return Fence{max(f.RaisedAt, other.RaisedAt), max(f.Even, other.Even), max(f.Odd, other.Odd)}
}
