package mutants

import (
	"cmp"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
)

const markPrefix = "//safeguard:"

// A site is the code below a mark.
type site struct {
	name      string
	path      string
	inPackage string
	source    string
	file      *token.File
	node      ast.Node
}

// findSites returns the marked code of the daemon, by the name in its mark.
func findSites(t *testing.T) map[string]site {
	t.Helper()
	sites := map[string]site{}
	visit := func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		must(t, err)
		files := token.NewFileSet()
		tree, err := parser.ParseFile(files, path, source, parser.ParseComments)
		must(t, err)
		for _, group := range tree.Comments {
			for _, comment := range group.List {
				if name, ok := strings.CutPrefix(comment.Text, markPrefix); ok {
					if _, twice := sites[name]; twice {
						t.Errorf("the safeguard %s is marked twice", name)
					}
					sites[name] = site{name, path, tree.Name.Name, string(source), files.File(tree.Pos()), firstAfter(tree, group.End())}
				}
			}
		}
		return nil
	}
	for _, folder := range []string{"cmd", "daemon"} {
		must(t, filepath.WalkDir(filepath.Join(harness.Root(t), folder), visit))
	}
	return sites
}

// firstAfter returns the largest piece of code that starts first after a position.
func firstAfter(tree ast.Node, position token.Pos) (first ast.Node) {
	ast.Inspect(tree, func(node ast.Node) bool {
		if first == nil && node != nil && node.Pos() > position {
			first = node
		}
		return first == nil
	})
	return first
}

// switchFile is added to each package that has a safeguard.
const switchFile = `package %s

import "os"

var missingSafeguard = os.Getenv("MUTANT")

func zeroIfMissing[T any](safeguard string, value T) (zero T) {
	if missingSafeguard == safeguard {
		return zero
	}
	return value
}
`

// An insertion is text to put into a source file. Changes only insert, so one safeguard may lie within another.
type insertion struct {
	offset int
	text   string
}

// A change returns what makes a site do without its safeguard while that is the missing one.
type change func(site) []insertion

// missing returns the condition that the site's safeguard is the missing one.
func (s site) missing() string { return fmt.Sprintf("(missingSafeguard == %q)", s.name) }

func (s site) wrap(before string, node ast.Node, after string) []insertion {
	return []insertion{{s.file.Offset(node.Pos()), before}, {s.file.Offset(node.End()), after}}
}

// skip keeps a statement from running, or a case from being chosen.
func skip(s site) []insertion {
	switch node := s.node.(type) {
	case *ast.CaseClause:
		return s.wrap("!"+s.missing()+" && (", node.List[0], ")")
	case *ast.IfStmt:
		return s.wrap("!"+s.missing()+" && (", node.Cond, ")")
	}
	return s.wrap("if !"+s.missing()+" { ", s.node, " }")
}

// force makes the condition of an if statement true.
func force(s site) []insertion { return s.wrap(s.missing()+" || (", s.node.(*ast.IfStmt).Cond, ")") }

// returns makes a function, or a return statement, return something else.
func returns(result string) change {
	return func(s site) []insertion {
		first := s.node
		if function, ok := first.(*ast.FuncDecl); ok {
			first = function.Body.List[0]
		}
		return s.wrap("if "+s.missing()+" { return "+result+" }; ", first, "")
	}
}

// tripled multiplies what an assignment has assigned by three.
func tripled(s site) []insertion {
	target := s.node.(*ast.AssignStmt).Lhs[0]
	return s.wrap("", s.node, "; if "+s.missing()+" { "+s.source[s.file.Offset(target.Pos()):s.file.Offset(target.End())]+" *= 3 }")
}

// zeroTerm takes the effect out of one term, counted from 0, of the statement's first sum or call of max.
func zeroTerm(position int) change {
	return func(s site) []insertion {
		var terms []ast.Expr
		ast.Inspect(s.node, func(node ast.Node) bool {
			if terms == nil {
				terms = termsOf(node)
			}
			return terms == nil
		})
		return s.wrap(fmt.Sprintf("zeroIfMissing(%q, ", s.name), terms[position], ")")
	}
}

func termsOf(node ast.Node) []ast.Expr {
	if call, ok := node.(*ast.CallExpr); ok {
		if function, ok := call.Fun.(*ast.Ident); ok && function.Name == "max" {
			return call.Args
		}
	}
	if sum, ok := node.(*ast.BinaryExpr); ok && sum.Op == token.ADD {
		if _, nested := sum.X.(*ast.BinaryExpr); nested {
			return append(termsOf(sum.X), sum.Y)
		}
		return []ast.Expr{sum.X, sum.Y}
	}
	return nil
}

// writeOverlay writes the sources with all mutants into folder, and returns the path of a file for the go command's -overlay flag.
func writeOverlay(t *testing.T, folder string) string {
	sites, sources, insertions := findSites(t), map[string]string{}, map[string][]insertion{}
	for _, m := range mutants {
		if s, ok := sites[m.safeguard]; ok {
			sources[s.path], insertions[s.path] = s.source, append(insertions[s.path], m.change(s)...)
			sources[filepath.Join(filepath.Dir(s.path), "mutant.go")] = fmt.Sprintf(switchFile, s.inPackage)
		}
	}
	replacements := map[string]string{}
	for path, source := range sources {
		slices.SortStableFunc(insertions[path], func(a, b insertion) int { return cmp.Compare(a.offset, b.offset) })
		for _, each := range slices.Backward(insertions[path]) {
			source = source[:each.offset] + each.text + source[each.offset:]
		}
		replacements[path] = filepath.Join(folder, fmt.Sprint(len(replacements), ".go"))
		must(t, os.WriteFile(replacements[path], []byte(source), 0o600))
	}
	description, err := json.Marshal(map[string]any{"Replace": replacements})
	must(t, err)
	overlay := filepath.Join(folder, "overlay.json")
	must(t, os.WriteFile(overlay, description, 0o600))
	return overlay
}
