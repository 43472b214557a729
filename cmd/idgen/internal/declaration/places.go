package declaration

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"example.com/idgen/cmd/idgen/internal/api"
)

// keyPath is the full name of a table or a value, such as sequences, orders, start.
type keyPath []string

func (k keyPath) String() string { return strings.Join(k, "\x00") }

// place is what decoding loses: the line on which a key first stands, and how its value was written.
type place struct {
	line int
	text string
}

// refusedEntry starts the line with which the daemon refuses one counter of a declaration.
var refusedEntry = regexp.MustCompile(`(?m)^(sequence|pool) "([^"]+)": `)

// Locate adds to the daemon's refusal of the file the line of each counter that it names.
func (f *File) Locate(err error) error {
	if refusal, ok := errors.AsType[*api.Refusal](err); ok {
		refusal.Message = refusedEntry.ReplaceAllStringFunc(refusal.Message, func(entry string) string {
			if place, ok := f.places[refusedEntry.ReplaceAllString(entry, keyPath{"${1}s", "$2"}.String())]; ok {
				return fmt.Sprintf("%s:%d: %s", f.path, place.line, entry)
			}
			return entry
		})
	}
	return err
}

// placesOf returns the place of each key of a valid file, by its keyPath.
func placesOf(text []byte) map[string]place {
	places := map[string]place{}
	var parser unstable.Parser
	parser.Reset(text)
	line, counted := 1, uint32(0)
	var add func(path keyPath, expression *unstable.Node) keyPath
	add = func(path keyPath, expression *unstable.Node) keyPath {
		path = slices.Clone(path)
		for keys := expression.Key(); keys.Next(); {
			key := keys.Node()
			path = append(path, string(key.Data))
			line, counted = line+bytes.Count(text[counted:key.Raw.Offset], []byte("\n")), key.Raw.Offset
			if _, seen := places[path.String()]; !seen {
				places[path.String()] = place{line: line}
			}
		}
		if expression.Kind == unstable.KeyValue {
			places[path.String()] = place{line, string(expression.Value().Data)}
			// No setting lies deeper than under a section and a name.
			for members := expression.Value().Children(); expression.Value().Kind == unstable.InlineTable && len(path) < 3 && members.Next(); {
				add(path, members.Node())
			}
		}
		return path
	}
	for table := keyPath(nil); parser.NextExpression(); {
		if expression := parser.Expression(); expression.Kind == unstable.KeyValue {
			add(table, expression)
		} else {
			table = add(nil, expression)
		}
	}
	return places
}
