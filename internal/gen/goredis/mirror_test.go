package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestGen(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "gen/goredis")
}

// mirrorOf returns the generated code for a package of one file, on one line.
func mirrorOf(source string) (string, error) {
	dir := GinkgoT().TempDir()
	Expect(os.WriteFile(filepath.Join(dir, "a.go"), []byte("package redis\n"+source), 0o600)).To(Succeed())
	code, err := generate(dir)
	return strings.Join(strings.Fields(string(code)), " "), err
}

var _ = Describe("The generator", func() {
	It("gives the code that is checked in", func() {
		const root = "../../.."
		for dir, output := range outputs {
			want, err := generate(filepath.Join(root, dir))
			Expect(err).NotTo(HaveOccurred())
			got, err := os.ReadFile(filepath.Join(root, output))
			Expect(err).NotTo(HaveOccurred())
			Expect(strings.Split(string(got), "\n")).To(BeComparableTo(strings.Split(string(want), "\n")),
				output+" is stale: run go generate .")
		}
	})

	DescribeTable("mirrors",
		func(source, want string) { Expect(mirrorOf(source)).To(HaveSuffix(rootPath + `" ) ` + want)) },
		Entry("a type, with its comment",
			"// T is old.\n//\n// Deprecated: use U.\ntype T struct{}", "// T is old. // // Deprecated: use U. type T = redwing.T"),
		Entry("a generic type",
			"type M[K comparable, V any] map[K]V", "type M[K comparable, V any] = redwing.M[K, V]"),
		Entry("constants as constants",
			"const (a = iota; B; C)", "const ( B = redwing.B C = redwing.C )"),
		Entry("a variable",
			"var a, B = 1, 2", "var B = redwing.B"),
		Entry("a variadic function",
			"func F(_, b int, c ...string) {}", "func F(arg0, b int, c ...string) { redwing.F(arg0, b, c...) }"),
		Entry("a generic function",
			"func F[T ~int | ~uint](T) (T, error)", "func F[T ~int | ~uint](arg0 T) (T, error) { return redwing.F[T](arg0) }"),
		Entry("a parameter of an unexported function type",
			"func F(do step) {}; type step func() error; type other func()", "func F(do step) { redwing.F(do) } type step = func() error"),
		Entry("no method and nothing unexported",
			"type T int; func (T) M() {}; func f() {}; type u int", "type T = redwing.T"),
	)

	It("imports only what signatures mention", func() {
		Expect(mirrorOf(`import ("os"; t "time"); func F(d t.Duration) { os.Exit(1) }`)).
			To(ContainSubstring(`import ( t "time" redwing`))
	})

	It("refuses a signature that mentions an internal package", func() {
		_, err := mirrorOf(`import "` + rootPath + `/internal/pool"; func F() *pool.Conn`)
		Expect(err).To(MatchError(ContainSubstring("signature of F mentions " + rootPath + "/internal/pool")))
	})
})
