package decode

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

// deepestName is how many keys go into the name of a JSON value. Anything deeper shares the name of its parent.
const deepestName = 8

func mayStartJSON(text string) bool {
	text = strings.TrimSpace(text)
	return strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")
}

// readJSON reads the document that starts at first, and returns its strings and numbers under names such as user.id.
// If the text is no JSON after all, it returns the lines that it has taken instead.
func readJSON(lines *lineReader, first line) (record []cell, notJSON []line) {
	source := &documentReader{lines: lines, taken: []line{first}, rest: first.text + "\n"}
	decoder := json.NewDecoder(source)
	var document json.RawMessage
	if decoder.Decode(&document) != nil {
		return nil, source.taken
	}
	buffered, _ := io.ReadAll(decoder.Buffered()) // This reads from memory.
	if strings.Trim(string(buffered)+source.rest, ", \t\n") != "" {
		return nil, source.taken
	}
	decoder = json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	return flatten(nil, decoder, "", 0), nil
}

// flatten appends the next value of a valid document to record. The elements of an array share its name.
func flatten(record []cell, decoder *json.Decoder, name string, depth int) []cell {
	token, _ := decoder.Token()
	switch value := token.(type) {
	case string:
		return append(record, cell{name, value})
	case json.Number:
		return append(record, cell{name, value.String()})
	case json.Delim:
		for decoder.More() {
			if value == '[' {
				record = flatten(record, decoder, name, depth)
				continue
			}
			key, _ := decoder.Token()
			record = flatten(record, decoder, nameWithin(name, fmt.Sprintf("%.80s", key), depth), depth+1)
		}
		_, _ = decoder.Token() // the closing bracket
		return record
	}
	return append(record, cell{name: name})
}

func nameWithin(parent, key string, depth int) string {
	switch {
	case parent == "":
		return key
	case depth >= deepestName, strings.HasPrefix(key, "$"): // MongoDB wraps values as in {"$oid": ...}.
		return parent
	}
	return parent + "." + key
}

// documentReader feeds a JSON decoder one line at a time, so that it takes no more lines than its document has.
type documentReader struct {
	lines *lineReader
	taken []line
	rest  string // of the last line taken
	size  int
}

func (r *documentReader) Read(buffer []byte) (int, error) {
	if r.rest == "" {
		if r.size > maxRecordSize {
			r.lines.stop(fmt.Errorf("the JSON that starts on line %d is over 4 MiB; give one record a line, as jq -c '.[]' does", r.taken[0].number))
			r.taken = nil
		}
		next, ok := r.lines.next()
		if !ok {
			return 0, io.EOF
		}
		r.rest = next.text + "\n"
		if next.text != "" {
			r.taken = append(r.taken, next)
		}
	}
	count := copy(buffer, r.rest)
	r.rest, r.size = r.rest[count:], r.size+count
	return count, nil
}
