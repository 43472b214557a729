package memory

// A Position says how far a sequence or pool has come.
type Position struct {
	Next     uint64 `json:"next,string"`
	Revision uint64 `json:"revision,omitempty"`     // how often an operator has changed or deleted the counter
	Value    uint64 `json:"value,string,omitempty"` // of a sequence: the lowest value above all that were taken
	Life     uint64 `json:"life,omitempty"`         // of a pool: how often it began anew with another secret
	Length   int    `json:"length,omitempty"`       // of a pool's keys; 0 for a sequence
	Base     uint64 `json:"base,string,omitempty"`  // what Next was when the pool reached that length
}

// Offset returns how many positions have been taken at the present length.
func (p Position) Offset() uint64 { return p.Next - p.Base }

// Before reports whether p lacks something that other has: values that were taken, or an operator's change.
// Two states from histories that parted at a rollback can each be before the other.
func (p Position) Before(other Position) bool {
	//safeguard:lost-revision
	if p.Revision < other.Revision {
		return true
	}
	return p.LessFar(other)
}

// LessFar reports whether fewer values were taken at p than at other. Next alone does not tell. A sequence that is
// created again counts its positions anew. And after a rollback, a pool whose keys expire can go round one length
// many times, where the history that was lost had moved on to the next length.
func (p Position) LessFar(other Position) bool {
	if p.Life != other.Life {
		return p.Life < other.Life
	}
	if p.Length == 0 && p.Revision+other.Revision > 0 {
		return p.Value < other.Value
	}
	//safeguard:compare-by-length
	if p.Length != other.Length || p.Base != other.Base {
		return p.Length < other.Length || p.Length == other.Length && p.Offset() < other.Offset()
	}
	return p.Next < other.Next
}
