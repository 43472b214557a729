package decode

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"example.com/idgen/protocol/layout"
)

// mostBarrenLines is how many lines in a row may hold no ID before the input is given up.
const mostBarrenLines = 100_000

// absent is how databases and data frames write a cell that has no value.
var absent = []string{"NULL", "null", `\N`, "None", "NaN", "NA", "<NA>"}

// Finder finds the IDs in lists, logs, source code, tables and JSON.
type Finder struct {
	Layout func() layout.Layout // called only once a number needs it
	Column string               // the name or position of the column to read; empty to find it
	Found  func(line int, value Value)
	Failed func(line int, err error) // for a line that should have held an ID
}

// Read calls Found or Failed for each record of a text, in constant memory. It returns an error if it had to stop early.
func (f Finder) Read(text io.Reader) error {
	s := &search{Finder: f, judge: judge{f.Layout}, lines: &lineReader{in: bufio.NewReader(text)}, headerMayFollow: true}
	for next, ok := s.lines.next(); ok; next, ok = s.lines.next() {
		if err := s.read(next); err != nil {
			return fmt.Errorf("line %d: %w", next.number, err)
		}
		if next.number-s.lastFound >= mostBarrenLines {
			return fmt.Errorf("lines %d to %d hold no ID, so the rest is not read; pass only the lines that do, as with grep", s.lastFound+1, next.number)
		}
	}
	return s.lines.failure()
}

// search is the state of one Read.
type search struct {
	Finder
	judge
	lines           *lineReader
	table           *table // nil outside a table of several columns
	headerMayFollow bool
	lastFound       int // the number of the last line that held an ID
}

// read deals with the record that starts at a line.
func (s *search) read(first line) error {
	switch text := first.text; {
	case isDecoration(text):
	case footer.MatchString(text):
		s.table, s.headerMayFollow = nil, true
	case recordMark.MatchString(text):
		return s.readKeyed(first.number, readVertical(s.lines))
	case s.table != nil:
		return s.readRow(first)
	case mayStartJSON(text):
		s.headerMayFollow = false
		record, notJSON := readJSON(s.lines, first)
		for _, plain := range notJSON {
			s.readCell(plain.number, cell{text: plain.text})
		}
		return s.readKeyed(first.number, record)
	case s.headerMayFollow:
		s.headerMayFollow = false
		return s.readHead(first)
	default:
		s.readCell(first.number, cell{text: text})
	}
	return nil
}

// isDecoration reports whether a line is blank, a row of empty cells, or a rule.
func isDecoration(text string) bool {
	rest := strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",;|", r) })
	return rest == "" || rule.MatchString(text)
}

func (s *search) readRow(first line) (err error) {
	t := s.table
	if first.text == t.header {
		return nil // Files that were joined each have the header.
	}
	row := t.wholeRow(s.lines, first)
	record, fits := t.record(row)
	if !fits && s.Column != "" {
		s.Failed(first.number, fmt.Errorf("its cells do not match the table's %d columns; put a cell that holds the delimiter in quotes", len(t.names)))
		return nil
	}
	if fits && t.column == "" {
		if t.column, err = s.chooseColumn(record); err != nil {
			return err
		}
	}
	chosen := cell{text: row} // A line that does not fit the table is read like any other text.
	isChosen := func(c cell) bool { return c.name == t.column || t.column == "" && idName.MatchString(c.name) }
	if i := slices.IndexFunc(record, isChosen); i >= 0 {
		chosen = record[i]
	} else if s.Column != "" {
		return nil
	}
	s.readCell(first.number, chosen)
	return nil
}

// readKeyed reads a record that has names of its own, which may differ from those of the last one.
func (s *search) readKeyed(number int, record []cell) (err error) {
	names := namesOf(record, anyCell)
	var column string
	switch {
	case len(names) == 0:
		return nil
	case s.Column != "":
		column, err = findColumn(s.Column, names)
	case slices.Equal(names, []string{""}): // a plain array
	default:
		if column, err = s.chooseColumn(record); err == nil && column == "" {
			s.Failed(number, errors.New("it holds no ID"))
			return nil
		}
	}
	if errors.As(err, new(noColumnError)) {
		s.Failed(number, err)
		return nil
	}
	if err != nil {
		return err
	}
	for _, c := range record {
		if c.name == column {
			s.readCell(number, c)
		}
	}
	return nil
}

// readCell passes on all of a cell's IDs or none, since the numbers beside a word that is no ID are probably none either.
func (s *search) readCell(number int, c cell) {
	if c.name != "" && slices.Contains(absent, c.text) {
		return
	}
	var values []Value
	for _, word := range s.wordsToDecode(c) {
		value, err := Word(word, s.Layout)
		if err != nil {
			s.Failed(number, err)
			return
		}
		values = append(values, value)
	}
	for _, value := range values {
		s.lastFound = number
		s.Found(number, value)
	}
}
