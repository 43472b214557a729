// Package resume keeps what the next process on this host needs to go on serving under this one's leases, without the store.
//
// The resume record is a file on tmpfs that is mapped into memory. So it costs nothing to update, no disk can stall it,
// it outlives a crash, and it never outlives the boot. A disk could be restored or cloned, and would then offer a lease twice.
//
// The record is a row of slots. The first says which boot and file the record belongs to, and holds its Witness. Each other slot is for one number.
package resume

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"slices"
)

// version changes with the meaning of any word of the record. A record of another version is not resumed from.
const version = "idgen resume 1"

// These are the positions of the header's words after those of the Binding. The two words before them are not in use.
const (
	beatCountWord = iota + 5
	beatTimeWord
	aliveWord
)

// Pages is the memory that holds a record. The length of each page is a multiple of a slot's.
type Pages interface {
	// Existing returns the pages that an earlier process left.
	Existing() [][]uint64
	// Add returns a new page of zeros.
	Add() ([]uint64, error)
}

// Binding is what a record is valid for.
type Binding struct {
	Boot string // names this boot of the host
	File string // tells the record's file from any copy of it
}

// Record is an open resume record. Its slots are safe for concurrent use, but its own methods are not.
type Record struct {
	pages  Pages
	header []uint64 // nil if there are no pages
	slots  []*Slot
	free   []*Slot
	found  []*Slot
	why    error // why no lease, or not every lease, was found; if pages is nil, that is why there is no record

	parcel     []byte // from the last process, until it is taken
	leftParcel bool
}

// None returns a record whose slots are plain memory, and last only as long as the process. why says what is in the way of a real one.
func None(why error) *Record { return &Record{why: why} }

// Load reads the record in pages, and voids whatever in it must not be resumed from.
func Load(pages Pages, binding Binding) (*Record, error) {
	r := &Record{pages: pages}
	for _, page := range pages.Existing() {
		r.addSlots(page)
	}
	if len(r.free) == 0 {
		r.why = errors.New("there is no resume record, as after a reboot")
		if err := r.grow(); err != nil {
			return nil, err
		}
	}
	header, slots := r.free[0], r.free[1:]
	if r.why == nil {
		r.why = binding.check(header.words)
	}
	if r.why != nil {
		clear(header.words)
	}
	r.header, r.free = header.words, nil
	r.collectParcel(slots)
	damaged := false
	for _, slot := range slots {
		state := slot.load()
		damaged = damaged || state == slotDamaged
		if state == slotValid && r.why == nil {
			r.found = append(r.found, slot)
		} else {
			//safeguard:parcel-taken-once
			slot.reset()
			r.free = append(r.free, slot)
		}
	}
	copy(header.words, binding.words())
	switch {
	case r.why != nil:
	case damaged:
		r.why = errors.New("the resume record is damaged")
	case len(r.found) == 0:
		r.why = errors.New("the resume record is void, because the last process had no lease or had begun to release it")
	}
	return r, nil
}

func (b Binding) words() []uint64 {
	return []uint64{Digest(version), Digest(b.Boot), Digest(b.File)}
}

// check returns why a record with this header is not valid for b, or nil.
func (b Binding) check(header []uint64) error {
	switch want := b.words(); {
	case header[0] != want[0]:
		return errors.New("the resume record is damaged, or of another release")
	//safeguard:resume-same-boot
	case header[1] != want[1]:
		return errors.New("the resume record is from another boot")
	//safeguard:resume-no-copy
	case header[2] != want[2]:
		return errors.New("the resume record is a copy")
	}
	return nil
}

// Digest shortens a text to one word of a record.
func Digest(text string) uint64 {
	sum := sha256.Sum256([]byte(text))
	return binary.LittleEndian.Uint64(sum[:])
}

// Found returns the slots that hold a lease of the last process. If some or all are lacking, it also says why.
func (r *Record) Found() ([]*Slot, error) { return r.found, r.why }

// HasOffer reports whether the record holds a lease or a parcel for the next process. This one need not have had a use for it.
func (r *Record) HasOffer() bool {
	return r.leftParcel || slices.ContainsFunc(r.slots, func(slot *Slot) bool {
		_, offered := slot.Lease()
		return offered
	})
}

// Witness is the last beat of the fleet's pulse that a process trusted, and until when that process ran. Its times are in Unix milliseconds.
type Witness struct {
	Count   uint64
	TimeMS  int64
	AliveMS int64
}

// Witness returns what SetWitness was last given, also by an earlier process.
func (r *Record) Witness() Witness {
	if r.header == nil {
		return Witness{}
	}
	return Witness{Count: r.header[beatCountWord], TimeMS: int64(r.header[beatTimeWord]), AliveMS: int64(r.header[aliveWord])}
}

// SetWitness leaves w for the next process. Its calls must not overlap each other or Witness, but they may overlap other methods.
func (r *Record) SetWitness(w Witness) {
	if r.header != nil {
		r.header[beatCountWord], r.header[beatTimeWord], r.header[aliveWord] = w.Count, uint64(w.TimeMS), uint64(w.AliveMS)
	}
}

// Lasting returns nil if the next process can read the record, and otherwise why not.
func (r *Record) Lasting() error {
	if r.pages == nil {
		return r.why
	}
	return nil
}

// NewSlot returns an empty slot. If the record cannot grow, the slot is plain memory.
func (r *Record) NewSlot() *Slot {
	if len(r.free) == 0 && (r.pages == nil || r.grow() != nil) {
		return &Slot{words: make([]uint64, slotWords)}
	}
	slot := r.free[0]
	r.free = r.free[1:]
	return slot
}

func (r *Record) grow() error {
	page, err := r.pages.Add()
	r.addSlots(page)
	return err
}

func (r *Record) addSlots(page []uint64) {
	for words := range slices.Chunk(page, slotWords) {
		slot := &Slot{words: words, lasting: true}
		r.slots, r.free = append(r.slots, slot), append(r.free, slot)
	}
}
