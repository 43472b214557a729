package publicid

import "strings"

const (
	base32        = "0123456789abcdefghjkmnpqrstvwxyz"
	suffixLength  = 26 // characters of 5 bits, of which the first has only 3
	longestPrefix = 63
)

// spell writes 128 bits in base32, the most significant first.
func spell(high, low uint64) string {
	var suffix [suffixLength]byte
	for i := suffixLength - 1; i >= 0; i-- {
		suffix[i] = base32[low&31]
		high, low = high>>5, low>>5|high<<59
	}
	return string(suffix[:])
}

// parse splits a public ID into its prefix and the 128 bits that spell wrote.
func parse(text string) (prefix string, high, low uint64, ok bool) {
	cut := strings.LastIndexByte(text, '_')
	prefix, suffix := text[:max(cut, 0)], text[cut+1:]
	if !isPrefix(prefix) || len(suffix) != suffixLength || suffix[0] > '7' {
		return "", 0, 0, false
	}
	for _, character := range []byte(suffix) {
		digit := strings.IndexByte(base32, character)
		if digit < 0 {
			return "", 0, 0, false
		}
		high, low = high<<5|low>>59, low<<5|uint64(digit)
	}
	return prefix, high, low, true
}

func isPrefix(text string) bool {
	return text != "" && len(text) <= longestPrefix && strings.Trim(text, "_") == text &&
		strings.Trim(text, "abcdefghijklmnopqrstuvwxyz_") == ""
}
