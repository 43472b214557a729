// Package valuefile reads the highest values of sequences and scopes, as SQL clients export them.
package valuefile

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/idgen/cmd/idgen/internal/input"
	"example.com/idgen/protocol"
)

const (
	mostBytes = 16 << 20
	form      = "write NAME,VALUE or NAME,SCOPE,VALUE on each line"
)

var (
	// decoration is what database shells print around rows: rules, and a count.
	decoration = regexp.MustCompile(`^([-+=| ]*|\(\d+ rows?( affected)?\)|\d+ rows? in set.*)$`)
	// heading is what can be the title of a column, and cannot be a value.
	heading = regexp.MustCompile(`^[\pL?]`)
	// valueHeading is a title that only a column of values would have.
	valueHeading = regexp.MustCompile(`(?i)^(value|max|highest|coalesce)`)
)

// Read reads the file at path, or stdin if that is "-". A first line of headings is passed over.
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
	text, err := io.ReadAll(io.LimitReader(input.Text(source), mostBytes+1))
	if err != nil {
		return protocol.HighestValues{}, err
	}
	if len(text) > mostBytes {
		return protocol.HighestValues{}, fmt.Errorf("%s has more than %d MiB; divide it", name, mostBytes>>20)
	}
	values, err := parse(text)
	if err != nil {
		err = fmt.Errorf("%s: %w", name, err)
	}
	return protocol.HighestValues{Values: values}, err
}

// separator returns the character between the cells. No name holds any of these, and a number may hold only the last.
func separator(text []byte) rune {
	for _, candidate := range "\t|;" {
		if bytes.ContainsRune(text, candidate) {
			return candidate
		}
	}
	return ','
}

func parse(text []byte) (values []protocol.HighestValue, err error) {
	reader := csv.NewReader(strings.NewReader(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))))
	reader.Comma, reader.Comment, reader.FieldsPerRecord = separator(text), '#', -1
	reader.TrimLeadingSpace = reader.Comma != '\t'
	scoped, withoutScope := map[string]bool{}, map[string]int{}
	for first := true; ; {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("%w; %s", err, form)
		}
		if cells = tidy(cells, reader.Comma); decoration.MatchString(strings.Join(cells, "")) {
			continue
		}
		last := cells[len(cells)-1]
		isHeadings := first && len(cells) > 1 && heading.MatchString(last) && !strings.EqualFold(last, "null")
		line, _ := reader.FieldPos(0)
		if first = false; isHeadings {
			// Scopes may be numbers, so only the headings can show that the columns are in another order.
			if i := slices.IndexFunc(cells[:len(cells)-1], valueHeading.MatchString); i >= 0 {
				return nil, fmt.Errorf("line %d: the column %.40q must be the last; %s", line, cells[i], form)
			}
			continue
		}
		value, err := parseRow(cells)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		if len(cells) == 3 && cells[1] == "" {
			withoutScope[cells[0]] = line
		} else if len(cells) == 3 {
			scoped[cells[0]] = true
		}
		values = append(values, value)
	}
	for name, line := range withoutScope {
		if scoped[name] {
			return nil, fmt.Errorf("line %d: the scope is empty, which would move every scope of %s; name one, or take the line out", line, name)
		}
	}
	if len(values) == 0 {
		return nil, errors.New("it holds no values; " + form)
	}
	return values, nil
}

// tidy takes the padding off cells, and the border off a row of a drawn table.
func tidy(cells []string, separator rune) []string {
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	if separator == '|' && len(cells) > 2 && cells[0] == "" && cells[len(cells)-1] == "" {
		return cells[1 : len(cells)-1]
	}
	return cells
}

func parseRow(cells []string) (value protocol.HighestValue, err error) {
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
	if value.Value, err = strconv.ParseUint(digits, 10, 63); err != nil {
		return value, fmt.Errorf("%.40q is not a whole number below 2^63; export it as plain digits", digits)
	}
	return value, nil
}
