package cli_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
)

// codeBlocks returns the fenced blocks in one language of a page of the manual.
func codeBlocks(t *testing.T, name, language string) (blocks []string) {
	t.Helper()
	page, err := os.ReadFile(harness.Root(t) + "/docs/" + name)
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		blocks = append(blocks, match[1])
	}
	if len(blocks) == 0 {
		t.Fatalf("%s has no %s block", name, language)
	}
	return blocks
}

func TestTheTranscriptsOfTheManualAreTrue(t *testing.T) {
	t.Parallel()
	d := harness.StartDaemon(t)
	blocks := append(codeBlocks(t, "schemes.md", "console"), codeBlocks(t, "migrating.md", "console")...)
	transcript := regexp.MustCompile(`(?m)^ +`).ReplaceAllString(strings.Join(blocks, ""), "")
	for _, step := range strings.Split(transcript, "$ idgen ")[1:] {
		line, want, _ := strings.Cut(step, "\n")
		result := d.Try(strings.Fields(line)...)
		wantOutput(t, result.Stdout+result.Stderr, want)
	}
}
