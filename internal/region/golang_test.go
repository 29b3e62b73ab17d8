package region

import "testing"

func TestGoDeclarations(t *testing.T) {
	checkListings(t, "a.go", map[string]listing{
		"kinds": {"package p\nfunc F[T any]() {}\ntype (A int; B[K, V any] struct{})\nfunc (b *B[K, V]) M() {}\nvar x, y = 1, 2\nconst c = 1",
			"F A B B.M x y c", ":own F A B B.M x y c"},
		"shared": {"package p\nfunc init() {}\nvar _ = 1\nfunc init() {}\nfunc _() {}\n", "init _", ":own init _"},
	})
	const group = "package p\nimport (\"io\"; \"os\")\nconst (\n\tA io.T = iota\n\tB\n\t// Doc.\n\tC   // Note.\n)\n"
	checkRenderings(t, "a.go",
		rendering{"package p\n\n// Loose.\n\n// F does.\nfunc F() {} // Note.\n", "F", "// F does.\nfunc F() {} // Note.\n", "package part\n\n// F does.\nfunc F() {} // Note.\n"},
		rendering{group, "C", "\t// Doc.\n\tC // Note.\n", "package part\n\nimport \"io\"\n\nconst (\n\t_ io.T = iota\n\t_\n\t// Doc.\n\tC // Note.\n)\n"},
		rendering{"package p\nvar L1 int\n", "L1", "var L1 int\n", "package part\n\nvar L1 int\n"},
		rendering{"package p\nvar L1 int\n", "L1-L1", "package p\n", "package p\n"},
	)
	checkSyntaxError(t, "a.go", "package p\n//line other.go:90\nfunc (\n", 3, "invalid Go")
}

func TestGoDigests(t *testing.T) {
	inPackage := func(edits map[string]edit) map[string]edit {
		for name, e := range edits {
			edits[name] = edit{e.selector, "package p\n" + e.before, "package p\n" + e.after}
		}
		return edits
	}
	const f = "\nfunc F() { rand.Int() }\n"
	checkEdits(t, "a.go", false, inPackage(map[string]edit{
		"moved":           {"F", "func F() {}\nfunc G() {}\n", "func G() { F() }\n\nfunc F() {}"},
		"unused import":   {"F", `import "math/rand"` + f, `import ("os"; "math/rand"; _ "embed")` + f + "var _ = os.Args"},
		"method":          {"T", "type T int\n", "type T int\nfunc (T) M() {}"},
		"realigned":       {"A", "const (\n\tA = 1 // a\n)", "const (\n\tLong = 100\n\tA    = 1   // a\n)"},
		"constant after":  {"B", "const (\nA = iota\nB\n)", "const (\nA = iota\nB\nC\n)"},
		"function is new": {":own", "\n// Loose.\n\nfunc F() {}\n", "\nfunc G() {}\n\n// Loose.\n\nfunc F() {}\n"},
	}))
	checkEdits(t, "a.go", true, inPackage(map[string]edit{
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
