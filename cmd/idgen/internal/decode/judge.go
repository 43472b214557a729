package decode

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/idgen/protocol/layout"
)

const (
	// fewestDigits is the length below which a number never stands out as an ID, so that the layout need not be asked for.
	fewestDigits = 10
	// infancy is how long after its epoch a layout's IDs are still so small that they could be any other number.
	infancy = 24 * time.Hour
)

var (
	idName   = regexp.MustCompile(`(?i:(^|[^\pL])(uu|gu|ul|object)?ids?)$|\p{Ll}I[dD]s?$`)
	timeName = regexp.MustCompile(`(?i:time|stamp|date|nano|micro|milli|(^|[^\pL])(ts|ms|us|ns)$|[_.-]at$)|\p{Ll}At$`)
	// affixed is an ID inside a longer name, such as order-123 or invoice_123.pdf.
	affixed = regexp.MustCompile(`^(?:\pL+[._-])*(.+?)(?:\.\pL\w*)*$`)
)

// cell is a piece of a record, under the name of its column or key if it has one.
type cell struct{ name, text string }

// judge tells IDs from the words and numbers around them.
type judge struct{ layoutOf func() layout.Layout }

// wordsToDecode returns the words of a cell that stand out as IDs, or else the numbers that are labelled as IDs.
// Failing both, it returns every word, so that a plain list of small IDs is decoded and anything else is reported.
func (j judge) wordsToDecode(c cell) []string {
	words := split(c.text)
	if outstanding := j.outstanding(c.name, words); len(outstanding) > 0 {
		return outstanding
	}
	var labelled []string
	for i := 1; i < len(words); i++ {
		if allDigits(words[i]) && idName.MatchString(words[i-1]) {
			labelled = append(labelled, words[i])
		}
	}
	if len(labelled) == 1 && slices.ContainsFunc(words, func(word string) bool { return !allDigits(word) && !idName.MatchString(word) }) {
		return labelled
	}
	return slices.DeleteFunc(words, idName.MatchString)
}

// holdsID reports whether something in a cell stands out as an ID.
func (j judge) holdsID(c cell) bool { return len(j.outstanding(c.name, split(c.text))) > 0 }

// outstanding returns the words that could hardly be anything but IDs. Each word is the label of the next.
func (j judge) outstanding(label string, words []string) (ids []string) {
	for _, word := range words {
		if j.standsOut(label, word) {
			ids = append(ids, word)
		} else if len(word) > fewestDigits {
			if core := affixed.FindStringSubmatch(word)[1]; j.standsOut(label, core) {
				ids = append(ids, core)
			}
		}
		label = word
	}
	return ids
}

// standsOut is also true for an ID that has been rounded or is too large, since that should be reported.
func (j judge) standsOut(label, word string) bool {
	if value, ok := selfDescribing(word); ok {
		// Hashes and trace IDs have 32 hexadecimal digits too, but seldom the variant and version of a UUID.
		return len(word) != 32 || len(value.Fields) > 0 && value.Fields[0].Value >= 1 && value.Fields[0].Value <= 8
	}
	digits, base, isInteger := integer(word)
	if !isInteger {
		return floatingPoint.MatchString(word)
	}
	if len(digits) < fewestDigits || base == 10 && hasLengthOfTime(digits) && timeName.MatchString(label) {
		return false
	}
	number, err := strconv.ParseUint(strings.TrimLeft(digits, "+-"), base, 64)
	if err != nil {
		return true
	}
	l := j.layoutOf()
	return number>>l.Shift(layout.Time) >= uint64(infancy/l.Tick)
}

// hasLengthOfTime reports whether digits are as many as in Unix seconds, milliseconds, microseconds or nanoseconds,
// or in a time such as 20260301090000.
func hasLengthOfTime(digits string) bool {
	return slices.Contains([]int{10, 13, 16, 19, 14}, len(digits))
}
