package protocol

import "strings"

const maxNameLength = 64

// CheckName returns a BadRequest error unless name can name a sequence or a pool.
func CheckName(name string) error {
	valid := name != "" && len(name) <= maxNameLength && !strings.Contains(name, "..")
	for i := 0; valid && i < len(name); i++ {
		c := name[i]
		valid = 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' ||
			i > 0 && (c == '_' || c == '.' || c == '-')
	}
	if valid {
		return nil
	}
	return Errorf(BadRequest, "%.80q is not a valid name: use 1 to %d letters, digits, '_', '.' and '-', "+
		`starting with a letter or digit and without ".."`, name, maxNameLength)
}
