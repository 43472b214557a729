// Package input reads what people type and save: text files, durations, times and misspelled names.
package input

import (
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text reads a file as UTF-8 without a byte order mark, also when Windows saved it as UTF-16.
// Bytes of any other encoding stay as they are.
func Text(file io.Reader) io.Reader {
	return transform.NewReader(file, unicode.BOMOverride(transform.Nop))
}
