package protocol

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

func protocolPage(t *testing.T) string {
	text, err := os.ReadFile("../docs/protocol.md")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// Each example must be a vector's bytes, under a comment that gives the vector's meaning.
func TestDocumentedExamplesAreVectors(t *testing.T) {
	meanings := map[string]string{}
	key := func(request, reply string) string { return fmt.Sprintf("%x %x", unhex(t, request), unhex(t, reply)) }
	for _, v := range vectors(t, "exchanges") {
		if meanings[key(v.Request, v.Reply)] = v.Values[0]; v.Op == OpIDs && len(unhex(t, v.Request)) > HeaderSize {
			meanings[key(v.Request, v.Reply)] = strings.Replace(v.Call, "after", "ID after", 1)
		}
	}
	for _, v := range vectors(t, "errors") {
		meanings[key("", v.Reply)] = v.Name + ": " + v.Message
	}
	page := protocolPage(t)
	examples := regexp.MustCompile(`(?m)^# (.*)\n(?:> (.*)\n)?< (.*)$`).FindAllStringSubmatch(page, -1)
	if len(examples) == 0 || len(examples) != strings.Count(page, "\n< ") {
		t.Fatalf("only %d examples could be read", len(examples))
	}
	for _, example := range examples {
		if meaning, ok := meanings[key(example[2], example[3])]; !ok || !strings.Contains(example[1], meaning) {
			t.Errorf("want the bytes of a vector, and its meaning %q:\n%s", meaning, example[0])
		}
	}
}

func TestDocumentedStatuses(t *testing.T) {
	page := protocolPage(t)
	for i := range statuses {
		status, retry := Status(i), map[bool]string{true: "yes", false: "no"}
		if row := fmt.Sprintf("| %d | %s | %s | %d |", i, status, retry[status.Retryable()], status.HTTP()); !strings.Contains(page, row) {
			t.Errorf("the page lacks the row %s", row)
		}
	}
}
