// Package ff1 is the format-preserving cipher FF1 of NIST SP 800-38G, for
// strings short enough that each half fits 64 bits. It turns a pool's counter
// into keys that never collide and do not reveal one another.
package ff1

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/subtle"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
	"sync"
)

const (
	minDomain = 1_000_000 // the standard's lower bound on radix^length
	rounds    = 10
	batchSize = 32
)

// Cipher permutes the strings of one length and radix. It is safe for concurrent use.
type Cipher struct {
	block     cipher.Block
	radix     uint64
	length    int
	leftSize  uint64 // radix to the power of the left half's length
	rightSize uint64
	// wide says that a round takes 12 bytes of the MAC, not 8.
	wide bool
	// Each round computes a CBC-MAC in which only the last block depends on the text. For each round, lastBlocks holds
	// the high and low word of that block's fixed part, XORed with the MAC of the blocks before it.
	lastBlocks [rounds][2]uint64
}

// batch holds several texts that go through each round together, which lets
// the processor overlap their AES and division latencies.
type batch struct {
	left, right [batchSize]uint64
	blocks      [batchSize][aes.BlockSize]byte
}

// A batch escapes to the heap through cipher.Block, so it is reused.
var batches = sync.Pool{New: func() any { return new(batch) }}

// New returns the cipher for an AES key and a tweak, over strings of length numerals below radix.
func New(key, tweak []byte, radix, length int) (*Cipher, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, fmt.Errorf("ff1: %w", err)
	}
	if radix < 2 || radix > 256 {
		return nil, fmt.Errorf("ff1: the radix is %d; use 2 to 256", radix)
	}
	c := &Cipher{block: block, radix: uint64(radix), length: length}
	c.leftSize, c.rightSize = power(c.radix, length/2), power(c.radix, length-length/2)
	if c.rightSize == 0 {
		return nil, fmt.Errorf("ff1: half of %d numerals of radix %d does not fit 63 bits; use a shorter length", length, radix)
	}
	if high, domain := bits.Mul64(c.leftSize, c.rightSize); length < 2 || high == 0 && domain < minDomain {
		return nil, fmt.Errorf("ff1: %d numerals of radix %d give fewer than 1,000,000 values; use a greater length", length, radix)
	}
	c.precompute(tweak)
	return c, nil
}

// power returns radix^exponent, or 0 if that does not fit 63 bits.
func power(radix uint64, exponent int) uint64 {
	result := uint64(1)
	for range exponent {
		high, low := bits.Mul64(result, radix)
		if high != 0 || low>>63 != 0 {
			return 0
		}
		result = low
	}
	return result
}

// precompute fills lastBlocks. It runs the CBC-MAC over the byte strings that the standard calls P and Q, with zeros
// where Q would hold half of the text.
func (c *Cipher) precompute(tweak []byte) {
	halfBytes := (bits.Len64(c.rightSize-1) + 7) / 8
	c.wide = halfBytes > 4

	message := []byte{1, 2, 1, 0, byte(c.radix >> 8), byte(c.radix), rounds, byte(c.length / 2)}
	message = binary.BigEndian.AppendUint32(message, uint32(c.length))
	message = binary.BigEndian.AppendUint32(message, uint32(len(tweak)))
	message = append(message, tweak...)
	padding := -(len(tweak) + 1 + halfBytes) & (aes.BlockSize - 1)
	message = append(message, make([]byte, padding+1+halfBytes)...)

	mac := make([]byte, aes.BlockSize)
	for ; len(message) > aes.BlockSize; message = message[aes.BlockSize:] {
		subtle.XORBytes(mac, mac, message)
		c.block.Encrypt(mac, mac)
	}
	last := make([]byte, aes.BlockSize)
	for round := range rounds {
		message[aes.BlockSize-1-halfBytes] = byte(round)
		subtle.XORBytes(last, mac, message)
		c.lastBlocks[round] = [2]uint64{binary.BigEndian.Uint64(last), binary.BigEndian.Uint64(last[8:])}
	}
}

// encrypt runs the Feistel rounds on the first count texts of a batch.
func (c *Cipher) encrypt(b *batch, count int) {
	changed, kept := b.left[:count], b.right[:count]
	size, otherSize := c.leftSize, c.rightSize
	for _, last := range c.lastBlocks {
		for i, half := range kept {
			binary.BigEndian.PutUint64(b.blocks[i][:], last[0])
			binary.BigEndian.PutUint64(b.blocks[i][8:], last[1]^half)
		}
		for i := range kept {
			c.block.Encrypt(b.blocks[i][:], b.blocks[i][:])
		}
		for i, half := range changed {
			y := binary.BigEndian.Uint64(b.blocks[i][:])
			if c.wide {
				y = bits.Rem64(y>>32, y<<32|uint64(binary.BigEndian.Uint32(b.blocks[i][8:])), size)
			} else {
				y %= size
			}
			if half += y; half >= size {
				half -= size
			}
			changed[i] = half
		}
		changed, kept = kept, changed
		size, otherSize = otherSize, size
	}
}

// Encrypt replaces numerals, which must be of the cipher's length and radix, with their encryption.
func (c *Cipher) Encrypt(numerals []byte) {
	if len(numerals) != c.length || uint64(slices.Max(numerals)) >= c.radix {
		panic("ff1: the numerals are not of the cipher's length and radix")
	}
	b := batches.Get().(*batch)
	defer batches.Put(b)
	left, right := numerals[:c.length/2], numerals[c.length/2:]
	b.left[0], b.right[0] = c.number(left), c.number(right)
	c.encrypt(b, 1)
	c.putNumerals(left, b.left[0])
	c.putNumerals(right, b.right[0])
}

// AppendKeys appends a line for each of count indexes from first on: prefix, then the index's
// encryption spelled in characters. It panics on an index outside the domain, which would repeat a key.
func (c *Cipher) AppendKeys(dst []byte, first uint64, count int, prefix, characters string) []byte {
	if count <= 0 {
		return dst
	}
	if last := first + uint64(count-1); last < first || last/c.rightSize >= c.leftSize {
		panic("ff1: an index is outside the cipher's domain")
	}
	b := batches.Get().(*batch)
	defer batches.Put(b)
	dst = slices.Grow(dst, count*(len(prefix)+c.length+1))
	for ; count > 0; count -= batchSize {
		size := min(count, batchSize)
		for i := range size {
			b.left[i], b.right[i] = first/c.rightSize, first%c.rightSize
			first++
		}
		c.encrypt(b, size)
		for i := range size {
			dst = append(dst, prefix...)
			key := dst[len(dst) : len(dst)+c.length]
			c.putNumerals(key[:c.length/2], b.left[i])
			c.putNumerals(key[c.length/2:], b.right[i])
			for j, numeral := range key {
				key[j] = characters[numeral]
			}
			dst = append(dst[:len(dst)+c.length], '\n')
		}
	}
	return dst
}

func (c *Cipher) number(numerals []byte) uint64 {
	var number uint64
	for _, numeral := range numerals {
		number = number*c.radix + uint64(numeral)
	}
	return number
}

func (c *Cipher) putNumerals(numerals []byte, number uint64) {
	for i := len(numerals) - 1; i >= 0; i-- {
		numerals[i], number = byte(number%c.radix), number/c.radix
	}
}
