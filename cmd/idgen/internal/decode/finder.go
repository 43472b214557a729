package decode

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/idgen/cmd/idgen/internal/table"
	"example.com/idgen/protocol/layout"
)

// ErrSummary is given to Failed for a row of totals, which is no fault of the input.
var ErrSummary = errors.New("this row is a summary, and is left out")

var (
	idName    = regexp.MustCompile(`^(\pL*[ _.-]){0,3}(?i:(uu|gu|ul|object)?ids?)$|^\pL*\p{Ll}I[dD]s?$`)
	jsonStart = regexp.MustCompile(`^\s*(\[\s*)?(\{\s*"|[{[]\s*$)`)
	// recordMark starts a row that is printed with a line for each column, as after psql's \x and MySQL's \G.
	recordMark = regexp.MustCompile(`^-\[ RECORD \d+ \]|^\*+ \d+\. row \*`)
	namedValue = regexp.MustCompile(`^\s*(\S.*?)\s*[|:](.*)$`)
	// absent is how databases and data frames write a cell that has no value.
	absent  = regexp.MustCompile(`^(NULL|null|<nil>|\\N|None|NaN|NA|<NA>)?$`)
	summary = regexp.MustCompile(`(?i)^(grand |sub)?(totals?|sum):?$`)
)

// Finder finds the IDs in one column of a table or of JSON, or in any other text.
type Finder struct {
	Layout func() layout.Layout // called only once a number needs it
	Column string               // the name or position of the column; empty for the one that is named as an ID
	Found  func(line int, value Value)
	Failed func(line int, err error) // for a line that should have held an ID
	chosen string                    // the name of the column that has been read so far
}

// Read calls Found or Failed for each record of a file, in constant memory. It returns an error if it had to stop early.
func (f Finder) Read(file io.Reader) error {
	lines, isKeyed := table.NewLines(file), false
	isWanted := func(name string) bool {
		return idName.MatchString(name) || name != "" && strings.EqualFold(name, f.Column)
	}
	t := table.Find(lines, isWanted, func(line string) bool {
		startsKeyed := jsonStart.MatchString(line) || recordMark.MatchString(line)
		isKeyed = isKeyed || startsKeyed
		return startsKeyed || len(evidentIDs(line)) > 0 || line != "" && strings.Trim(line, "0123456789,;| \t") == ""
	})
	if hasColumns := t.HeaderLine > 0 && len(t.Header) > 1; hasColumns && slices.ContainsFunc(t.Header, isWanted) || !isKeyed && (hasColumns || f.Column != "") {
		return f.readTable(t)
	}
	spacedHeader := t.HeaderLine > 0 && strings.Contains(t.Header[0], " ") && slices.ContainsFunc(strings.Fields(t.Header[0]), isWanted)
	marked, record := 0, map[string][]string{} // the row under the last recordMark
	for line, ok := lines.Next(); ok; line, ok = lines.Next() {
		switch number := lines.Number; {
		case number <= t.HeaderLine || table.IsDecoration(line):
		case recordMark.MatchString(line):
			f.readKeyed(marked, record)
			marked, record = number, map[string][]string{}
		case marked > 0 && namedValue.MatchString(line):
			flatten(record, namedValue.ReplaceAllString(line, "$1"), namedValue.ReplaceAllString(line, "$2"))
		case jsonStart.MatchString(line):
			if document, err := lines.JSON(line); err == nil {
				f.readKeyed(number, flatten(map[string][]string{}, "", document))
			} else if lines.Err == nil {
				f.Failed(number, err)
			}
		case spacedHeader && len(evidentIDs(line)) > 1:
			f.Failed(number, errors.New("it has several IDs under a header whose columns cannot be told apart; save the table as CSV"))
		default:
			f.readText(number, line, false)
		}
	}
	f.readKeyed(marked, record)
	return lines.Err
}

func (f *Finder) readTable(t *table.Reader) error {
	for row, err := t.Next(); !errors.Is(err, io.EOF); row, err = t.Next() {
		if errors.Is(err, table.ErrRow) {
			f.Failed(row.Line, errors.Unwrap(err))
		} else if err != nil {
			return err
		} else if i, err := f.choose(t.Header, row.Cells); err != nil {
			return err
		} else {
			f.readText(row.Line, row.Cells[i], true)
		}
	}
	return nil
}

// readKeyed reads a record that has names of its own, which may differ from those of the last one.
func (f *Finder) readKeyed(line int, record map[string][]string) {
	names := slices.Sorted(maps.Keys(record))
	cells := make([]string, len(names))
	for i, name := range names {
		cells[i] = record[name][0]
	}
	if _, err := strconv.Atoi(f.Column); err == nil && len(names) > 0 && record[f.Column] == nil {
		f.Failed(line, table.ColumnError{Reason: "a key has no position, so give --column its name", Choices: names})
	} else if i, err := f.choose(names, cells); err == nil {
		for _, cell := range record[names[i]] {
			f.readText(line, cell, true)
		}
	} else if len(names) > 0 {
		f.Failed(line, err)
	}
}

// flatten adds a JSON value to a record, under names such as user.id. The elements of an array share its name.
func flatten(record map[string][]string, name string, value any) map[string][]string {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			if strings.HasPrefix(key, "$") { // MongoDB wraps values as in {"$oid": ...}.
				key = ""
			}
			flatten(record, strings.Trim(fmt.Sprintf("%.200s.%s", name, key), "."), member)
		}
	case []any:
		for _, element := range value {
			flatten(record, name, element)
		}
	default:
		name = cmp.Or(name, "id") // A plain array is a list of IDs.
		record[name] = append(record[name], fmt.Sprint(value))
	}
	return record
}

// choose returns the column that the user has named, else the one named id, else the only one with a name such as order_id.
// Values never choose a column. They only keep that last one from being taken while another holds IDs too.
func (f *Finder) choose(names, cells []string) (int, error) {
	if f.Column != "" {
		return table.Column(names, f.Column)
	}
	isOwnKey := func(name string) bool { return slices.Contains([]string{"id", "_id", "ids"}, strings.ToLower(name)) }
	hasOwnKey := slices.ContainsFunc(names, isOwnKey)
	var found []int
	for i, name := range names {
		if isOwnKey(name) || !hasOwnKey && (idName.MatchString(name) || len(evidentIDs(cells[i])) > 0) {
			found = append(found, i)
		}
	}
	if len(found) != 1 || !idName.MatchString(names[found[0]]) || cmp.Or(f.chosen, names[found[0]]) != names[found[0]] {
		return 0, table.ColumnError{Reason: "the names do not say which column holds the IDs, so name it with --column", Choices: names}
	}
	f.chosen = names[found[0]]
	return found[0], nil
}

// readText passes on the evident IDs of a line or cell. If it has none, all its words must be IDs, or none is passed on.
func (f *Finder) readText(line int, text string, isCell bool) {
	words := evidentIDs(text)
	if text = strings.TrimSpace(text); summary.MatchString(text) {
		f.Failed(line, ErrSummary)
		return
	} else if len(words) == 0 && (!isCell || !absent.MatchString(text)) {
		if words = slices.DeleteFunc(wordsOf(text), idName.MatchString); isCell && len(words) != 1 {
			words = []string{text}
		}
	}
	values := make([]Value, len(words))
	for i, word := range words {
		var err error
		if values[i], err = Word(word, f.Layout); err != nil {
			f.Failed(line, err)
			return
		}
	}
	for _, value := range values {
		f.Found(line, value)
	}
}
