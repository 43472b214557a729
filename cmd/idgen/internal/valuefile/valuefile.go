// Package valuefile reads the highest values of sequences and scopes, as SQL clients export them.
package valuefile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"example.com/idgen/cmd/idgen/internal/input"
	"example.com/idgen/cmd/idgen/internal/table"
	"example.com/idgen/protocol"
)

const (
	mostBytes = 16 << 20
	form      = "write NAME,VALUE or NAME,SCOPE,VALUE on each line, under those headings or none"
)

// A line is taken for headings only by these words, since a row whose value is n/a would otherwise be lost.
var (
	nameHeading  = regexp.MustCompile(`(?i)^(\?column\?|(\pL+[ _])?name|seq(uence)?|table|counter)$`)
	valueHeading = regexp.MustCompile(`(?i)^(value|max|highest|coalesce|last[ _](value|id|number))`)
)

// splitNumber is a number whose thousands separator has made a scope and a value of it.
var splitNumber = regexp.MustCompile(`^\d{1,3},0\d\d$`)

// Read reads the file at path, or stdin if that is "-". Headings, and any title above them, are passed over.
func Read(path string, stdin io.Reader) (protocol.HighestValues, error) {
	source, name := stdin, "standard input"
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return protocol.HighestValues{}, err
		}
		defer file.Close()
		source, name = file, path
	}
	values, err := parse(table.NewLines(source))
	if err != nil {
		err = fmt.Errorf("%s: %w", name, err)
	}
	return protocol.HighestValues{Values: values}, err
}

func parse(lines *table.Lines) (values []protocol.HighestValue, err error) {
	var headings []string
	var title error // the fault of a line that is no row, unless headings follow it
	scoped, withoutScope, size := map[string]bool{}, map[string]int{}, 0
	for line, ok := lines.Next(); ok; line, ok = lines.Next() {
		if size += len(line) + 1; size > mostBytes {
			return nil, fmt.Errorf("it has more than %d MiB; divide it", mostBytes>>20)
		}
		if strings.HasPrefix(line, "#") || strings.HasPrefix(line, "sep=") || table.IsDecoration(line) {
			continue
		}
		cells := cellsOf(line)
		value, err := parseRow(cells, headings)
		switch {
		case err != nil && len(values) == 0 && headings == nil && areHeadings(cells):
			headings, title = withoutEmptyEnd(cells, 0), nil
			// Scopes may be numbers, so only the headings can show that the columns are in another order.
			if i := slices.IndexFunc(headings[:len(headings)-1], valueHeading.MatchString); i >= 0 {
				return nil, fmt.Errorf("line %d: the column %.40q must be the last; %s", lines.Number, cells[i], form)
			}
		case err != nil && len(values) == 0 && headings == nil:
			title = cmp.Or(title, fmt.Errorf("line %d: %w (a line of headings must start with name, or end with value)", lines.Number, err))
		case err != nil || title != nil:
			return nil, cmp.Or(title, fmt.Errorf("line %d: %w", lines.Number, err))
		default:
			if cells[1] == "" {
				withoutScope[cells[0]] = lines.Number
			} else if len(withoutEmptyEnd(cells, 0)) == 3 {
				scoped[cells[0]] = true
			}
			values = append(values, value)
		}
	}
	for name, line := range withoutScope {
		if scoped[name] {
			return nil, fmt.Errorf("line %d: the scope is empty, which would move every scope of %s; name one, or take the line out", line, name)
		}
	}
	if len(values) == 0 {
		return nil, cmp.Or(lines.Err, title, errors.New("it holds no values; "+form))
	}
	return values, lines.Err
}

// cellsOf splits a line. No name holds any of these separators, and a number may hold only the last.
func cellsOf(line string) []string {
	separator := ','
	if i := strings.IndexAny(line, "\t|│;"); i >= 0 {
		separator, _ = utf8.DecodeRuneInString(line[i:])
	}
	cells := table.Split(line, separator)
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	return cells
}

func areHeadings(cells []string) bool {
	cells = withoutEmptyEnd(cells, 0)
	return len(cells) > 1 && (nameHeading.MatchString(cells[0]) || valueHeading.MatchString(cells[len(cells)-1]) || nameHeading.MatchString(cells[len(cells)-1]))
}

// withoutEmptyEnd drops the empty cells that a spreadsheet leaves after the first few.
func withoutEmptyEnd(cells []string, few int) []string {
	for len(cells) > few && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

func parseRow(cells, headings []string) (value protocol.HighestValue, err error) {
	if headings != nil {
		if cells = withoutEmptyEnd(cells, len(headings)); len(cells) > len(headings) {
			return value, fmt.Errorf("%.80q has more cells than the headings; export numbers as plain digits", strings.Join(cells, ","))
		}
	}
	if len(cells) != 2 && len(cells) != 3 {
		return value, fmt.Errorf("%.80q does not have two or three cells; %s", strings.Join(cells, ","), form)
	}
	value.Name = cells[0]
	if len(cells) == 3 && cells[1] != "" {
		value.Name += "/" + cells[1]
	}
	name, scope, isScope := strings.Cut(value.Name, "/")
	if err = protocol.CheckName(name); err == nil && isScope {
		err = protocol.CheckScope(scope)
	}
	if refusal, ok := errors.AsType[*protocol.Error](err); ok {
		return value, errors.New(refusal.Message)
	}
	digits := cells[len(cells)-1]
	if slices.Contains([]string{"", "null", `\n`}, strings.ToLower(digits)) {
		return value, fmt.Errorf("%s has no value; write 0 for an empty table, as coalesce(max(id), 0) does", value.Name)
	}
	if value.Value, err = strconv.ParseUint(input.Digits(digits), 10, 63); err != nil {
		return value, fmt.Errorf("%.40q is not a whole number below 2^63; export it as plain digits", digits)
	}
	if len(cells) == 3 && splitNumber.MatchString(cells[1]+","+digits) {
		return value, fmt.Errorf("%s,%s looks like one number; export it as plain digits", cells[1], digits)
	}
	return value, nil
}
