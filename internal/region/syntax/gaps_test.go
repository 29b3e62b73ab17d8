//go:build cgo

package syntax

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

// newSyntax has valid declarations that a grammar rejects, or that the grammars of 2024 did.
// Each is one symbol, called x, and is tested between two others.
var newSyntax = map[string][]string{
	"a.ts": {
		"interface x {\n  (): void\n  /** Doc. */\n  <T>(a: T): T\n  // Why.\n  <T, U>(a: T): U\n}",
		"const x: {\n  <A>(a: A): B<A>\n  <A>(): A\n} = make",
		"interface x<in out T, out U = 1> { a: T }",
		"interface x {\n  name: string\n  in: string\n}",
		"type x = import('m').T<1>[]",
		"type x = `a\\`${T}\\\\`",
		"function x() { f<['a'?]>(b) }",
		"const x = load<typeof import('m')>()",
		"const x = sql<{ a: Set<1> }>`select`",
		"function x(using: 1) { if (using) return { using } }",
	},
	"a.tsx": {"function x() { return <a href=\"?a=1&b=2\">c & d</a> }"},
	"a.js":  {"function x() { using a = open() }", "const x = (a: number): string => ''"},
	"a.py":  {"def x[T = int](): pass", "class x[T: int = int, *Ts = *tuple[int]]: pass", "x = t'{a}'"},
	"a.rs": {
		"fn x() { let p = &raw const a; }",
		"fn x() { f((#[cfg(a)] b, c), str![\"}\"]); }",
		"fn x<T>() -> impl Sized + use<T> { let S { #[cfg(a)] b, .. } = c; }",
		"static x: A<-1> = a;",
	},
}

// between returns a declaration with a function before it and another after it.
func between(path, declaration string) []string {
	function := map[string]string{"a.py": "def NAME(): pass\n", "a.rs": "fn NAME() {}\n"}[path]
	if function == "" {
		function = "function NAME() {}\n"
	}
	return []string{strings.Replace(function, "NAME", "before", 1), declaration + "\n", strings.Replace(function, "NAME", "after", 1)}
}

// texts returns the text of each symbol.
func texts(tree *Tree) (all []string) {
	for _, s := range tree.Symbols() {
		all = append(all, string(tree.Source[s.Start:s.End]))
	}
	return all
}

func mustParse(t *testing.T, path, source string) *Tree {
	t.Helper()
	tree, err := Of(path).Parse([]byte(source))
	if err != nil {
		t.Fatalf("%s: %v, in:\n%s", path, err, source)
	}
	return tree
}

func TestNewSyntaxStaysInItsSymbol(t *testing.T) {
	for path, declarations := range newSyntax {
		for _, declaration := range declarations {
			want := between(path, declaration)
			tree := mustParse(t, path, strings.Join(want, ""))
			if got := texts(tree); !slices.Equal(got, want) || tree.Symbols()[1].Name != "x" {
				t.Errorf("%s: the symbols are %q, want %q", path, got, want)
			}
		}
	}
}

func TestMaskedWordsStayInTheirSymbolOrImport(t *testing.T) {
	for _, c := range []struct{ path, source, want string }{
		{"a.ts", "export type * from 'a'\nimport defer * as b from 'b'\n", "import defer * as b from 'b'"},
		{"a.ts", "abstract class C {\n  abstract override a: 1\n}\n", "  abstract override a: 1\n"},
		{"a.ts", "class C {\n  static accessor a = 1\n}\n", "  static accessor a = 1\n"},
		{"a.py", "lazy import a\n", "lazy import a"},
		{"a.py", "lazy from a import b\n", "lazy from a import b"},
		{"a.rs", "unsafe extern \"C\" {\n  safe fn a();\n}\n", "  safe fn a();\n"},
		{"a.rs", "extern \"C\" {\n  pub type A;\n}\n", "  pub type A;\n"},
		{"a.rs", "#!/usr/bin/env cargo\n---\n[dependencies]\n---\n/// Doc.\nfn main() {}\n", "/// Doc.\nfn main() {}\n"},
	} {
		tree := mustParse(t, c.path, c.source)
		got := texts(tree)
		for statement := range tree.Imports() {
			got = append(got, tree.Text(statement))
		}
		if !slices.Contains(got, c.want) {
			t.Errorf("%s: %q is not among %q", c.path, c.want, got)
		}
	}
}

