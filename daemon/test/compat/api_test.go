package compat

import (
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"

	"example.com/idgen/daemon/test/internal/harness"
)

const modulePath = "example.com/idgen"

var (
	// The manual tells users to import only the client and its fake. Some of the client's types are declared in the
	// packages of the protocol, of which only those types are promised.
	comparedPackages = []string{"./clients/go/...", "./protocol", "./protocol/layout"}
	inProtocol       = regexp.MustCompile(`^\./protocol\b`)
	clientsTypes     = regexp.MustCompile(`^\./protocol(/layout)?\.(\(\*)?(Error|Status|Layout|Decoded)\b`)

	// changedName captures the last name in the subject of a change, as in "./clients/go.(*Client).Next: removed".
	changedName = regexp.MustCompile(`^[^:,]*\.(\w+)[:,]`)

	// described holds the names that the manual does not spell out: the errors for which it says "and so on", and the
	// members of results that it describes in words.
	described = []string{
		"ErrBadRequest", "ErrUnsupported", "ErrClock", "ErrBusy", "ErrStore", "ErrBlocked", "Status", "Message",
		"Key", "Text", "Expires", "Decoded", "Time", "Fields", "Version", "Ready", "Reason", "Machine", "Store",
		"UUID", "ObjectID", "String", "Fake",
	}
)

func TestGoAPIThatTheManualShowsIsCompatible(t *testing.T) {
	t.Parallel()
	source := harness.ReleasedSource(t)
	shown := append(wordsOf(t, source, "README.md", "docs/clients.md", "clients/go/README.md"), described...)
	for _, change := range apidiff.ModuleChanges(loadModule(t, source), loadModule(t, harness.Root(t))).Changes {
		if change.Compatible || inProtocol.MatchString(change.Message) && !clientsTypes.MatchString(change.Message) {
			continue
		}
		if name := changedName.FindStringSubmatch(change.Message); name == nil || slices.Contains(shown, name[1]) {
			t.Error(change.Message)
		}
	}
}

func wordsOf(t *testing.T, root string, pages ...string) (words []string) {
	t.Helper()
	for _, page := range pages {
		text, err := os.ReadFile(filepath.Join(root, page))
		check(t, err)
		words = append(words, regexp.MustCompile(`\w+`).FindAllString(string(text), -1)...)
	}
	return words
}

func loadModule(t *testing.T, root string) *apidiff.Module {
	t.Helper()
	loaded, err := packages.Load(&packages.Config{Dir: root, Mode: packages.NeedName | packages.NeedTypes}, comparedPackages...)
	check(t, err)
	var all []*types.Package
	for _, p := range loaded {
		if len(p.Errors) > 0 {
			t.Fatalf("cannot load %s from %s: %v", p.ID, root, p.Errors)
		}
		all = append(all, p.Types)
	}
	return &apidiff.Module{Path: modulePath, Packages: all}
}
