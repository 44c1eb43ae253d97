package rules_test

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// compressions returns the places in s that do several things at once.
func compressions(s source) (found []string) {
	note := func(at ast.Node, what string) {
		found = append(found, fmt.Sprintf("%s: %s", s.fset.Position(at.Pos()), what))
	}
	ast.Inspect(s.file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.IfStmt:
			if hasEffect(node.Init) {
				note(node, "an effect in an if's initializer")
			}
		case *ast.SwitchStmt:
			if hasEffect(node.Init) {
				note(node, "an effect in a switch's initializer")
			}
		case *ast.AssignStmt:
			// A spec may declare its few fixtures on one line.
			isFixture := s.isTest() && node.Tok == token.DEFINE
			if isParallel(node) && !isFixture {
				note(node, "a parallel assignment")
			}
		case *ast.BinaryExpr:
			if node.Op == token.LOR && (isAnd(node.X) || isAnd(node.Y)) {
				note(node, "&& and || without brackets")
			}
		}
		return true
	})
	return found
}

// hasEffect reports whether an initializer does more than declare variables.
func hasEffect(init ast.Stmt) bool {
	assign, isAssignment := init.(*ast.AssignStmt)
	declares := isAssignment && assign.Tok == token.DEFINE
	return init != nil && !declares
}

// isParallel reports whether an assignment sets several things, other than by a swap.
func isParallel(assign *ast.AssignStmt) bool {
	if len(assign.Rhs) < 2 {
		return false
	}
	same := func(a, b ast.Expr) bool { return types.ExprString(a) == types.ExprString(b) }
	isSwap := len(assign.Rhs) == 2 && same(assign.Lhs[0], assign.Rhs[1]) && same(assign.Lhs[1], assign.Rhs[0])
	return !isSwap
}

func isAnd(expr ast.Expr) bool {
	binary, ok := expr.(*ast.BinaryExpr)
	return ok && binary.Op == token.LAND
}

var _ = Describe("plain style", func() {
	It("holds in every file", func() {
		var found []string
		for _, s := range sources(os.DirFS(repository)) {
			found = append(found, compressions(s)...)
		}
		if len(found) > 0 {
			Fail("write one effect a line, and name or bracket conditions:\n" + strings.Join(found, "\n"))
		}
	})

	DescribeTable("is told from compressed code",
		func(statement string, faults int) {
			s := parse("x.go", []byte("package x; func f() { "+statement+" }"))
			Expect(compressions(s)).To(HaveLen(faults))
		},
		Entry(nil, "if err := g(); err != nil {}", 0),
		Entry(nil, "if p.busy = busy; p.closed {}", 1),
		Entry(nil, "switch n++; {}", 1),
		Entry(nil, "a, err = g()", 0),
		Entry(nil, "a[i], a[j] = a[j], a[i]", 0),
		Entry(nil, "a, b = 1, 2", 1),
		Entry(nil, "a, b := 1, 2", 1),
		Entry(nil, "x = a || (b && c)", 0),
		Entry(nil, "x = a || b && c", 1),
	)
})