func TestMaskInTheWrongPlaceIsWithdrawn(t *testing.T) {
	// The first line needs a mask. A semicolon before "<T>" would end x early, and "import" is a call here.
	const x, y = "const x = f\n  <T>(1)\n", "const y = import('m').then(g)\n"
	tree := mustParse(t, "a.ts", "export type * from 'a'\n"+x+y)
	if got := texts(tree); !slices.Equal(got, []string{x, y}) {
		t.Errorf("the symbols are %q", got)
	}
	imports := false
	tree.Root.Walk(func(n *Node) bool {
		imports = imports || tree.Text(n.Child("function")) == "import"
		return true
	})
	if !imports {
		t.Error("the call of import is not in the tree")
	}
}

func TestErrorWithUncertainBoundsLeavesNoTree(t *testing.T) {
	for _, c := range []struct{ path, source string }{
		{"a.ts", "function f() { if (a) {\n}\nfunction g() {}\n"},
		{"a.ts", "function f() { a() } }\nfunction g() {}\n"},
		{"a.ts", "function f() { a( }\nfunction g() { ) }\n"},
		{"a.ts", "function f() { return 'a }\nfunction g() {}\n"},
		{"a.ts", "function f() { return `a }\nfunction g() {}\n"},
		{"a.ts", "class C { a() {} % b() {} }\n"},
		{"a.ts", "namespace N { function a() {} % % }\n"},
		{"a.ts", "import { a b } from 'm'\n"},
		{"a.js", "<<<<<<< ours\nfunction f() {}\n=======\nfunction g() {}\n>>>>>>> theirs\n"},
		{"a.py", "def f(): return $ 1\n"},
		{"a.py", "def f[T(): pass\ndef g(): pass\n"},
		{"a.rs", "fn f() { a(\nfn g() {}\n"},
		{"a.rs", "impl S { fn f() {} % }\n"},
		{"a.c", "int f() { return $ % ; }\n"},
	} {
		_, err := Of(c.path).Parse([]byte(c.source))
		if failure, ok := errors.AsType[*Error](err); !ok || failure.Offset < 0 {
			t.Errorf("%s: the error is %v, for:\n%s", c.path, err, c.source)
		}
	}
}

// FuzzDamagedBody puts any text that cannot end a function inside one. The file must then have
// no tree, or the same three functions with all of that text in the second.
func FuzzDamagedBody(f *testing.F) {
	for _, text := range []string{"", "% %", "a(", "{", "'", "`${", "\n  <T>(a)", "import('m').a b", "#[a] ]", "\nfunction g() {", "a<b>`c`"} {
		f.Add(text, true)
		f.Add(text, false)
	}
	f.Fuzz(func(t *testing.T, text string, isRust bool) {
		if strings.Contains(text, "}") {
			return
		}
		path, opening := "a.ts", "function x() {\n"
		if isRust {
			path, opening = "a.rs", "fn x() {\n"
		}
		want := between(path, opening+text+"\n}")
		if tree, err := Of(path).Parse([]byte(strings.Join(want, ""))); err == nil && !slices.Equal(texts(tree), want) {
			t.Errorf("the symbols are %q, want %q", texts(tree), want)
		}
	})
}

// FuzzParse checks that a tree keeps the original source, and that two symbols are either nested or apart.
func FuzzParse(f *testing.F) {
	for path, declarations := range newSyntax {
		for _, declaration := range declarations {
			f.Add(path, strings.Join(between(path, declaration), ""))
		}
	}
	f.Fuzz(func(t *testing.T, path, source string) {
		if Of(path) == nil {
			return
		}
		tree, err := Of(path).Parse([]byte(source))
		if err != nil {
			return
		}
		if string(tree.Source) != source {
			t.Fatalf("the source became %q", tree.Source)
		}
		symbols := tree.Symbols()
		for i, s := range symbols {
			if s.Start < 0 || s.Start > s.End || s.End > len(source) {
				t.Fatalf("%s is at %d-%d", s.Name, s.Start, s.End)
			}
			for _, later := range symbols[i+1:] {
				if later.Start < s.End && (later.Start < s.Start || later.End > s.End) {
					t.Fatalf("%s and %s overlap", s.Name, later.Name)
				}
			}
		}
	})
}
