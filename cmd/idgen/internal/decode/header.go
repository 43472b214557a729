package decode

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// mostHeadLines is how many lines of titles and header may come before a table's first ID.
const mostHeadLines = 20

var longNumber = regexp.MustCompile(`\d{10}`)

// readHead reads up to the first line that can only be a row, and looks for a header above it.
// It drops the header and any titles, and puts the other lines back.
func (s *search) readHead(first line) error {
	head := []line{first}
	for len(head) < mostHeadLines && s.mayBeHeader(head[len(head)-1].text) && s.lines.number-first.number < mostBarrenLines {
		next, ok := s.lines.next()
		if !ok {
			break
		}
		if footer.MatchString(next.text) || recordMark.MatchString(next.text) {
			s.lines.putBack(next)
			if len(head) == 1 {
				return nil // The line is a prompt, or the header of a table without rows.
			}
			break
		}
		if !isDecoration(next.text) {
			head = append(head, next)
		}
	}
	rows := s.findHeader(head)
	s.lines.putBack(rows...)
	if s.Column == "" {
		return nil
	}
	return s.useColumn(head[:len(head)-len(rows)], head[len(head)-1])
}

func (s *search) mayBeHeader(text string) bool {
	return strings.ContainsFunc(text, unicode.IsLetter) && !longNumber.MatchString(text) && !s.holdsID(cell{text: text}) && !mayStartJSON(text)
}

// findHeader starts a table if one of the lines is its header, and returns the lines after that.
func (s *search) findHeader(head []line) (rows []line) {
	rows, last := head, len(head)-1
	if mayStartJSON(head[last].text) && json.Valid([]byte(head[last].text)) {
		return rows
	}
	for i, candidate := range head[:last] {
		if t := newTable(candidate.text, head[last].text); t != nil && (s.table == nil || t.likeness() > s.table.likeness()) {
			s.table, rows = t, head[i+1:]
		}
	}
	if s.table != nil {
		return rows
	}
	// A single column needs no table, but its name is no fault.
	if named := slices.IndexFunc(head[:last], func(l line) bool { return slices.ContainsFunc(split(l.text), idName.MatchString) }); named >= 0 {
		if words := split(head[named].text); !slices.ContainsFunc(words, allDigits) {
			return head[named+1:]
		}
	}
	if last == 1 && !s.mayBeHeader(head[last].text) && !strings.ContainsFunc(head[0].text, unicode.IsDigit) {
		return head[last:]
	}
	return rows
}

// useColumn looks up the column that the user has named, given the lines up to any header, and a row.
func (s *search) useColumn(above []line, row line) error {
	if s.table == nil && mayStartJSON(row.text) {
		return nil
	}
	if s.table == nil && len(above) == 0 {
		s.table = headerlessTable(row.text)
	}
	names := []string{"1"}
	if s.table != nil {
		names = s.table.names
	} else if len(above) > 0 {
		names[0] = strings.Trim(above[len(above)-1].text, " \t\"|│")
	}
	column, err := findColumn(s.Column, names)
	if err != nil {
		return ColumnError{err.Error()}
	}
	if s.table != nil {
		s.table.column = column
	}
	return nil
}
