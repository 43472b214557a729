package resume

import (
	"encoding/binary"
	"hash/crc64"
	"sync"
	"sync/atomic"
)

// Lease is a claim on one number, as far as the store has confirmed it. All its ticks are of the daemon's layout.
type Lease struct {
	Fleet     uint64 // the Digest of the fleet's identity
	Number    uint64
	Claim     [2]uint64 // the part of the nonce that all processes of the claim share
	StartedMS int64     // when the claim began
	Floor     int64
	Ceiling   int64
	WrittenAt int64  // the tick in which the last confirmed write was sent
	Writes    uint64 // the record's write count after that write
	Sent      uint64 // the highest write count that has been sent, confirmed or not
}

// Lanes is what clients have been given to issue by themselves: Width positions in each tick before End.
type Lanes struct {
	End   int64
	Width uint64
}

// contents is what a slot holds beside its mark. It has only fields of one word each.
type contents struct {
	Lease Lease
	Lanes Lanes
}

// These are the positions of a slot's words.
const (
	markWord     = 0
	checksumWord = 1 // of the contents; 0 while the slot is void
	firstContent = 2
	slotWords    = 16
)

// markCheckBits is how many low bits of the mark's word check the tick above them. Keeping both in one word
// lets a request raise the mark with one atomic operation, which no crash can interrupt.
const markCheckBits = 16

var checksums = crc64.MakeTable(crc64.ECMA)

// Slot is the part of a record that belongs to one machine number or shard. It is safe for concurrent use.
type Slot struct {
	words   []uint64
	lasting bool

	mu       sync.Mutex
	contents contents
	valid    bool
}

type slotState int

const (
	slotVoid slotState = iota
	slotValid
	slotDamaged
)

func markOf(tick int64) uint64 {
	const odd = 0x9E3779B97F4A7C15
	return uint64(tick)<<markCheckBits | uint64(tick)*odd>>(64-markCheckBits)
}

// Mark returns a tick that no ID has reached.
func (s *Slot) Mark() int64 { return int64(atomic.LoadUint64(&s.words[markWord]) >> markCheckBits) }

// RaiseMark makes the mark at least tick. It takes no lock.
func (s *Slot) RaiseMark(tick int64) {
	word, raised := &s.words[markWord], markOf(tick)
	for old := atomic.LoadUint64(word); old < raised && !atomic.CompareAndSwapUint64(word, old, raised); {
		old = atomic.LoadUint64(word)
	}
}

// Lease returns the slot's lease, and whether the next process would resume it.
func (s *Slot) Lease() (Lease, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.contents.Lease, s.valid && s.lasting
}

// Save offers lease to the next process.
func (s *Slot) Save(lease Lease) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.contents.Lease, s.valid = lease, true
	s.write()
}

// NoteSent records that a write with this count is about to be sent.
func (s *Slot) NoteSent(writes uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.contents.Lease.Sent = writes
	s.write()
}

// Void withdraws the offer. It is one store to memory, and so cannot fail.
func (s *Slot) Void() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.valid = false
	s.write()
}

// Restart empties a void slot for another claim, and lowers its mark to tick if it is higher.
func (s *Slot) Restart(tick int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.contents = contents{}
	if s.Mark() > tick {
		atomic.StoreUint64(&s.words[markWord], markOf(tick))
	}
}

// Lanes returns what has been set aside for lanes.
func (s *Slot) Lanes() Lanes {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.contents.Lanes
}

// SetLanes replaces what is set aside for lanes. That must cover every lane in the ticks from the mark on.
func (s *Slot) SetLanes(lanes Lanes) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.contents.Lanes = lanes
	s.write()
}

// write stores the contents. The slot is void meanwhile, so a crash in the middle leaves nothing to resume from.
func (s *Slot) write() {
	atomic.StoreUint64(&s.words[checksumWord], 0)
	if !s.valid {
		return
	}
	data, _ := binary.Append(nil, binary.LittleEndian, s.contents) // It fails only for types without a fixed size.
	for i := range len(data) / 8 {
		atomic.StoreUint64(&s.words[firstContent+i], binary.LittleEndian.Uint64(data[8*i:]))
	}
	atomic.StoreUint64(&s.words[checksumWord], checksum(data))
}

// load reads the contents that an earlier process wrote.
func (s *Slot) load() slotState {
	data, _ := binary.Append(nil, binary.LittleEndian, s.words[firstContent:])
	size, _ := binary.Decode(data, binary.LittleEndian, &s.contents)
	switch {
	case s.words[checksumWord] == 0:
		return slotVoid
	//safeguard:resume-undamaged
	case s.words[checksumWord] != checksum(data[:size]) || s.words[markWord] != markOf(s.Mark()):
		return slotDamaged
	}
	s.valid = true
	return slotValid
}

func (s *Slot) reset() {
	s.contents, s.valid = contents{}, false
	s.write()
	clear(s.words)
}

func checksum(data []byte) uint64 { return crc64.Checksum(data, checksums) | 1 }
