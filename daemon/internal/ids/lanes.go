package ids

import (
	"example.com/idgen/daemon/internal/ids/lanes"
	"example.com/idgen/protocol"
)

// Lanes is the lanes of all an issuer's sources.
type Lanes struct{ issuer *Issuer }

// Lanes returns the lanes that the issuer keeps out of.
func (i *Issuer) Lanes() Lanes { return Lanes{i} }

// Grant gives holder a lane, or extends the one that it has. In a layout with
// shards, a new lane lies in a shard that a request which names none could get.
func (all Lanes) Grant(holder *lanes.Holder, ask lanes.Ask) (protocol.Lane, error) {
	book := holder.Book()
	if book == nil {
		source, refusal := all.issuer.route(&Cursor{turn: all.issuer.laneTurns.Add(1) - 1}, &Request{})
		if refusal != nil {
			return protocol.Lane{}, lanes.Refusal{Reason: &protocol.Error{Status: refusal.Status, Message: refusal.Reason}}
		}
		book = source.lanes
	}
	return book.Grant(holder, ask)
}

// Return gives back holder's lane, of which nothing above last was used.
func (Lanes) Return(holder *lanes.Holder, last uint64) {
	if book := holder.Book(); book != nil {
		book.Return(holder, last)
	}
}

// Count returns how many lanes that this process granted have not ended.
func (all Lanes) Count() (count int) {
	i := all.issuer
	if i.only != nil {
		return i.only.lanes.Count()
	}
	i.mu.RLock()
	defer i.mu.RUnlock()
	for _, source := range i.sources {
		count += source.lanes.Count()
	}
	return count
}
