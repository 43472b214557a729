package durable

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
)

// The parts that make a line of a log file a JSON object.
const beforeKey, beforeValue, afterValue = `{"key":`, `,"value":`, "}\n"

// An Entry is a key with its value, which is JSON without a newline.
type Entry struct {
	Key   string
	Value json.RawMessage
}

func (e Entry) line() []byte {
	key, _ := json.Marshal(e.Key) // A string always has a JSON form.
	return slices.Concat([]byte(beforeKey), key, []byte(beforeValue), e.Value, []byte(afterValue))
}

// parseLine undoes Entry.line, and returns a value that is part of text. A checksum vouches for each line,
// so parseLine only takes it apart, which is many times faster than json.Unmarshal.
func parseLine(text []byte) (entry Entry, ok bool) {
	text, opened := bytes.CutPrefix(text, []byte(beforeKey))
	text, closed := bytes.CutSuffix(text, []byte(afterValue))
	quoted, value, parted := bytes.Cut(text, []byte(beforeValue)) // Within the key, each quotation mark is escaped.
	key, err := strconv.Unquote(string(quoted))
	return Entry{Key: key, Value: value}, opened && closed && parted && err == nil
}

// wholeLines is a bufio.SplitFunc that keeps each newline, and drops a last line that has none.
func wholeLines(data []byte, _ bool) (advance int, token []byte, err error) {
	end := bytes.IndexByte(data, '\n') + 1
	if end == 0 {
		return 0, nil, nil
	}
	return end, data[:end], nil
}
