package sqltime

import (
	"io"
	"math/bits"
	"slices"
	"time"

	"example.com/idgen/cmd/idgen/internal/backfill"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

// moveMarginMS is how far a generator skips ahead when it moves to another server. It is the daemons' default clock-tolerance.
const moveMarginMS = 10_000

// newFor is how long after a generator got its number a database may take itself for the first to run its script.
// No later one can know that, so it needs the operator's word.
const newFor = 15 * time.Minute

// Generator is the function idgen_next of one PostgreSQL database.
type Generator struct {
	Name    string // which protocol.CheckName has passed, so that it needs no quoting
	Granted protocol.SetAside
	Shard   uint64
}

// generatorTerms are the numbers that its template needs. The generator's sequence holds a slot: a tick, and below that a position.
type generatorTerms struct {
	terms
	Name, NewUntil                   string
	Machine                          uint64
	Fixed                            uint64 // the machine and the shard, in their places
	FloorTick, LastTick, MarginTicks int64

	SlotShift  int // the number of bits below a slot's tick
	SlotMask   uint64
	Positions  uint64 // that have IDs in each tick
	OffsetMask uint64 // of those at which a tick's first ID may lie
	Fields     []positionField
}

// A positionField says which bits of a position go where in an ID.
type positionField struct {
	From, To int
	Mask     uint64
}

// Write writes the SQL that installs the generator.
func (g Generator) Write(out io.Writer, l layout.Layout) error {
	// Each session that waits for the next tick uses up a position of the last. Many spare ones keep that from reaching the tick's bits.
	const spareBits = 8
	slotShift := 63 - bits.Len64(uint64(l.LastTick())) // At least 15, since every layout ends by the year 9999.
	positions := min(l.Size(layout.Thread)*l.Size(layout.Counter), 1<<(slotShift-spareBits))
	t := generatorTerms{
		terms: Script{Layout: l}.terms(), Name: g.Name, Machine: g.Granted.Machine,
		NewUntil:  g.Granted.GrantedAt.Add(newFor).UTC().Format(time.RFC3339),
		Fixed:     g.Granted.Machine<<l.Shift(layout.Machine) | g.Shard<<l.Shift(layout.Shard),
		FloorTick: max(l.TickAt(g.Granted.From), backfill.FirstTick(l)), LastTick: l.LastTick(), MarginTicks: moveMarginMS / l.Tick.Milliseconds(),
		SlotShift: slotShift, SlotMask: 1<<slotShift - 1, Positions: positions, OffsetMask: (positions - 1) / 2,
	}
	from := 0
	for _, field := range slices.Backward(l.Fields) {
		if field.Name == layout.Thread || field.Name == layout.Counter {
			t.Fields = append(t.Fields, positionField{From: from, To: l.Shift(field.Name), Mask: (l.Size(field.Name) - 1) & ((positions - 1) >> from)})
			from += field.Bits
		}
	}
	return execute(out, "generator", t)
}
