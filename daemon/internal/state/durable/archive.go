package durable

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"sort"
)

// An Archive is the entries of a table that stay on disk until they are asked for. It is the first part of a log file:
// lines in order of key, in blocks that each have a checksum. The list of the blocks is in the part of the log that is
// checked at the start, so a damaged or outdated block is an error when it is read, and never a missing or older entry.
//
// An Archive never changes, and is safe for concurrent use. Its zero value is empty.
type Archive struct {
	file   *os.File // closes when the last reader has dropped the Archive
	blocks []block
}

type block struct {
	first  string // key
	Offset int64  `json:"offset"`
	Length int    `json:"length"`
	CRC32  uint32 `json:"crc32"`
}

// Get returns the value of a key, or nil if there is none.
func (a *Archive) Get(key string) (value json.RawMessage, err error) {
	if len(a.blocks) == 0 {
		return nil, nil
	}
	_, err = a.walkBlock(a.blocks[a.blockOf(key)], func(entry Entry) bool {
		if entry.Key == key {
			value = bytes.Clone(entry.Value)
		}
		return entry.Key < key
	})
	return value, err
}

// Walk passes the entries from a key on to visit, in order, until that returns false.
// It mixes in newer entries, which must be in order and not before from, and which replace those with the same key.
func (a *Archive) Walk(from string, newer []Entry, visit func(Entry) bool) error {
	mix := func(entry Entry) bool {
		replaced := false
		for ; len(newer) > 0 && newer[0].Key <= entry.Key; newer = newer[1:] {
			if !visit(newer[0]) {
				return false
			}
			replaced = newer[0].Key == entry.Key
		}
		return replaced || entry.Key < from || visit(entry)
	}
	for _, b := range a.blocks[a.blockOf(from):] {
		if more, err := a.walkBlock(b, mix); !more {
			return err
		}
	}
	for len(newer) > 0 && visit(newer[0]) {
		newer = newer[1:]
	}
	return nil
}

// blockOf returns the number of the only block that can hold key.
func (a *Archive) blockOf(key string) int {
	return max(sort.Search(len(a.blocks), func(i int) bool { return a.blocks[i].first > key })-1, 0)
}

func (a *Archive) walkBlock(b block, visit func(Entry) bool) (more bool, err error) {
	data := make([]byte, b.Length)
	if _, err := a.file.ReadAt(data, b.Offset); err != nil {
		return false, Damaged(a.file.Name(), fmt.Sprintf("reading at byte %d: %v", b.Offset, err))
	}
	//safeguard:archive-checksum
	if crc32.ChecksumIEEE(data) != b.CRC32 {
		return false, Damaged(a.file.Name(), fmt.Sprintf("the checksum of the block at byte %d is wrong", b.Offset))
	}
	for text := range bytes.Lines(data) {
		entry, ok := parseLine(text)
		if !ok {
			return false, Damaged(a.file.Name(), fmt.Sprintf("a line of the block at byte %d is no record", b.Offset))
		}
		if !visit(entry) {
			return false, nil
		}
	}
	return true, nil
}

// copyWith writes the archive and some newer entries to the start of a new file, and returns the blocks of that.
func (a *Archive) copyWith(newer []Entry, file io.Writer, blockSize int) (blocks []block, length int64, err error) {
	out := bufio.NewWriterSize(file, writeBuffer)
	err = a.Walk("", newer, func(entry Entry) bool {
		if len(blocks) == 0 || blocks[len(blocks)-1].Length >= blockSize {
			blocks = append(blocks, block{first: entry.Key, Offset: length})
		}
		text := entry.line()
		last := &blocks[len(blocks)-1]
		last.Length, last.CRC32 = last.Length+len(text), crc32.Update(last.CRC32, crc32.IEEETable, text)
		length += int64(len(text))
		_, _ = out.Write(text) // Flush reports the first error.
		return true
	})
	return blocks, length, errors.Join(err, out.Flush())
}

// describe yields the first key and the description of each block.
func (a *Archive) describe(yield func(string, json.RawMessage) bool) {
	for _, b := range a.blocks {
		description, _ := json.Marshal(b) // It has only numbers.
		if !yield(b.first, description) {
			return
		}
	}
}
