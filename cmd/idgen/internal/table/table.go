// Package table streams the rows of a CSV file, or of a table that a database shell has drawn, in constant memory.
package table

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
)

// Aligned is the separator of a table whose columns are lined up with two or more spaces.
const Aligned = ' '

var (
	separators = []rune{',', ';', '\t', '|', '│', Aligned}
	wideSpace  = regexp.MustCompile(` {2,}`)
	// decoration is an empty row, a code fence, or the rules and counts that a database shell prints around its rows.
	decoration = regexp.MustCompile(`^(?:(?:[\s\pZ,;|\x1a]|"")*|[ +|:]*[-=─-╿]{2}[ +|:=─-╿-]*|` + "```\\w*" +
		`|\(\d+ rows?( affected)?\)|\d+ rows? (in set|selected).*|Time: [\d.,]+ ms.*|\[\d+ rows x \d+ columns\])\s*$`)
)

// IsDecoration reports whether a line holds no data.
func IsDecoration(line string) bool {
	// Most rows start with a number, which the expression is slow to rule out.
	if rest := strings.TrimLeft(line, "0123456789"); rest != line && !strings.HasPrefix(rest, " row") {
		return false
	}
	return decoration.MatchString(line)
}

// Reader reads the rows under a header.
type Reader struct {
	Header     []string // the names of the columns, which are empty if there is no header
	HeaderText string   // as it was written
	HeaderLine int      // 0 if there is no header
	Separator  rune     // one of , ; | │ a tab and Aligned

	lines *Lines
	csv   *csv.Reader
}

// Row is a row with as many cells as the header. Only a drawn table's cells are trimmed.
type Row struct {
	Line  int // on which it starts
	Cells []string
	Text  string // those cells as they were written, unless the table is drawn
}

// ErrRow is in the error for a row that does not fit the table. The rows after it can still be read.
var ErrRow = errors.New("the row does not fit the table")

// Next returns the next row, or io.EOF. It passes over empty rows, and the repeated header of files that were joined.
func (t *Reader) Next() (Row, error) {
	line, ok := t.lines.Next()
	for ok && (t.lines.Number <= t.HeaderLine || line == t.HeaderText || IsDecoration(line)) {
		line, ok = t.lines.Next()
	}
	if !ok {
		return Row{}, cmp.Or(t.lines.Err, io.EOF)
	}
	row, width := Row{Line: t.lines.Number}, len(t.Header)
	var err error
	if row.Cells, err = t.cells(line); err != nil {
		return row, cmp.Or(t.lines.Err, fmt.Errorf("line %d: a cell's quotes are not closed; close them, and double each quote within", row.Line))
	}
	if len(row.Cells) < width || strings.Join(row.Cells[width:], "") != "" {
		err = fmt.Errorf("%w, as it has %d cells for %d columns; save it as CSV, with quotes around a cell that holds the separator", ErrRow, len(row.Cells), width)
		return row, fmt.Errorf("line %d: %w", row.Line, err)
	}
	if !t.IsDrawn() {
		row.Text = withoutEnd(string(t.lines.record))
		for range row.Cells[width:] {
			row.Text = row.Text[:strings.LastIndex(row.Text, string(t.Separator))]
		}
	}
	row.Cells = row.Cells[:width]
	return row, nil
}

// IsDrawn reports whether the table's cells are padded instead of quoted.
func (t *Reader) IsDrawn() bool { return isDrawn(t.HeaderText, t.Separator) }

// cells reads the row that starts with a line.
func (t *Reader) cells(line string) ([]string, error) {
	if t.IsDrawn() {
		return Split(line, t.Separator), nil
	}
	t.lines.startRecord(line)
	if t.csv == nil {
		t.csv = newCSV(t.lines, t.Separator)
		t.csv.TrimLeadingSpace = t.Separator != '\t' && strings.Contains(t.HeaderText, string(t.Separator)+" ")
	}
	cells, err := t.csv.Read()
	if errors.Is(err, csv.ErrBareQuote) && t.lines.Number == t.lines.first {
		return Split(line, t.Separator), nil // A quote within a cell, as in 5" disk, cannot hide the end of the row.
	}
	return cells, err
}

func newCSV(text io.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(text)
	reader.Comma, reader.FieldsPerRecord = separator, -1
	return reader
}

// isDrawn reports whether a line is of a table whose cells are padded instead of quoted.
func isDrawn(line string, separator rune) bool {
	return separator == Aligned || separator == '│' || separator == '|' && strings.Contains(line, " |")
}

// Split returns the cells of a row of one line.
func Split(line string, separator rune) []string {
	switch bar := string(separator); {
	case separator == Aligned && !strings.ContainsAny(line, "|│\t"):
		return wideSpace.Split(strings.TrimSpace(line), -1)
	case separator == Aligned:
		return []string{line}
	case isDrawn(line, separator) && strings.HasPrefix(line, bar):
		return trim(strings.Split(strings.TrimSuffix(strings.TrimSpace(line[len(bar):]), bar), bar))
	case isDrawn(line, separator):
		return trim(strings.Split(line, bar))
	}
	reader := newCSV(strings.NewReader(line), separator)
	reader.LazyQuotes = true
	cells, _ := reader.Read() // With lazy quotes, any line that is not empty can be read.
	return cells
}

// trim takes the spaces off each cell, in place.
func trim(cells []string) []string {
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	return cells
}
