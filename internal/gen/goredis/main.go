// Command goredis writes the module goredis: an alias, a constant, a variable or a
// forwarding function for each exported name of the packages that go-redis has too.
// It runs in the root, and only parses them: it knows declarations as they are
// written, and not the types that they resolve to.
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

// outputs has the generated file of each package's directory.
var outputs = map[string]string{
	".":                  "goredis/redis_gen.go",
	"auth":               "goredis/auth/auth_gen.go",
	"logging":            "goredis/logging/logging_gen.go",
	"maintnotifications": "goredis/maintnotifications/maintnotifications_gen.go",
}

func main() {
	for dir, output := range outputs {
		if err := write(dir, output); err != nil {
			log.Fatal(err)
		}
	}
}

func write(dir, output string) error {
	code, err := generate(dir)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(output), 0o755); err != nil {
		return err
	}
	return os.WriteFile(output, code, 0o644)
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
	return m.render(pkg.Name)
}
