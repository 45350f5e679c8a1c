package architecture

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// inspectProduct visits every syntax node under internal, except in tests and their helpers.
func inspectProduct(t *testing.T, visit func(at token.Position, node ast.Node)) {
	files := token.NewFileSet()
	require.NoError(t, filepath.WalkDir("../../internal", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.Contains(path, "test") {
			return err
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		for node := range ast.Preorder(file) {
			visit(files.Position(node.Pos()), node)
		}
		return err
	}))
}

func TestOnlyPackageViewFillsInWhatAViewerSees(t *testing.T) {
	shown := []string{"api.Event", "api.Summary", "api.Room", "api.Binding", "api.Channel", "api.MessageDetail", "api.AgentDetail", "api.LifecycleDetail", "api.RoomDetail"}
	found := 0
	inspectProduct(t, func(at token.Position, node ast.Node) {
		if literal, ok := node.(*ast.CompositeLit); ok && len(literal.Elts) > 0 && literal.Type != nil && slices.Contains(shown, types.ExprString(literal.Type)) {
			found++
			require.Equal(t, "view", filepath.Base(filepath.Dir(at.Filename)), "%s builds an %s", at, types.ExprString(literal.Type))
		}
	})
	require.GreaterOrEqual(t, found, len(shown))
}

// The store calls a transaction's function again after a conflict, so what an abandoned attempt assigned would outlive it.
func TestATransactionAssignsToNothingOutsideItself(t *testing.T) {
	found := 0
	inspectProduct(t, func(at token.Position, node ast.Node) {
		call, ok := node.(*ast.CallExpr)
		if !ok || len(call.Args) == 0 || !runsTransaction.MatchString(types.ExprString(call.Fun)) {
			return
		}
		if fn, ok := call.Args[len(call.Args)-1].(*ast.FuncLit); ok && takesTx.MatchString(types.ExprString(fn.Type)) {
			found++
			require.Empty(t, outerAssignments(fn), "the function at %s must return these", at)
		}
	})
	require.Greater(t, found, 30)
}

var (
	runsTransaction = regexp.MustCompile(`\.(Update|View|Exec|update|retry|changeRoom|list)$`)
	takesTx         = regexp.MustCompile(`^func\(tx \*(store\.)?Tx`)
)

// outerAssignments returns the variables that a function assigns to, or into, without declaring them.
func outerAssignments(fn *ast.FuncLit) (outer []string) {
	declared := []string{"_"}
	use := func(defines bool, targets ...ast.Expr) {
		for _, target := range targets {
			name := variable.FindString(types.ExprString(target))
			if defines {
				declared = append(declared, name)
			} else if !slices.Contains(declared, name) {
				outer = append(outer, name)
			}
		}
	}
	for node := range ast.Preorder(fn) {
		switch node := node.(type) {
		case *ast.Field:
			for _, name := range node.Names {
				use(true, name)
			}
		case *ast.ValueSpec:
			for _, name := range node.Names {
				use(true, name)
			}
		case *ast.RangeStmt:
			use(node.Tok == token.DEFINE, slices.DeleteFunc([]ast.Expr{node.Key, node.Value}, func(e ast.Expr) bool { return e == nil })...)
		case *ast.AssignStmt:
			use(node.Tok == token.DEFINE, node.Lhs...)
		case *ast.IncDecStmt:
			use(false, node.X)
		}
	}
	return outer
}

var variable = regexp.MustCompile(`\w+`)
