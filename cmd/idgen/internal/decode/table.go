package decode

import (
	"encoding/csv"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// aligned stands for the delimiter of a table whose columns are lined up with spaces.
const aligned = ' '

// delimiters are in the order of preference: a cell is likelier to hold a comma than a tab.
var delimiters = []rune{'\t', '│', '|', ';', ',', aligned}

var (
	// rule is a line that a database shell or Markdown draws around a table's rows.
	rule = regexp.MustCompile(`^[\s+|:]*[-=\x{2500}-\x{257F}]{2}[\s+|:=\x{2500}-\x{257F}-]*$`)
	// footer is what a database shell prints after a table.
	footer = regexp.MustCompile(`^\s*(\(\d+ rows?( affected)?\)|\d+ rows? (in set|selected).*|Time: [\d.,]+ ms.*|\[\d+ rows x \d+ columns\])\s*$`)
	// recordMark starts a row that is printed with a line for each column, as after psql's \x and MySQL's \G.
	recordMark = regexp.MustCompile(`^(-\[ RECORD \d+ \][-+]*|\*+ \d+\. row \*+)\s*$`)
	namedValue = regexp.MustCompile(`^\s*(.*?)\s*[|:](.*)$`)
	wideSpace  = regexp.MustCompile(` {2,}`)
)

// table is how the rows under one header are read.
type table struct {
	delimiter rune
	names     []string // each differs from the others
	header    string   // as it was written
	column    string   // the name of the one that holds the IDs, once that is known
}

// cellsOf splits a row, and trims its cells.
func cellsOf(row string, delimiter rune) []string {
	var cells []string
	switch {
	case delimiter == aligned:
		cells = wideSpace.Split(strings.TrimSpace(row), -1)
	case isBar(delimiter) || !strings.Contains(row, `"`):
		cells = strings.Split(row, string(delimiter))
	default:
		reader := csv.NewReader(strings.NewReader(row))
		reader.Comma, reader.LazyQuotes, reader.TrimLeadingSpace = delimiter, true, delimiter != '\t'
		cells, _ = reader.Read() // With lazy quotes, any line that is not empty can be read.
	}
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	if last := len(cells) - 1; isBar(delimiter) && last >= 2 && cells[0] == "" && cells[last] == "" && strings.HasPrefix(row, string(delimiter)) {
		return cells[1:last] // The table has a frame.
	}
	return cells
}

func isBar(delimiter rune) bool { return delimiter == '|' || delimiter == '│' }

// newTable returns the table of several columns that header would make with row under it, or nil if they do not match.
func newTable(header, row string) *table {
	for _, delimiter := range delimiters {
		names, cells := cellsOf(header, delimiter), cellsOf(row, delimiter)
		matches := len(cells) == len(names)
		if delimiter != aligned {
			// The row may lack its last cells, or be cut by a line break within quotes.
			matches = len(cells) > 1 && len(cells) <= len(names) || slices.ContainsFunc(names, idName.MatchString)
		}
		if len(names) > 1 && matches {
			return &table{delimiter: delimiter, names: distinct(names), header: header}
		}
	}
	return nil
}

// headerlessTable returns a table whose columns are named by their positions.
func headerlessTable(row string) *table {
	for _, delimiter := range delimiters {
		if cells := cellsOf(row, delimiter); len(cells) > 1 {
			return &table{delimiter: delimiter, names: distinct(make([]string, len(cells)))}
		}
	}
	return nil
}

// distinct replaces each name that is empty or repeated by its position.
func distinct(names []string) []string {
	seen := map[string]bool{"": true}
	for i, name := range names {
		if seen[name] {
			names[i] = strconv.Itoa(i + 1)
		}
		seen[name] = true
	}
	return names
}

// likeness says how much a table's first line looks like a header, as against a title or a row.
func (t *table) likeness() (score int) {
	for _, name := range t.names {
		if idName.MatchString(name) {
			score++
		}
		if name[0] > '9' {
			score++
		}
	}
	return score
}

// record returns a row's cells under their names. It fails if the row has too many to say which is which.
func (t *table) record(row string) (record []cell, fits bool) {
	cells := cellsOf(row, t.delimiter)
	extra := cells[min(len(cells), len(t.names)):]
	if slices.ContainsFunc(extra, func(text string) bool { return text != "" }) || t.delimiter == aligned && len(cells) != len(t.names) {
		return nil, false
	}
	for i, text := range cells[:len(cells)-len(extra)] {
		record = append(record, cell{t.names[i], text})
	}
	return record, true
}

// wholeRow adds to a row the lines that belong to it because a cell in quotes has line breaks.
func (t *table) wholeRow(lines *lineReader, first line) string {
	open := strings.Count(first.text, `"`)%2 == 1
	delimiter := string(t.delimiter)
	if !open || isBar(t.delimiter) || t.delimiter == aligned || !strings.Contains(delimiter+first.text, delimiter+`"`) {
		return first.text
	}
	row := []byte(first.text)
	for open {
		next, ok := lines.next()
		if !ok && lines.failure() != nil {
			return ""
		}
		if !ok || len(row) > maxRecordSize {
			lines.stop(fmt.Errorf("a quote on line %d is not closed within 4 MiB; close it or remove it", first.number))
			return ""
		}
		row = append(append(row, ' '), next.text...)
		open = strings.Count(next.text, `"`)%2 == 0
	}
	return string(row)
}

// readVertical reads the lines after a recordMark.
func readVertical(lines *lineReader) (record []cell) {
	for size := 0; size <= maxRecordSize; {
		next, ok := lines.next()
		if !ok {
			break
		}
		match := namedValue.FindStringSubmatch(next.text)
		if match == nil || footer.MatchString(next.text) {
			lines.putBack(next)
			break
		}
		record, size = append(record, cell{match[1], strings.TrimSpace(match[2])}), size+len(next.text)
	}
	return record
}
