package compat

import (
	"go/types"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"

	"example.com/idgen/daemon/test/internal/harness"
)

const modulePath = "example.com/idgen"

func TestGoAPIIsCompatible(t *testing.T) {
	t.Parallel()
	source := harness.ReleasedSource(t)
	paths := importablePackages(t, source)
	if !slices.Contains(paths, modulePath+"/clients/go") {
		t.Fatalf("the Go client is not among the release's packages, %q", paths)
	}
	report := apidiff.ModuleChanges(loadModule(t, source, paths), loadModule(t, harness.Root(t), paths))
	for _, change := range report.Changes {
		if !change.Compatible {
			t.Error(change.Message)
		}
	}
}

// importablePackages lists the packages that another module can import, apart from the suites of tests.
func importablePackages(t *testing.T, root string) []string {
	t.Helper()
	list := exec.Command("go", "list", "-f", `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}`, "./...")
	list.Dir = root
	output, err := list.Output()
	check(t, err)
	return slices.DeleteFunc(strings.Fields(string(output)), func(path string) bool {
		return slices.ContainsFunc(strings.Split(path, "/"), func(folder string) bool {
			return slices.Contains([]string{"internal", "e2e", "test", "node_modules"}, folder)
		})
	})
}

func loadModule(t *testing.T, root string, paths []string) *apidiff.Module {
	t.Helper()
	loaded, err := packages.Load(&packages.Config{Dir: root, Mode: packages.NeedName | packages.NeedTypes}, paths...)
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
