package backfill

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"example.com/idgen/cmd/idgen/internal/table"
	"example.com/idgen/daemon/timetext"
)

// idColumn is the name of the column that is added to a table.
const idColumn = "new_id"

// errTime is in the error for a row whose time cannot be read. The rows after it can still be.
var errTime = errors.New("no ID can be given")

// Source is the rows of a backfill.
type Source struct {
	nextRow func() (table.Row, error)
	column  int    // of the times
	header  string // as it is to be written
	times   timetext.Column

	separator string // that goes before the ID

	text   bytes.Buffer // for asCSV
	writer *csv.Writer  // to text
}

// A record is a row as it was read.
type record struct {
	line int
	time time.Time
	text string // as it is to be written, without its ID
}

func newSource(nextRow func() (table.Row, error)) *Source {
	s := &Source{nextRow: nextRow, separator: ","}
	s.writer = csv.NewWriter(&s.text)
	return s
}

// FromLines reads one time a line, and passes over empty lines.
func FromLines(file io.Reader) *Source {
	lines, cells := table.NewLines(file), make([]string, 1)
	return newSource(func() (table.Row, error) {
		for line, ok := lines.Next(); ok; line, ok = lines.Next() {
			if cells[0] = strings.TrimSpace(line); cells[0] != "" {
				return table.Row{Line: lines.Number, Cells: cells}, nil
			}
		}
		return table.Row{}, cmp.Or(lines.Err, io.EOF)
	})
}

// FromColumn reads a table that has its times in a named column.
func FromColumn(file io.Reader, name string) (*Source, error) {
	rows, column, err := table.Open(file, name)
	if err != nil {
		return nil, err
	}
	if slices.Contains(rows.Header, idColumn) {
		return nil, fmt.Errorf("the table has a column %s already; rename it, or leave it out", idColumn)
	}
	s := newSource(rows.Next)
	s.column = column
	header := s.asCSV(rows.Header)
	if !rows.IsDrawn() {
		header, s.separator = rows.HeaderText, string(rows.Separator)
	}
	if rows.HeaderLine > 0 {
		s.header = header + s.separator + idColumn + "\n"
	}
	return s, nil
}

// asCSV is for cells that did not come as CSV. Those that did keep their text, since COPY tells "" from an empty cell.
func (s *Source) asCSV(cells []string) string {
	s.text.Reset()
	_ = s.writer.Write(cells) // A write to memory cannot fail.
	s.writer.Flush()
	return strings.TrimSuffix(s.text.String(), "\n")
}

// next returns the next row, or io.EOF.
func (s *Source) next() (record, error) {
	row, err := s.nextRow()
	if err != nil {
		return record{}, err
	}
	cell := row.Cells[s.column]
	moment, err := s.times.Parse(cell)
	switch {
	case strings.TrimSpace(cell) == "":
		return record{}, fmt.Errorf("line %d: %w, since the row has no time; give it one, as with coalesce(created_at, now())", row.Line, errTime)
	case err != nil && s.header == "" && row.Line == 1:
		return record{}, fmt.Errorf("line 1: %w, since %w. If this is a table, name the column of the times with --column", errTime, err)
	case err != nil:
		return record{}, fmt.Errorf("line %d: %w, since %w", row.Line, errTime, err)
	case row.Text == "":
		row.Text = s.asCSV(row.Cells)
	}
	return record{row.Line, moment, row.Text}, nil
}
