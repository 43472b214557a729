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

	"example.com/idgen/daemon/internal/record"
)

// longestLine has room for the largest record with its key, several times over.
const longestLine = 8 << 20

// Entries are keys with their values, which are JSON.
type Entries = iter.Seq2[string, json.RawMessage]

// A Log describes the part of a log file that counts. The file has one JSON line for each entry, and a later line
// replaces an earlier one with the same key. Whatever lies beyond Length is the remains of a write that never counted.
type Log struct {
	Second    bool   `json:"second,omitempty"` // which of the two log files it is; they take turns
	Length    int64  `json:"length"`
	CRC32     uint32 `json:"crc32"`
	Compacted int64  `json:"compacted"` // its length when it was last written anew
}

type line struct {
	Key   string          `json:"key"`
	Value json.RawMessage `json:"value"`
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

// read passes each line to visit. The checksum is known only at the end, so after an error the caller must drop what it was given.
func (l Log) read(head string, visit func(string, json.RawMessage) error) error {
	path := l.name(head)
	damaged := func(fault string) error {
		return fmt.Errorf("%s %w: it is damaged, or does not belong to %s (%s); %s", path, record.ErrUnreadable, filepath.Base(head), fault, Remedy)
	}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return damaged("it is missing")
	} else if err != nil {
		return err
	}
	defer file.Close()
	var found Log
	lines := bufio.NewScanner(io.LimitReader(file, l.Length))
	lines.Buffer(nil, longestLine)
	lines.Split(wholeLines)
	for lines.Scan() {
		text := lines.Bytes()
		var entry line
		if json.Unmarshal(text, &entry) != nil || visit(entry.Key, entry.Value) != nil {
			return damaged(fmt.Sprintf("the line at byte %d is no record", found.Length))
		}
		found.count(text)
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return damaged(fmt.Sprintf("the line at byte %d has more than %d bytes", found.Length, longestLine))
	case err != nil:
		return err
	case found.Length < l.Length:
		return damaged("it ends too soon")
	}
	//safeguard:log-checksum
	if found.CRC32 != l.CRC32 {
		return damaged("its checksum is wrong")
	}
	return nil
}

// wholeLines is a bufio.SplitFunc that keeps each newline, and drops a last line that has none.
func wholeLines(data []byte, _ bool) (advance int, token []byte, err error) {
	end := bytes.IndexByte(data, '\n') + 1
	if end == 0 {
		return 0, nil, nil
	}
	return end, data[:end], nil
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
func (l Log) extended(folder *os.Root, head string, entries Entries) (Log, error) {
	file, err := folder.OpenFile(l.name(head), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return Log{}, err
	}
	out := bufio.NewWriterSize(io.NewOffsetWriter(file, l.Length), 32<<10)
	for key, value := range entries {
		text, err := json.Marshal(line{key, value})
		if err != nil {
			return Log{}, syncAndClose(file, err)
		}
		text = append(text, '\n')
		l.count(text)
		_, _ = out.Write(text) // Flush reports the first error.
	}
	return l, syncAndClose(file, errors.Join(out.Flush(), file.Truncate(l.Length)))
}
