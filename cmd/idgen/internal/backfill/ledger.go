package backfill

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"sort"
)

// A ledger records which slots are taken, as spans in rising order. It keeps them in a
// temporary file, because rows may come in any order and in any number.
type ledger struct {
	file, scratch *os.File
	count         int // of spans
}

// A span is the slots from first up to, but without, end.
type span struct{ first, end int64 }

const (
	spanBytes   = 16
	bufferBytes = 64 << 10
)

func decodeSpan(data []byte) span {
	return span{int64(binary.LittleEndian.Uint64(data)), int64(binary.LittleEndian.Uint64(data[8:]))}
}

func openLedger() (*ledger, error) {
	file, fileErr := namelessFile()
	scratch, scratchErr := namelessFile()
	l := &ledger{file: file, scratch: scratch}
	if err := cmp.Or(fileErr, scratchErr); err != nil {
		l.close()
		return nil, diskError(err)
	}
	return l, nil
}

// namelessFile returns a file that ends with the process, however that ends.
func namelessFile() (*os.File, error) {
	file, err := os.CreateTemp("", "idgen-backfill-")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

func (l *ledger) close() { _, _ = l.file.Close(), l.scratch.Close() } // Nothing in them is needed again.

func diskError(err error) error {
	return fmt.Errorf("cannot keep track of the IDs given: %w; set TMPDIR to a folder with room for 32 bytes a row", err)
}

// take moves each row on to the first free slot from its own, and takes that. The rows must be in the order of their slots.
// It rewrites only the spans from the first row's on, so a table that comes in order of time is never read twice.
func (l *ledger) take(rows []row) error {
	start, err := l.search(rows[0].slot)
	if err != nil {
		return diskError(err)
	}
	offset := int64(start) * spanBytes
	old := spanReader{bytes: bufio.NewReaderSize(io.NewSectionReader(l.file, offset, int64(l.count)*spanBytes-offset), bufferBytes), left: l.count - start}
	merged := spanWriter{bytes: bufio.NewWriterSize(io.NewOffsetWriter(l.scratch, 0), bufferBytes)}
	taken, more := old.next()
	for i := range rows {
		slot := rows[i].slot
		//safeguard:rows-spill
		slot = max(slot, merged.last.end)
		for ; more && taken.first <= slot; taken, more = old.next() {
			merged.add(taken)
			//safeguard:earlier-batches-count
			slot = max(slot, taken.end)
		}
		merged.add(span{slot, slot + 1})
		rows[i].slot = slot
	}
	for ; more; taken, more = old.next() {
		merged.add(taken)
	}
	merged.writeLast()
	if err = cmp.Or(old.err, merged.bytes.Flush()); err == nil {
		_, err = io.Copy(io.NewOffsetWriter(l.file, offset), io.NewSectionReader(l.scratch, 0, int64(merged.count)*spanBytes))
	}
	if l.count = start + merged.count; err != nil {
		return diskError(err)
	}
	return nil
}

// search returns the position of the first span that reaches up to slot.
func (l *ledger) search(slot int64) (position int, err error) {
	position = sort.Search(l.count, func(i int) bool {
		var data [spanBytes]byte
		_, readErr := l.file.ReadAt(data[:], int64(i)*spanBytes)
		err = cmp.Or(err, readErr)
		return decodeSpan(data[:]).end >= slot
	})
	return position, err
}

type spanReader struct {
	bytes *bufio.Reader
	left  int
	err   error
}

func (r *spanReader) next() (span, bool) {
	if r.left == 0 {
		return span{}, false
	}
	data, err := r.bytes.Peek(spanBytes)
	if err != nil {
		r.err = err
		return span{}, false
	}
	next := decodeSpan(data)
	r.left--
	_, _ = r.bytes.Discard(spanBytes) // Peek has buffered them.
	return next, true
}

// A spanWriter joins spans that touch.
type spanWriter struct {
	bytes *bufio.Writer // It keeps the first error for Flush.
	last  span          // which is yet to be written
	count int
}

func (w *spanWriter) add(next span) {
	if next.first != w.last.end {
		w.writeLast()
		w.last.first = next.first
	}
	w.last.end = next.end
}

func (w *spanWriter) writeLast() {
	if w.last.first == w.last.end {
		return
	}
	data := binary.LittleEndian.AppendUint64(w.bytes.AvailableBuffer(), uint64(w.last.first))
	_, _ = w.bytes.Write(binary.LittleEndian.AppendUint64(data, uint64(w.last.end)))
	w.count++
}
