package durable

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
)

const (
	// longestLine has room for the largest record with its key, several times over.
	longestLine = 8 << 20
	writeBuffer = 32 << 10
)

// Entries are keys with their values, which are JSON without a newline.
type Entries = iter.Seq2[string, json.RawMessage]

// A Log describes the part of a log file that counts. The file begins with an Archive. From Start on it has one line for
// each block of that, and then one for each other entry, of which a later one replaces an earlier one with the same key.
// Whatever lies beyond Length is the remains of a write that never counted.
type Log struct {
	Second    bool   `json:"second,omitempty"` // which of the two log files it is; they take turns
	Start     int64  `json:"start,omitempty"`
	Blocks    int    `json:"blocks,omitempty"`
	Length    int64  `json:"length"`
	CRC32     uint32 `json:"crc32"`     // from Start to Length
	Compacted int64  `json:"compacted"` // its length when it was last written anew
}

// LogNames returns the two log files that may belong to the head file at path.
func LogNames(path string) [2]string {
	stem := strings.TrimSuffix(path, filepath.Ext(path))
	return [2]string{stem + ".1.log", stem + ".2.log"}
}

func (l Log) name(head string) string {
	if l.Second {
		return LogNames(head)[1]
	}
	return LogNames(head)[0]
}

// read passes each entry outside the archive to visit.
// The checksum is known only at the end, so after an error the caller must drop what it was given.
func (l Log) read(head string, visit func(string, json.RawMessage) error) (_ *Archive, err error) {
	path := l.name(head)
	damaged := func(fault string) (*Archive, error) {
		return nil, Damaged(path, fmt.Sprintf("%s; it may belong to another %s", fault, filepath.Base(head)))
	}
	archive := &Archive{}
	archive.file, err = os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, Damaged(path, "it is missing")
	} else if err != nil {
		return nil, err
	}
	take := func(entry Entry) error {
		if len(archive.blocks) == l.Blocks {
			return visit(entry.Key, bytes.Clone(entry.Value))
		}
		archive.blocks = append(archive.blocks, block{first: entry.Key})
		return json.Unmarshal(entry.Value, &archive.blocks[len(archive.blocks)-1])
	}
	found := Log{Length: l.Start}
	lines := bufio.NewScanner(io.NewSectionReader(archive.file, l.Start, l.Length-l.Start))
	lines.Buffer(nil, longestLine)
	lines.Split(wholeLines)
	for lines.Scan() {
		if entry, ok := parseLine(lines.Bytes()); !ok || take(entry) != nil {
			return damaged(fmt.Sprintf("the line at byte %d is no record", found.Length))
		}
		found.count(lines.Bytes())
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return damaged(fmt.Sprintf("the line at byte %d has more than %d bytes", found.Length, longestLine))
	case err != nil:
		return nil, err
	case found.Length < l.Length:
		return damaged("it ends too soon")
	}
	//safeguard:log-checksum
	if found.CRC32 != l.CRC32 {
		return damaged("its checksum is wrong")
	}
	return archive, nil
}

func (l *Log) count(text []byte) {
	l.Length += int64(len(text))
	l.CRC32 = crc32.Update(l.CRC32, crc32.IEEETable, text)
}

// isWhole reports whether the file is still there, and has not been cut short.
func (l Log) isWhole(folder *os.Root, head string) bool {
	info, err := folder.Stat(l.name(head))
	return err == nil && info.Size() >= l.Length
}

// extended writes entries after the part that counts, and returns the longer log once they are on disk.
func (l Log) extended(folder *os.Root, head string, parts ...Entries) (Log, error) {
	file, err := folder.OpenFile(l.name(head), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return Log{}, err
	}
	out := bufio.NewWriterSize(io.NewOffsetWriter(file, l.Length), writeBuffer)
	for _, entries := range parts {
		for key, value := range entries {
			text := Entry{key, value}.line()
			l.count(text)
			_, _ = out.Write(text) // Flush reports the first error.
		}
	}
	return l, syncAndClose(file, errors.Join(out.Flush(), file.Truncate(l.Length)))
}
