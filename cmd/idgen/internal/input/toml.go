package input

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"regexp"

	"github.com/pelletier/go-toml/v2/unstable"
)

const (
	maxFileSize = 1 << 20

	// The time to decode TOML grows with the square of these.
	mostKeyParts = 8
	mostKeys     = 20_000
)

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
	text = bytes.ToValidUTF8(text, []byte("\uFFFD")) // A comment may be in any encoding.
	text = oddSpace.ReplaceAll(lineEnd.ReplaceAll(text, []byte("\n")), nil)
	return assignment.ReplaceAll(text, []byte("$1 = ")), nil
}

// ReadTOML is ReadSettings for a TOML file. It refuses one that would take long to decode, and leaves other faults to the decoder.
func ReadTOML(path string) ([]byte, error) {
	text, err := ReadSettings(path)
	if err != nil {
		return nil, err
	}
	var parser unstable.Parser
	parser.Reset(text)
	for keys := 0; parser.NextExpression(); {
		if key, fault := checkKeys(parser.Expression(), &keys); fault != "" {
			return nil, fmt.Errorf("%s:%d: %s", path, parser.Shape(key.Raw).Start.Line, fault)
		}
	}
	return text, nil
}

// checkKeys adds the parts of the keys within a node to total. It returns the first that is past a limit, and why.
func checkKeys(node *unstable.Node, total *int) (key *unstable.Node, fault string) {
	parts := 0
	for children := node.Children(); children.Next(); {
		child := children.Node()
		if child.Kind != unstable.Key {
			if key, fault = checkKeys(child, total); fault != "" {
				return key, fault
			}
			continue
		}
		parts++
		*total++
		switch {
		case parts > mostKeyParts:
			return child, fmt.Sprintf("this key has over %d dotted parts, which no setting has; put a name that has dots in quotes", mostKeyParts)
		case *total > mostKeys:
			return child, fmt.Sprintf("the file has over %d keys; split it into several", mostKeys)
		}
	}
	return nil, ""
}
