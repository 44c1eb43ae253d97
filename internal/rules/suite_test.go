// Package rules_test checks the shape of the source: that imports point down, and that
// the code is written plainly.
package rules_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

const repository = "../.."

func TestRules(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "rules")
}

// A source is one parsed file.
type source struct {
	path string // from the repository's root, with forward slashes
	file *ast.File
	fset *token.FileSet
}

func (s source) isTest() bool { return strings.HasSuffix(s.path, "_test.go") }

// parse parses text as the file at path.
func parse(path string, text []byte) source {
	GinkgoHelper()
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, path, text, parser.ParseComments|parser.SkipObjectResolution)
	Expect(err).NotTo(HaveOccurred())
	return source{path: path, file: file, fset: fset}
}

// sources parses the Go files of every module.
func sources(tree fs.FS) (all []source) {
	GinkgoHelper()
	err := fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		isHidden := path != "." && strings.HasPrefix(entry.Name(), ".")
		if isHidden && entry.IsDir() {
			return fs.SkipDir
		}
		if filepath.Ext(path) != ".go" {
			return nil
		}
		text, err := fs.ReadFile(tree, path)
		all = append(all, parse(path, text))
		return err
	})
	Expect(err).NotTo(HaveOccurred())
	Expect(all).NotTo(BeEmpty())
	return all
}
