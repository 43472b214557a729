package decode

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
)

// maxRecordSize bounds a line, and a row or document of several lines. The longest reply over HTTP fits.
const maxRecordSize = 4 << 20

// colour is an escape sequence with which a logger or jq colours its output.
var colour = regexp.MustCompile("\x1b\\[[0-9;]*[mK]")

type line struct {
	number int
	text   string
}

// lineReader reads lines that end in LF, CRLF or a lone CR. It never reads ahead, so a typed line is answered at once.
type lineReader struct {
	in      *bufio.Reader
	number  int
	afterCR bool
	unread  []line
	err     error // why there are no more lines
}

func (r *lineReader) next() (line, bool) {
	if len(r.unread) > 0 {
		first := r.unread[0]
		r.unread = r.unread[1:]
		return first, true
	}
	var text []byte
	for r.err == nil {
		char, err := r.in.ReadByte()
		endsCRLF := r.afterCR && char == '\n'
		r.afterCR = char == '\r'
		switch {
		case err != nil:
			r.err = err
		case endsCRLF:
		case char == '\n' || char == '\r':
			return r.finish(text), true
		case char == 0:
			r.err = fmt.Errorf("line %d holds a zero byte, so the input is not text; save a spreadsheet as CSV, and unpack an archive", r.number+1)
		case len(text) == maxRecordSize:
			r.err = fmt.Errorf("line %d is over 4 MiB; give one ID or record a line", r.number+1)
		default:
			text = append(text, char)
		}
	}
	if len(text) > 0 && errors.Is(r.err, io.EOF) {
		return r.finish(text), true
	}
	return line{}, false
}

func (r *lineReader) finish(raw []byte) line {
	r.number++
	text := string(raw)
	if strings.Contains(text, "\x1b") {
		text = colour.ReplaceAllString(text, "")
	}
	return line{r.number, text}
}

// putBack makes lines the next to be read.
func (r *lineReader) putBack(lines ...line) { r.unread = append(lines, r.unread...) }

// stop ends the input with an error.
func (r *lineReader) stop(err error) { r.unread, r.err = nil, err }

// failure returns why the input ended early, or nil if it did not.
func (r *lineReader) failure() error {
	if errors.Is(r.err, io.EOF) {
		return nil
	}
	return r.err
}
