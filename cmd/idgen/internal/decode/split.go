package decode

import (
	"regexp"
	"strings"
	"unicode"
)

var (
	// grouped is a number with thousands separators, which must not be taken for several small IDs.
	grouped = regexp.MustCompile(`(^|[^\pL\d-])(\d{1,3}(?:[,.'’\pZ]\d{3})+)` + typeSuffix + `?\b`)
	// decimalComma is scientific notation as half the world's spreadsheets write it.
	decimalComma = regexp.MustCompile(`\b(\d),(\d+[eE]\+\d+)\b`)
)

// split returns the words of a text, without the quotes, brackets and punctuation that code, logs and URLs put around them.
func split(text string) []string {
	if allDigits(text) {
		return []string{text}
	}
	text = decimalComma.ReplaceAllString(text, "$1.$2")
	text = grouped.ReplaceAllStringFunc(text, ungroup)
	var words []string
	for word := range strings.FieldsFuncSeq(text, isSeparator) {
		if word = strings.TrimRight(word, "."); word != "" && word != "-" {
			words = append(words, word)
		}
	}
	return words
}

func ungroup(number string) string {
	match := grouped.FindStringSubmatch(number)
	return match[1] + strings.Join(strings.FieldsFunc(match[2], func(r rune) bool { return !unicode.IsDigit(r) }), "")
}

func isSeparator(r rune) bool {
	return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) || strings.ContainsRune(",;:=|│()[]{}<>/\\?!&#@*•\"'`“”‘’\x1a", r)
}
