package input

import (
	"fmt"
	"io"
	"os"
	"regexp"
)

const maxFileSize = 1 << 20

var (
	lineEnd = regexp.MustCompile(`\r+\n?`)
	// oddSpace matches the Unicode spaces that text pasted from a web page or word processor may have around a key or
	// value. TOML does not allow them.
	oddSpace   = regexp.MustCompile(`(?m)^[\t\pZ\p{Cf}]+|[\t\pZ\p{Cf}]+$`)
	assignment = regexp.MustCompile(`(?m)^([\w-]+)[\t\pZ\p{Cf}]*=[\t\pZ\p{Cf}]*`)
)

// ReadSettings returns the text of a file of settings, with plain line ends, and without spaces around a line or an equals sign that TOML would refuse.
func ReadSettings(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(Text(file), maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxFileSize {
		return nil, fmt.Errorf("%s is over 1 MiB, so it is not a file of settings", path)
	}
	text = oddSpace.ReplaceAll(lineEnd.ReplaceAll(text, []byte("\n")), nil)
	return assignment.ReplaceAll(text, []byte("$1 = ")), nil
}
