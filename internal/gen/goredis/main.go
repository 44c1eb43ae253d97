// Command goredis writes goredis/redis_gen.go: an alias, a constant, a variable
// or a forwarding function for each exported name of the root package. It runs
// in the root, and only parses it: it knows declarations as they are written, and
// not the types that they resolve to.
package main

import (
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"log"
	"os"
	"path/filepath"
)

const output = "goredis/redis_gen.go"

func main() {
	code, err := generate(".")
	if err != nil {
		log.Fatal(err)
	}
	if err := os.WriteFile(output, code, 0o644); err != nil {
		log.Fatal(err)
	}
}

// generate returns the mirror of the package in dir.
func generate(dir string) ([]byte, error) {
	pkg, err := build.ImportDir(dir, 0)
	if err != nil {
		return nil, err
	}
	m := newMirror()
	for _, name := range pkg.GoFiles {
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(dir, name), nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		for _, decl := range file.Decls {
			switch decl := decl.(type) {
			case *ast.FuncDecl:
				err = m.addFunc(file, decl)
			case *ast.GenDecl:
				err = m.addGroup(file, decl)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return m.render()
}
