package mutants

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
)

const markPrefix = "//safeguard:"

// A site is the code below a mark.
type site struct {
	path   string
	source string
	file   *token.File
	node   ast.Node
}

// findSites returns the marked code of the daemon, by the name in its mark.
func findSites(t *testing.T) map[string]site {
	t.Helper()
	sites := map[string]site{}
	must(t, filepath.WalkDir(filepath.Join(harness.Root(t), "daemon", "internal"), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" {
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
					sites[name] = site{path, string(source), files.File(tree.Pos()), firstAfter(tree, group.End())}
				}
			}
		}
		return nil
	}))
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

// replace returns the site's source with node replaced by template, in which $ stands for the node's own text.
func (s site) replace(node ast.Node, template string) string {
	start, end := s.file.Offset(node.Pos()), s.file.Offset(node.End())
	return s.source[:start] + strings.ReplaceAll(template, "$", s.source[start:end]) + s.source[end:]
}

// A change returns a site's source without its safeguard.
type change func(site) string

// skip keeps a statement from running, or a case from being chosen.
func skip(s site) string {
	switch node := s.node.(type) {
	case *ast.CaseClause:
		return s.replace(node.List[0], "false && ($)")
	case *ast.IfStmt:
		return s.replace(node.Cond, "false && ($)")
	}
	return s.replace(s.node, "if false { $ }")
}

// alwaysTrue changes a statement that returns a condition.
func alwaysTrue(s site) string { return s.replace(s.node.(*ast.ReturnStmt).Results[0], "true || ($)") }

// alwaysFalse changes a statement that returns a condition.
func alwaysFalse(s site) string {
	return s.replace(s.node.(*ast.ReturnStmt).Results[0], "false && ($)")
}

// returnsZero changes a function that returns a number.
func returnsZero(s site) string {
	return s.replace(s.node.(*ast.FuncDecl).Body, "{ if true { return 0 }; $ }")
}

// setTo gives a constant another value.
func setTo(value string) change {
	return func(s site) string { return s.replace(s.node.(*ast.ValueSpec).Values[0], value) }
}

// zeroTerm takes the effect out of one term, counted from 0, of the statement's first sum or call of max.
func zeroTerm(position int) change {
	return func(s site) string {
		var terms []ast.Expr
		ast.Inspect(s.node, func(node ast.Node) bool {
			if terms == nil {
				terms = termsOf(node)
			}
			return terms == nil
		})
		return s.replace(terms[position], "0*($)")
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
