package settings

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2/unstable"

	"example.com/idgen/cmd/idgen/internal/input"
)

// nearMiss is a line in the manner of YAML, an INI file or a command line.
var nearMiss = regexp.MustCompile(`^-*([\w-]+)[\s:=]+["'“”‘’]?([\w/.][^#"'“”‘’]*)`)

// postgresURL matches a line from the start of a URL that may hold a password, which messages must not repeat.
var postgresURL = regexp.MustCompile(`(postgres(?:ql)?://).*`)

// readFile returns the entries of the TOML file that config names.
func readFile(config entry) ([]entry, error) {
	text, err := input.ReadTOML(config.text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", config.place, err)
	}
	// The syntax tree is read, not a decoded map, because only the tree has lines and numbers as they were written.
	var parser unstable.Parser
	parser.Reset(text)
	var entries []entry
	for parser.NextExpression() {
		e, err := readExpression(&parser, config.text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", e.place, err)
		}
		if i := slices.IndexFunc(entries, func(earlier entry) bool { return earlier.name == e.name }); i >= 0 {
			return nil, fmt.Errorf("%s: this is set already at %s; keep one of the two", e.place, entries[i].place)
		}
		entries = append(entries, e)
	}
	if err := parser.Error(); err != nil {
		return nil, syntaxError(&parser, config.text, err)
	}
	return entries, nil
}

// readExpression fills in the entry's place even when it fails.
func readExpression(parser *unstable.Parser, path string) (entry, error) {
	expression := parser.Expression()
	var parts []string
	var line int
	for keys := expression.Key(); keys.Next(); {
		parts = append(parts, string(keys.Node().Data))
		line = parser.Shape(keys.Node().Raw).Start.Line
	}
	key := strings.Join(parts, ".")
	e := entry{name: Normalize(key), place: fmt.Sprintf("%s:%d", path, line)}
	if expression.Kind != unstable.KeyValue {
		return e, fmt.Errorf("the file has no sections: remove [%.80s] and write each setting under its flag's full name", key)
	}
	if !slices.Contains(names(), e.name) {
		if meant := input.Nearest(e.name, names()); meant != "" {
			return e, fmt.Errorf("%.80q is not a setting; did you mean %s?", key, meant)
		}
		return e, fmt.Errorf("%.80q is not a setting; use one of %s", key, strings.Join(names(), ", "))
	}
	e.place += ": " + key
	e.array = expression.Value().Kind == unstable.Array
	var err error
	e.text, err = valueText(expression.Value())
	return e, err
}

// valueText returns a value as it would be written after a flag.
func valueText(value *unstable.Node) (string, error) {
	text := string(value.Data)
	switch value.Kind {
	case unstable.InlineTable:
		return "", errors.New("this takes a plain value, not a table: write it as after the flag, in quotes")
	case unstable.Array:
		var items []string
		for children := value.Children(); children.Next(); {
			if children.Node().Kind == unstable.Array {
				return "", errors.New(`an array cannot hold another: write a range as in ["0-99", 200]`)
			}
			item, err := valueText(children.Node())
			if err != nil {
				return "", err
			}
			items = append(items, item)
		}
		return strings.Join(items, ","), nil
	case unstable.Integer:
		return strings.ReplaceAll(text, "_", ""), nil
	case unstable.DateTime:
		return strings.ToUpper(strings.Replace(text, " ", "T", 1)), nil
	}
	if strings.ContainsRune(text, utf8.RuneError) {
		return "", errors.New("the value is not valid UTF-8: save the file in that encoding")
	}
	return text, nil
}

func syntaxError(parser *unstable.Parser, path string, err error) error {
	var fault *unstable.ParserError
	if !errors.As(err, &fault) {
		return fmt.Errorf("%s: %w", path, err)
	}
	text := parser.Data()
	offset := len(bytes.TrimRight(text, "\n"))
	if len(fault.Highlight) > 0 {
		offset = min(offset, int(parser.Range(fault.Highlight).Offset))
	}
	index := bytes.Count(text[:offset], []byte("\n"))
	line := string(bytes.Split(text, []byte("\n"))[index])
	line = postgresURL.ReplaceAllString(line, "${1}USER@HOST/DATABASE")
	return fmt.Errorf("%s:%d: %.120q is not TOML (%s); write it as %s", path, index+1, line, fault.Message, mended(line))
}

// mended guesses the valid form of a line.
func mended(line string) string {
	if match := nearMiss.FindStringSubmatch(line); match != nil {
		if name := input.Nearest(Normalize(match[1]), names()); name != "" {
			return fmt.Sprintf("%s = %q", name, strings.TrimSpace(match[2]))
		}
	}
	return `name = "value", or start a comment with #`
}
