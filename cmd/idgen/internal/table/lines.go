package table

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"example.com/idgen/cmd/idgen/internal/input"
)

// maxRecordSize bounds a line, and a row or document of several lines. The longest reply over HTTP fits.
const maxRecordSize = 4 << 20

var oldMacLine = regexp.MustCompile(`^[^\r\n]*\r+[^\r\n]`)

// Lines reads a text a line at a time. It never waits for more than one, so a typed line can be answered at once.
type Lines struct {
	Number int   // of the last line read, from 1
	Err    error // why the text ended early

	scanner *bufio.Scanner
	written string   // the last line, with its end
	unread  []string // such lines
	rest    string   // what Read has yet to give of the last line
	first   int      // the line on which the record that Read is giving starts
	record  []byte   // as it was written, so far
}

// NewLines reads a file whose lines end in LF or CRLF, or all in CR.
func NewLines(file io.Reader) *Lines {
	l, loneCR := &Lines{scanner: bufio.NewScanner(input.Text(file))}, false
	l.scanner.Buffer(make([]byte, 64<<10), maxRecordSize)
	l.scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		size, _, err := bufio.ScanLines(data, atEOF)
		if loneCR = loneCR || l.Number == 0 && oldMacLine.Match(data); loneCR && bytes.ContainsRune(data, '\r') {
			size = bytes.IndexByte(data, '\r') + 1
		}
		if size == 0 {
			return 0, nil, err
		}
		return size, data[:size], err
	})
	return l
}

// Next returns the next line without its end, or false if there is none.
func (l *Lines) Next() (line string, ok bool) {
	switch {
	case len(l.unread) > 0:
		line, l.unread = l.unread[0], l.unread[1:]
	case l.Err != nil || !l.scanner.Scan():
		if l.Err = cmp.Or(l.Err, l.scanner.Err()); errors.Is(l.Err, bufio.ErrTooLong) {
			l.Err = fmt.Errorf("line %d is over 4 MiB; give one record a line", l.Number+1)
		}
		return "", false
	default:
		if line = l.scanner.Text(); l.Number == 0 && strings.Contains(line, "\x00") {
			l.Err = errors.New("line 1 holds a zero byte, so this is not text; save it as CSV in UTF-8, and unpack an archive")
			return "", false
		}
	}
	l.Number, l.written = l.Number+1, line
	return withoutEnd(line), true
}

func withoutEnd(line string) string { return strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r") }

// startRecord has Read give the line that Next has just returned, and then the following ones.
func (l *Lines) startRecord(line string) {
	l.rest, l.first, l.record = line+"\n", l.Number, append(l.record[:0], l.written...)
}

// JSON reads the document that starts with the line that Next has just returned. A fault in a later line ends the text.
func (l *Lines) JSON(line string) (document any, err error) {
	l.startRecord(line)
	decoder := json.NewDecoder(l)
	decoder.UseNumber()
	err = decoder.Decode(&document)
	if buffered, _ := io.ReadAll(decoder.Buffered()); err == nil && strings.Trim(string(buffered)+l.rest, ", \t\r\n") != "" {
		err = errors.New("more follows the document")
	}
	if err == nil {
		return document, nil
	}
	if err = fmt.Errorf("the JSON is not valid (%w); give it as it was written", err); l.Number > l.first {
		l.Err, l.unread = cmp.Or(l.Err, fmt.Errorf("line %d: %w", l.Number, err)), nil
	}
	return nil, err
}

// Read gives at most one line, so that a parser takes no more lines than its record has.
func (l *Lines) Read(buffer []byte) (int, error) {
	if l.rest == "" {
		if len(l.record) > maxRecordSize {
			l.Err = fmt.Errorf("line %d starts a record of over 4 MiB; close its quote, or give JSON one record a line, as jq -c '.[]' does", l.first)
		}
		line, ok := l.Next()
		if !ok {
			return 0, cmp.Or(l.Err, io.EOF)
		}
		l.rest, l.record = line+"\n", append(l.record, l.written...)
	}
	count := copy(buffer, l.rest)
	l.rest = l.rest[count:]
	return count, nil
}
