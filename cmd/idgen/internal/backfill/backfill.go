// Package backfill gives old rows IDs of their own times, from a share of a machine number that is set aside.
//
// A share has the same few positions in every tick. Counted through all ticks, those are its slots,
// and each row gets the first free slot from its time on. So rows that share a time spill into the following ticks.
package backfill

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

// A batch is the rows that are in memory at once. It ends at either limit.
const (
	batchRows  = 1 << 18
	batchBytes = 16 << 20
)

// Job is one backfill.
type Job struct {
	Layout layout.Layout
	Shard  uint64 // of all the IDs
	// Ask returns a share that no other backfill has. It is called once the first batch has been read without fault.
	Ask func() (protocol.SetAside, error)

	batchRows int // if not zero, it replaces the constant
}

// A row is one of a batch, with the slot that it asks for and later the one that it has.
type row struct {
	slot  int64
	index int
}

// An entry is what is known of a row from the input.
type entry struct {
	line    int
	tick    int64
	textEnd int // in the batch's text
	id      uint64
}

type batch struct {
	text    []byte // the rows as they are to be written, up to their IDs
	entries []entry
	rows    []row
}

// FirstTick returns the first tick whose IDs cannot be taken for auto-increment keys, which
// read as IDs of the epoch's first moments. It allows for a second and for 2^32 keys, but for an hour at most.
func FirstTick(l layout.Layout) int64 {
	const oldKeys = 1 << 32
	return min(max(int64(time.Second/l.Tick), oldKeys>>l.Shift(layout.Time)), int64(time.Hour/l.Tick))
}

// Run writes each row of the source with its ID, in the order of the source.
func (j Job) Run(source *Source, output io.Writer) error {
	taken, err := openLedger()
	if err != nil {
		return err
	}
	defer taken.close()
	out := bufio.NewWriterSize(output, bufferBytes) // It keeps the first error for Flush.
	_, _ = out.WriteString(source.header)
	var b batch
	var own share
	for {
		if err := j.read(source, &b); err != nil {
			return err
		}
		if len(b.entries) == 0 {
			return out.Flush()
		}
		if own.width == 0 {
			granted, err := j.Ask()
			if err != nil {
				return err
			}
			own = newShare(j.Layout, j.Shard, granted)
		}
		if err := b.assign(own, taken); err != nil {
			return err
		}
		if err := b.write(out); err != nil {
			return err
		}
	}
}

// read replaces a batch with the next one.
func (j Job) read(source *Source, b *batch) error {
	b.text, b.entries = b.text[:0], b.entries[:0]
	for len(b.entries) < cmp.Or(j.batchRows, batchRows) && len(b.text) < batchBytes {
		next, err := source.next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		//safeguard:no-time-before-the-epoch
		case next.time.Before(j.Layout.Epoch):
			return j.tooEarly(source, next)
		}
		b.text = append(append(b.text, next.text...), source.separator...)
		b.entries = append(b.entries, entry{line: next.line, tick: j.Layout.TickAt(next.time), textEnd: len(b.text)})
	}
	return nil
}

// tooEarly refuses a row from before the epoch. It reads on, to name an epoch that fits all rows.
func (j Job) tooEarly(source *Source, earliest record) error {
	for next, err := source.next(); err == nil || errors.Is(err, errTime); next, err = source.next() {
		if err == nil && next.time.Before(earliest.time) {
			earliest = next
		}
	}
	fitting := j.Layout
	fitting.Epoch = time.Date(earliest.time.AddDate(0, 0, -1).Year(), time.January, 1, 0, 0, 0, 0, time.UTC)
	remedy := fmt.Sprintf("a fleet's epoch cannot change, so use a new fleet with --epoch %s, whose IDs last until %d",
		fitting.Epoch.Format(time.DateOnly), fitting.End().Year())
	if layout.CheckEpoch(fitting.Epoch) != nil || fitting.End().Before(time.Now()) {
		remedy = "no epoch of this layout fits both that and the present, so correct that time"
	}
	return fmt.Errorf("line %d has the earliest time, %s, which is before the fleet's epoch, %s; %s",
		earliest.line, earliest.time.Format(time.RFC3339Nano), j.Layout.Epoch.Format(time.RFC3339Nano), remedy)
}

// assign gives each entry its ID.
func (b *batch) assign(own share, taken *ledger) error {
	b.rows = b.rows[:0]
	for i, e := range b.entries {
		if e.tick >= own.endTick {
			return fmt.Errorf("line %d: %s is in the future; correct it, or give its zone, since a time without one is in UTC",
				e.line, own.layout.TimeOf(e.tick).Format(time.RFC3339))
		}
		b.rows = append(b.rows, row{own.slotAt(e.tick), i})
	}
	slices.SortFunc(b.rows, func(a, b row) int { return cmp.Or(cmp.Compare(a.slot, b.slot), a.index-b.index) })
	if err := taken.take(b.rows); err != nil {
		return err
	}
	for _, r := range b.rows {
		e := &b.entries[r.index]
		//safeguard:no-spill-into-the-future
		if r.slot >= own.endTick*own.width {
			return fmt.Errorf("line %d: so many rows have recent times that their IDs, at %d a tick, would lie in the future; try again later", e.line, own.width)
		}
		e.id = own.id(r.slot)
	}
	return nil
}

func (b *batch) write(out *bufio.Writer) error {
	start := 0
	for _, e := range b.entries {
		_, _ = out.Write(b.text[start:e.textEnd])
		_, _ = out.Write(append(strconv.AppendUint(out.AvailableBuffer(), e.id, 10), '\n'))
		start = e.textEnd
	}
	return out.Flush()
}
