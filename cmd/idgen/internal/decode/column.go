package decode

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// mostNamesShown bounds the list of columns in an error.
const mostNamesShown = 20

// ColumnError says that the user must name a column, or another one.
type ColumnError struct{ reason string }

func (e ColumnError) Error() string { return e.reason }

// chooseColumn returns the name of the cells that hold a record's IDs, or "" if none do.
func (j judge) chooseColumn(record []cell) (string, error) {
	// A column named id is the record's own key, whatever other IDs it refers to.
	if names := namesOf(record, func(c cell) bool { return isOwnKey(c.name) && j.holdsID(c) }); len(names) > 0 {
		return names[0], nil
	}
	names := namesOf(record, j.holdsID)
	if len(names) == 0 {
		names = namesOf(record, func(c cell) bool { return idName.MatchString(c.name) && allDigits(c.text) })
	}
	switch len(names) {
	case 0:
		return "", nil
	case 1:
		return names[0], nil
	}
	return "", ColumnError{fmt.Sprintf("several columns hold IDs; choose one of %s with --column", listed(names))}
}

func isOwnKey(name string) bool {
	return slices.Contains([]string{"id", "_id", "ids"}, strings.ToLower(name))
}

// findColumn returns the name that the user means: by itself, by the last parts of its path, or by its position from 1.
func findColumn(wanted string, names []string) (string, error) {
	wanted = strings.TrimSpace(wanted)
	matches := []func(name string) bool{
		func(name string) bool { return name == wanted },
		func(name string) bool { return strings.EqualFold(name, wanted) },
		func(name string) bool { return strings.HasSuffix(strings.ToLower(name), "."+strings.ToLower(wanted)) },
	}
	for _, match := range matches {
		found := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !match(name) })
		if len(found) == 1 {
			return found[0], nil
		}
		if len(found) > 1 {
			return "", ColumnError{fmt.Sprintf("several columns are named %.80q; choose one of %s with --column", wanted, listed(found))}
		}
	}
	if position, err := strconv.Atoi(wanted); err == nil && position >= 1 && position <= len(names) {
		return names[position-1], nil
	}
	return "", noColumnError{wanted, names}
}

type noColumnError struct {
	wanted string
	names  []string
}

func (e noColumnError) Error() string {
	return fmt.Sprintf("there is no column %.80q, only %s", e.wanted, listed(e.names))
}

// namesOf returns the names of the cells that pass a test, each once.
func namesOf(record []cell, test func(cell) bool) (names []string) {
	seen := map[string]bool{}
	for _, c := range record {
		if !seen[c.name] && test(c) {
			seen[c.name] = true
			names = append(names, c.name)
		}
	}
	return names
}

func anyCell(cell) bool { return true }

func listed(names []string) string {
	var quoted []string
	for _, name := range names[:min(len(names), mostNamesShown)] {
		quoted = append(quoted, fmt.Sprintf("%.40q", name))
	}
	if len(names) > mostNamesShown {
		quoted = append(quoted, "and more")
	}
	return strings.Join(quoted, ", ")
}
