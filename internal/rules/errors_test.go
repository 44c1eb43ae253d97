package rules_test

import (
	"fmt"
	"go/ast"
	"go/types"
	"os"
	"path"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// makersOfCauses make errors that reach a caller only within another, or not at all.
var makersOfCauses = []string{
	"commands_connection.go",
	"internal/batch/nudge.go", "internal/batch/run.go",
	"internal/codec",
	"internal/pubsub/event.go", "internal/pubsub/handover.go",
	"internal/redisurl/cache.go", "internal/redisurl/params.go", "internal/redisurl/values.go",
	"internal/sentinel/group.go", "internal/sentinel/verify.go", "internal/sentinel/view.go",
}

// unmarkedErrors returns the errors of s that neither begin with "redis: " nor with the error that they wrap.
func unmarkedErrors(s source) (found []string) {
	for node := range ast.Preorder(s.file) {
		call, ok := node.(*ast.CallExpr)
		if !ok || !slices.Contains([]string{"errors.New", "fmt.Errorf"}, types.ExprString(call.Fun)) {
			continue
		}
		text := types.ExprString(call.Args[0])[1:] // without the quotation mark
		if !strings.HasPrefix(text, "redis: ") && !strings.HasPrefix(text, "%w") {
			found = append(found, fmt.Sprint(s.fset.Position(call.Pos())))
		}
	}
	return found
}

// By that prefix, package errkind tells the client's errors from a program's own.
var _ = Describe(`The client's errors begin with "redis: "`, func() {
	It("in every file", func() {
		var found []string
		for _, s := range sources(os.DirFS(repository)) {
			dir := path.Dir(s.path)
			isExempt := s.isTest() || slices.Contains(makersOfCauses, dir) || slices.Contains(makersOfCauses, s.path)
			if rowOf(dir) >= 0 && !isExempt {
				found = append(found, unmarkedErrors(s)...)
			}
		}
		Expect(found).To(BeEmpty())
	})

	It("by a check that finds one which does not", func() {
		s := parse("a.go", []byte(`package a; var a, b = errors.New("redis: x"), fmt.Errorf("y")`))
		Expect(unmarkedErrors(s)).To(HaveLen(1))
	})
})
