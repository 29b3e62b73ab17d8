package code_test

import (
	"bytes"
	"go/ast"
	gofmt "go/format"
	"go/parser"
	"go/token"
	"go/types"
	"strings"
	"testing"

	"revalidate/internal/region"
	"revalidate/internal/region/regiontest"
)

const goToDamage = `package a

type Kind int

const (
	First Kind = iota
	Second
)

const Greeting = "hello %d"

var Limit, Enabled = 0x10, true

type Point struct {
	X int ` + "`json:\"x\"`" + `
}

func OneLine() int { return 1 }

func Shadowed(Kind string, new int) (Kind2 Kind, _ error) {
	if new > 1 && Kind == "" {
		return First, nil
	}
	return Second, nil
}

func Generic[T any](list []T) (T, bool) {
	var buffer [2]T
	if len(list)-1 < 0 {
		return buffer[0], false
	}
	return list[0], true
}

func (p *Point) Move() {
	p.X = p.X*2 + 1
}
`

func TestDamagedGoCompilesAndIsFormatted(t *testing.T) {
	regions, err := region.Open("a.go", []byte(goToDamage)).Regions()
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range regions {
		damages, err := region.Open("a.go", []byte(goToDamage)).Damages(r.Selector)
		if err != nil || len(damages) == 0 && r.Selector != "Kind" {
			t.Errorf("%s has no damage: %v", r.Selector, err)
		}
		for _, d := range damages {
			files := token.NewFileSet()
			parsed, err := parser.ParseFile(files, "a.go", d.Data, 0)
			if err == nil {
				_, err = new(types.Config).Check("a", files, []*ast.File{parsed}, nil)
			}
			if formatted, _ := gofmt.Source(d.Data); err != nil || !bytes.Equal(formatted, d.Data) || strings.Contains(string(d.Data), "panic") {
				t.Errorf("%s, %s: %v\n%s", r.Selector, d.What, err, d.Data)
			}
		}
	}
}

func FuzzGo(f *testing.F) { regiontest.FuzzFormat(f, "a.go", regiontest.Sample(f, ".go")) }

func TestGoDeclarations(t *testing.T) {
	regiontest.CheckListings(t, "a.go", map[string]regiontest.Listing{
		"kinds": {"package p\nfunc F[T any]() {}\ntype (A int; B[K, V any] struct{})\nfunc (b *B[K, V]) M() {}\nvar x, y = 1, 2\nconst c = 1",
			"F A B B.M x y c", ":own F A B B.M x y c"},
		"shared": {"package p\nfunc init() {}\nvar _ = 1\nfunc init() {}\nfunc _() {}\n", "init _", ":own init _"},
	})
	const group = "package p\nimport (\"io\"; \"os\")\nconst (\n\tA io.T = iota\n\tB\n\t// Doc.\n\tC   // Note.\n)\n"
	regiontest.CheckRenderings(t, "a.go",
		regiontest.Rendering{"package p\n\n// Loose.\n\n// F does.\nfunc F() {} // Note.\n", "F", "// F does.\nfunc F() {} // Note.\n", "package part\n\n// F does.\nfunc F() {} // Note.\n"},
		regiontest.Rendering{group, "C", "\t// Doc.\n\tC // Note.\n", "package part\n\nimport \"io\"\n\nconst (\n\t_ io.T = iota\n\t_\n\t// Doc.\n\tC // Note.\n)\n"},
		regiontest.Rendering{"package p\nvar L1 int\n", "L1", "var L1 int\n", "package part\n\nvar L1 int\n"},
		regiontest.Rendering{"package p\nvar L1 int\n", "L1-L1", "package p\n", "package p\n"},
	)
	regiontest.CheckSyntaxError(t, "a.go", "package p\n//line other.go:90\nfunc (\n", 3, "invalid Go")
}

func TestGoDigests(t *testing.T) {
	inPackage := func(edits map[string]regiontest.Edit) map[string]regiontest.Edit {
		for name, e := range edits {
			edits[name] = regiontest.Edit{e.Selector, "package p\n" + e.Before, "package p\n" + e.After}
		}
		return edits
	}
	const f = "\nfunc F() { rand.Int() }\n"
	regiontest.CheckEdits(t, "a.go", false, inPackage(map[string]regiontest.Edit{
		"moved":           {"F", "func F() {}\nfunc G() {}\n", "func G() { F() }\n\nfunc F() {}"},
		"unused import":   {"F", `import "math/rand"` + f, `import ("os"; "math/rand"; _ "embed")` + f + "var _ = os.Args"},
		"method":          {"T", "type T int\n", "type T int\nfunc (T) M() {}"},
		"realigned":       {"A", "const (\n\tA = 1 // a\n)", "const (\n\tLong = 100\n\tA    = 1   // a\n)"},
		"constant after":  {"B", "const (\nA = iota\nB\n)", "const (\nA = iota\nB\nC\n)"},
		"function is new": {":own", "\n// Loose.\n\nfunc F() {}\n", "\nfunc G() {}\n\n// Loose.\n\nfunc F() {}\n"},
	}))
	regiontest.CheckEdits(t, "a.go", true, inPackage(map[string]regiontest.Edit{
		"doc":                {"F", "// a\nfunc F() {}", "// b\nfunc F() {}"},
		"group doc":          {"A", "// a\nconst (A = 1)", "// b\nconst (A = 1)"},
		"keyword":            {"A", "const (A = 1)", "var (A = 1)"},
		"directive":          {"s", "//go:embed a\n\nvar s string", "//go:embed b\n\nvar s string"},
		"second init":        {"init", "func init() {}\nfunc init() { a() }", "func init() {}\nfunc init() { b() }"},
		"second name":        {"b", "var a, b = 1,\n2", "var a, b = 1,\n3"},
		"iota":               {"B", "const (\nA = iota\nB\n)", "const (\nA = iota\nX\nB\n)"},
		"written iota":       {"B", "const (\nB = iota\n)", "const (\nA = 1\nB = iota\n)"},
		"repeated":           {"B", "const (\nA = 1\nB\n)", "const (\nA = 2\nB\n)"},
		"repeated type":      {"B", "const (\nA T = 1\nB\n)", "const (\nA U = 1\nB\n)"},
		"repeated import":    {"B", "import \"a/x\"\nconst (\nA = x.V\nB\n)", "import \"b/x\"\nconst (\nA = x.V\nB\n)"},
		"import":             {"F", `import "math/rand"` + f, `import "math/rand/v2"` + f},
		"named import":       {"F", `import rand "a"` + f, `import rand "b"` + f},
		"unexpected name":    {"F", `import "example.com/a"` + f, `import "example.com/b"` + f},
		"version as a name":  {"V", "import \"a/core/v1\"\nvar V v1.T\nvar _ = core.X", "import \"b/core/v1\"\nvar V v1.T\nvar _ = core.X"},
		"name of a variable": {"V", "import \"a.org/x\"\nvar V y.T\nfunc F(x T) { x.M() }", "import \"b.org/x\"\nvar V y.T\nfunc F(x T) { x.M() }"},
		"dot import":         {"V", "import . \"a\"\nvar V = X", "import . \"b\"\nvar V = X"},
		"cgo":                {"V", "// int x = 1;\nimport \"C\"\nvar V = C.x", "// int x = 2;\nimport \"C\"\nvar V = C.x"},
		"blank import":       {":own", "import _ \"a\"" + f, "import _ \"b\"" + f},
	}))
}

func FuzzGoDamage(f *testing.F) { regiontest.FuzzArtifact(f, "a.go", "Shadowed", nil, goToDamage) }
