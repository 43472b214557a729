package lease

import (
	"time"

	"example.com/idgen/daemon/internal/fleet"
)

const (
	// ShortReservation is all that a daemon reserves just after a crash that it could not resume from, so that a crash loop ties up few numbers.
	ShortReservation = 3 * time.Second
	trustedUptime    = time.Minute // after which it reserves as much as any daemon

	// longPercent is the share of a daemon's machine numbers that may be held while it makes long reservations.
	// The whole running fleet then fits in the even numbers, even if every host dies at once.
	longPercent   = 40
	countInterval = 5 * time.Minute // between counts of the numbers held
	countRetry    = time.Minute
)

// A ShortReason is a reason for reserving no further ahead than the TTL. The empty ShortReason stands for a long reservation.
type ShortReason string

// The reasons, by their names in metrics.
const (
	ShortSetting ShortReason = "setting"
	ShortFormat  ShortReason = "format"
	ShortShards  ShortReason = "shards"
	ShortCrowded ShortReason = "crowded"
	ShortEven    ShortReason = "even"
	ShortCrash   ShortReason = "crash"
)

// Explain words a reason for an operator.
func (r ShortReason) Explain() string {
	return map[ShortReason]string{
		ShortSetting: "reservation is no longer than lease-ttl; set --reservation to change that",
		ShortFormat:  "the fleet is in format 1; run `idgen fleet upgrade` once every daemon has been upgraded",
		ShortShards:  "shards must be able to move to another host soon",
		ShortCrowded: "40% or more of this daemon's machine numbers are held, as a pinned number always is; allow more with --machines",
		ShortEven:    "it has an even number, and only odd ones are reserved for long; it looks for one at its next clean restart",
		ShortCrash:   "the last process crashed and left nothing to resume from; this ends within a minute",
	}[r]
}

// wantsLong reports whether the daemon would make long reservations if it had a number for them.
func (m *Manager) wantsLong(rules fleet.Record) bool {
	return m.config.Reservation > m.config.TTL && rules.Format >= fleet.Format2 && !m.sharded
}

// shortReason returns what keeps a claim from a long reservation now, if anything.
func (m *Manager) shortReason(c claim, rules fleet.Record, mono time.Duration) ShortReason {
	switch {
	case m.sharded:
		return ShortShards
	case m.config.Reservation <= m.config.TTL:
		return ShortSetting
	case rules.Format < fleet.Format2:
		return ShortFormat
	//safeguard:long-only-while-roomy
	case m.crowded:
		return ShortCrowded
	//safeguard:long-only-if-odd
	case !fleet.MayBeLong(c.number):
		return ShortEven
	case m.distrusted(mono):
		return ShortCrash
	}
	return ""
}

// distrusted reports whether the daemon may be in a crash loop in which each process takes another number.
func (m *Manager) distrusted(mono time.Duration) bool {
	return m.config.Crashed && !m.didResume && mono-m.startedAt < trustedUptime
}

// shortReservation returns how far ahead a write puts the ceiling if it may not reserve for long.
func (m *Manager) shortReservation(mono time.Duration) time.Duration {
	ttl := m.config.TTL
	if !m.distrusted(mono) {
		return ttl
	}
	return min(ttl, max(ShortReservation, time.Duration(float64(ttl)*float64(mono-m.startedAt)/float64(trustedUptime))))
}

// reservation returns how far ahead a write puts the ceiling.
func (m *Manager) reservation(whyShort ShortReason, mono time.Duration) time.Duration {
	if whyShort == "" {
		return m.config.Reservation
	}
	return m.shortReservation(mono)
}

// reachesFar reports whether a ceiling lies further ahead of now than a short reservation would put it.
func (m *Manager) reachesFar(ceiling int64, now time.Time) bool {
	return ceiling > m.config.Layout.TickAt(now.Add(m.config.TTL))+1
}

// terms returns what the fleet record must allow for a claim.
// What is left of an earlier long reservation counts too, since the daemon goes on serving from it.
func (m *Manager) terms(c claim, whyShort ShortReason, now time.Time) fleet.Terms {
	terms := fleet.Terms{TTLMS: fleet.Milliseconds(m.config.TTL)}
	if whyShort == "" || m.reachesFar(c.ceiling, now) {
		terms.ReservationMS = fleet.Milliseconds(m.config.Reservation)
	}
	return terms
}

// isCrowded reports whether too many of choices are held for long reservations. found is all records, and own is the daemon's claim.
func isCrowded(choices Numbers, found records, own claim) bool {
	holders := uint64(1) // This daemon is one.
	for number, record := range found {
		if choices.Has(number) && record.session != "" && (own.state == vacant || number != own.number) {
			holders++
		}
	}
	return float64(holders)*100 >= float64(choices.Len())*longPercent || holders > choices.Evens()
}
