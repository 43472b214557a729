package protocol

import "strings"

const (
	maxNameLength  = 64
	maxScopeLength = 128
)

// CheckName returns a BadRequest error unless name can name a sequence or a pool.
func CheckName(name string) error {
	if isName(name, maxNameLength) {
		return nil
	}
	return Errorf(BadRequest, "%.80q is not a valid name: use 1 to %d letters, digits, '_', '.' and '-', "+
		`starting with a letter or digit and without ".."`, name, maxNameLength)
}

// CheckScope returns a BadRequest error unless scope can name a scope of a sequence.
func CheckScope(scope string) error {
	if isName(scope, maxScopeLength) {
		return nil
	}
	return Errorf(BadRequest, "%.80q is not a valid scope name: use 1 to %d letters, digits, '_', '.' and '-', "+
		`starting with a letter or digit and without ".."`, scope, maxScopeLength)
}

func isName(text string, longest int) bool {
	valid := text != "" && len(text) <= longest && !strings.Contains(text, "..")
	for i := 0; valid && i < len(text); i++ {
		c := text[i]
		valid = isLetterOrDigit(c) || i > 0 && (c == '_' || c == '.' || c == '-')
	}
	return valid
}

func isLetterOrDigit(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}
