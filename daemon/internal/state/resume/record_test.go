package resume

import (
	"strings"
	"testing"
)

type heapPages struct{ pages [][]uint64 }

func (h *heapPages) Existing() [][]uint64 { return h.pages }

func (h *heapPages) Add() ([]uint64, error) {
	h.pages = append(h.pages, make([]uint64, 2*slotWords))
	return h.pages[len(h.pages)-1], nil
}

var (
	binding = Binding{Boot: "boot", File: "file"}
	lease   = Lease{Fleet: 1, Number: 7, Claim: [2]uint64{2, 3}, StartedMS: 4, Floor: 5, Ceiling: 9000, WrittenAt: 6, Writes: 8, Sent: 9}
)

func load(t *testing.T, pages Pages, b Binding) *Record {
	t.Helper()
	record, err := Load(pages, b)
	if err != nil {
		t.Fatal(err)
	}
	return record
}

// leave returns the pages of a process that has used ticks up to 1,000, and its slot.
func leave(t *testing.T) (*heapPages, *Slot) {
	pages := &heapPages{}
	slot := load(t, pages, binding).NewSlot()
	slot.Save(lease)
	slot.RaiseMark(1000)
	slot.RaiseMark(999)
	slot.SetLanes(Lanes{End: 2000, Width: 24})
	return pages, slot
}

func TestTheNextProcessFindsWhatTheLastLeft(t *testing.T) {
	pages, _ := leave(t)
	for range 2 { // The first may crash before it has changed anything.
		found, why := load(t, pages, binding).Found()
		if len(found) != 1 || why != nil {
			t.Fatalf("found %d slots: %v", len(found), why)
		}
		if got, ok := found[0].Lease(); got != lease || !ok || found[0].Mark() != 1000 || found[0].Lanes() != (Lanes{End: 2000, Width: 24}) {
			t.Errorf("found %+v, the mark %d and %+v", got, found[0].Mark(), found[0].Lanes())
		}
	}
}

func TestWhatIsNotResumed(t *testing.T) {
	for reason, change := range map[string]func(*Binding, *Slot){
		"another boot": func(b *Binding, _ *Slot) { b.Boot = "next" },
		"a copy":       func(b *Binding, _ *Slot) { b.File = "other" },
		"void": func(_ *Binding, slot *Slot) {
			slot.Void()
			slot.NoteSent(10) // Neither of these may bring it back.
			slot.SetLanes(Lanes{End: 3000})
		},
	} {
		pages, slot := leave(t)
		changed := binding
		change(&changed, slot)
		if found, why := load(t, pages, changed).Found(); len(found) > 0 || why == nil || !strings.Contains(why.Error(), reason) {
			t.Errorf("%s: found %d slots: %v", reason, len(found), why)
		}
		if found, _ := load(t, pages, changed).Found(); len(found) > 0 {
			t.Errorf("%s: a second start found the lease", reason)
		}
	}
}

func TestNoFlippedBitChangesWhatIsResumed(t *testing.T) {
	for word := range 2 * slotWords {
		for bit := range 64 {
			pages, _ := leave(t)
			pages.pages[0][word] ^= 1 << bit
			found, _ := load(t, pages, binding).Found()
			for _, slot := range found {
				if got, _ := slot.Lease(); got != lease || slot.Mark() < 1000 || slot.Lanes().End != 2000 {
					t.Fatalf("with bit %d of word %d flipped, it resumes %+v from %d", bit, word, got, slot.Mark())
				}
			}
		}
	}
}

func TestARecordGrowsForManyShards(t *testing.T) {
	pages := &heapPages{}
	record := load(t, pages, binding)
	for number := range uint64(100) {
		record.NewSlot().Save(Lease{Number: number})
	}
	if found, why := load(t, pages, binding).Found(); len(found) != 100 {
		t.Errorf("found %d slots: %v", len(found), why)
	}
}
