package table

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// mostHeadLines is how far into a file its header may be.
const mostHeadLines = 50

// notName is in a cell that is more likely a value, or a part of a log, than the name of a column.
var notName = regexp.MustCompile(`^\d|\d\d|=`)

// ColumnError says that the user must name a column, or another one, and lists the choices.
type ColumnError struct {
	Reason  string
	Choices []string
}

func (e ColumnError) Error() string {
	if strings.Join(e.Choices, "") == "" {
		return e.Reason + "; no header was found, so add one, or give a position from 1"
	}
	return fmt.Sprintf("%s; the choices are %.60q", e.Reason, e.Choices[:min(len(e.Choices), 40)])
}

// Open reads a file up to its header, which is the line that names the column, and returns that column's index.
func Open(file io.Reader, column string) (*Reader, int, error) {
	t := Find(NewLines(file), func(name string) bool { return strings.EqualFold(name, column) }, func(string) bool { return false })
	index, err := Column(t.Header, column)
	if t.lines.Err != nil {
		err = t.lines.Err
	}
	return t, index, err
}

// Find looks for a header above the first line that isRow, and leaves all the lines unread. The header is the line with
// the most names, among those with a name that isWanted or, failing that, those with only names and its separator in the next row.
func Find(lines *Lines, isWanted, isRow func(string) bool) *Reader {
	var head, written []string
	for line, ok := lines.Next(); ok; line, ok = lines.Next() {
		if head, written = append(head, line), append(written, lines.written); len(head) == mostHeadLines || !IsDecoration(line) && isRow(line) {
			break
		}
	}
	lines.unread, lines.Number = written, 0
	t, best := &Reader{lines: lines, Separator: ','}, 0
	for i, line := range head {
		below := slices.DeleteFunc(slices.Clone(head[i+1:]), IsDecoration)
		for _, separator := range separators {
			names := trim(Split(line, separator))
			score := len(slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "" || notName.MatchString(name) }))
			if slices.ContainsFunc(names, isWanted) {
				score += maxRecordSize
			} else if len(below) == 0 || len(Split(below[0], separator)) < min(len(names), 2) || slices.ContainsFunc(names, notName.MatchString) {
				score = 0
			}
			if score > best && !IsDecoration(line) && !isRow(line) {
				t.Header, t.Separator, t.HeaderLine, t.HeaderText, best = names, separator, i+1, line, score
			} else if best == 0 && len(names) > len(t.Header) {
				t.Header, t.Separator = make([]string, len(names)), separator
			}
		}
	}
	return t
}

// Column returns the index of the column that the user means: by its name, in any case if none is exact, by the last
// parts of a name such as order.id, or by its position from 1.
func Column(names []string, wanted string) (int, error) {
	isEnd := func(name, end string) bool { return strings.HasSuffix(strings.ToLower(name), "."+strings.ToLower(end)) }
	for _, matches := range []func(string, string) bool{func(a, b string) bool { return a == b }, strings.EqualFold, isEnd} {
		isWanted := func(name string) bool { return matches(name, wanted) }
		if i := slices.IndexFunc(names, isWanted); i >= 0 && slices.ContainsFunc(names[i+1:], isWanted) {
			return 0, ColumnError{fmt.Sprintf("several columns are named %.80q, so give a full name, or a position from 1", wanted), names}
		} else if i >= 0 {
			return i, nil
		}
	}
	if position, err := strconv.Atoi(wanted); err == nil && position >= 1 && position <= len(names) {
		return position - 1, nil
	}
	return 0, ColumnError{fmt.Sprintf("there is no column %.80q", wanted), names}
}
