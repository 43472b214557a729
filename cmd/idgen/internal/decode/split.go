package decode

import (
	"bufio"
	"bytes"
	"regexp"
	"strings"
	"unicode"
)

var (
	// grouped is a number with thousands separators, which must not be taken for several small IDs.
	grouped = regexp.MustCompile(`(^|[^\pL\d-])\d{1,3}([,._'’\pZ]\d{3})+\b`)
	// decimalComma is scientific notation as half the world's spreadsheets write it.
	decimalComma = regexp.MustCompile(`\b(\d),(\d+[eE]\+\d+)\b`)
)

// Split returns the words of a line that should be IDs. It drops the quotes, brackets,
// separators and labels that CSV, JSON, SQL and database shells put around them.
func Split(line string) []string {
	if strings.TrimFunc(line, unicode.IsDigit) != "" {
		line = decimalComma.ReplaceAllString(line, "$1.$2")
		line = grouped.ReplaceAllStringFunc(line, ungroup)
	}
	var words []string
	for word := range strings.FieldsFuncSeq(line, isSeparator) {
		switch strings.ToLower(word) {
		case "id", "ids", "objectid", "urn", "uuid":
		default:
			words = append(words, word)
		}
	}
	return words
}

func ungroup(number string) string {
	start := strings.IndexFunc(number, unicode.IsDigit)
	return number[:start] + strings.Join(strings.FieldsFunc(number[start:], func(r rune) bool { return !unicode.IsDigit(r) }), "")
}

func isSeparator(r rune) bool {
	return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) || strings.ContainsRune(",;:=|()[]{}\"'`“”‘’\x1a", r)
}

// ScanLines is a bufio.SplitFunc for lines that end in LF, CRLF or a lone CR.
func ScanLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if end := bytes.IndexAny(data, "\r\n"); end >= 0 && end+1 < len(data) && data[end] == '\r' && data[end+1] != '\n' {
		return end + 1, data[:end], nil
	}
	return bufio.ScanLines(data, atEOF)
}
