package declaration

import (
	"fmt"
	"path/filepath"
	"strings"

	"example.com/idgen/cmd/idgen/internal/input"
	"example.com/idgen/protocol"
)

// mostWords bounds the blocklist files of all the pools of one declaration together.
const mostWords = 1_000_000

// readBlocklist returns the words of a file that a pool names.
func (f *File) readBlocklist(path string) ([]string, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(f.path), path)
	}
	if _, read := f.blocklists[path]; !read {
		words, warning, err := ReadBlocklist(path)
		if err != nil {
			return nil, err
		}
		if warning != "" {
			f.Warnings = append(f.Warnings, warning)
		}
		f.blocklists[path] = words
	}
	if f.words += len(f.blocklists[path]); f.words > mostWords {
		return nil, fmt.Errorf("the pools' blocklists have over %d words in all; shorten them, or split the file", mostWords)
	}
	return f.blocklists[path], nil
}

// ReadBlocklist returns the words of a file, which is never nil. Line ends, commas and semicolons separate them, and # starts a comment.
// Published lists have entries that no key can hold, such as phrases. Those are left out, and the warning says so.
func ReadBlocklist(path string) (words []string, warning string, err error) {
	text, err := input.ReadSettings(path)
	if err != nil {
		return nil, "", fmt.Errorf("cannot read the blocklist: %w", err)
	}
	words = []string{}
	var unusable []string
	for line := range strings.Lines(string(text)) {
		line, _, _ = strings.Cut(line, "#")
		for entry := range strings.FieldsFuncSeq(line, func(r rune) bool { return r == ',' || r == ';' || r == '\t' }) {
			entry = strings.Trim(strings.TrimSpace(entry), `"'“”‘’`)
			if protocol.IsWord(entry) {
				words = append(words, entry)
			} else if entry != "" {
				unusable = append(unusable, entry)
			}
		}
	}
	if len(words)+len(unusable) == 0 {
		return words, path + " is empty, so only the built-in words are skipped", nil
	}
	if len(unusable) == 0 {
		return words, "", nil
	}
	rule := fmt.Sprintf("words of %d to %d ASCII letters and digits", protocol.ShortestWord, protocol.LongestWord)
	if len(words) == 0 {
		return nil, "", fmt.Errorf("%s has no usable word, only entries such as %.40q; write %s, one on each line", path, unusable[0], rule)
	}
	return words, fmt.Sprintf("left out entries of %s that are not %s, such as %.40q (%d in all)", path, rule, unusable[0], len(unusable)), nil
}
