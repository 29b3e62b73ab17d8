//go:build cgo

package outline

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"revalidate/checkers/testsel/names"
)

// summary is all of an outline but the places of its functions.
func summary(t *testing.T, file, text string) string {
	t.Helper()
	m := Parse(file, []byte(text))
	if m.Opaque != "" {
		t.Fatalf("%q is opaque: %s", text, m.Opaque)
	}
	for i := range m.Parts {
		m.Parts[i].Extents = nil
	}
	return fmt.Sprint(m.Parts)
}

func TestErasedTypesAndLayoutDoNotCount(t *testing.T) {
	for _, pair := range [][2]string{
		{"", "interface I { a: 1 }\nexport type T = I\ndeclare const d: T\nnamespace N { export type U = 1 }\ndeclare module 'm' {}"},
		{"", "import type { A } from './a'\nexport type { B } from './b'\nexport type * from './c'"},
		{"import { a } from './a'", "import { a, type B } from './a'"},
		{"function f(a, b) { return a.c }", "function f(a: 1): void\nfunction f<T>(this: X, a: T, b?: number): a is T { return (a as any)!.c }"},
		{"const a = f([1])", "const a: A = f<A>(<const>[1]) satisfies A"},
		{"class A { x; m() {} }", "abstract class A<T> implements I { declare y: T; private readonly x!: T; abstract n(): void; m(): void; public m() {} }"},
		{"const a = f(1, { b })", "// A comment.\nconst a = f(\n  1, // another\n  {\n    b,\n  },\n);"},
	} {
		if summary(t, "a.ts", pair[0]) != summary(t, "a.ts", pair[1]) {
			t.Errorf("%q differs from %q", pair[0], pair[1])
		}
	}
}

func TestWhatRunsCounts(t *testing.T) {
	for _, pair := range [][2]string{
		{"enum E { A }", "enum E { B, A }"},
		{"namespace N { export const a = 1 }", "namespace N { export const a = 2 }"},
		{"class A { constructor(a) {} }", "class A { constructor(private a) {} }"},
		{"class A { constructor(a) {} }", "class A { constructor(readonly a) {} }"},
		{"class A { declare x: 1 }", "class A { x: 1 }"},
		{"class A { @d x: string }", "class A { @d x: number }"},
		{"@a export class A {}", "@b export class A {}"},
		{"const a = 1", "export const a = 1"},
		{"const a = 1", "let a = 1"},
		{"f([1, 2])", "f([1, , 2])"},
		{"f((a?.b).c)", "f(a?.b.c)"},
		{"f((a + b) * c)", "f(a + b * c)"},
		{"function f() { return a }", "function f() { return\na }"},
		{"function f() { for (a;;) {} }", "function f() { for (;a;) {} }"},
		{"f(`a${b}c`)", "f(`a${b} c`)"},
		{"f(<a>{b} {c}</a>)", "f(<a>{b}{c}</a>)"},
		{"f(<a>{b} {c}</a>)", "f(<a>{b}\n{c}</a>)"},
		{"f(); const a = 1", "const a = 1; f()"},
		{"import { a } from './a'", "import { b as a } from './a'"},
		{"import { type a } from './a'", "import './a'"},
		{"import { a } from './a'; function f() {}", "import { a } from './a'; function f() { a }"},
		{"type T = 1; export default T", "export default T"},
		{"", "/** @jsx h */"},
	} {
		if summary(t, "a.tsx", pair[0]) == summary(t, "a.tsx", pair[1]) {
			t.Errorf("%q is the same as %q", pair[0], pair[1])
		}
	}
}

func TestEffects(t *testing.T) {
	hasEffect := func(text string) bool {
		return slices.ContainsFunc(Parse("a.ts", []byte(text)).Parts, func(p names.Part) bool { return p.Has(names.Effect) })
	}
	for _, text := range []string{
		"const a = 60 * -1, b = `${a}s`, c = { a, d: [b, /x/, f], e() { g() } } as const; function f() { g() }",
		"export class A extends Error { static a = 1; b = f(); [Symbol.iterator]() {} [Symbol.for('a.b')]() {} }",
		"export enum E { A = 1, B }", "export default () => f()", "let a", "import { a } from './a'; export { a }; export * from '..'",
	} {
		if hasEffect(text) {
			t.Errorf("%q has an effect", text)
		}
	}
	for _, text := range []string{
		"f()", "const a = f()", "const a = new Map()", "const a = b; const b = 1", "const a = {}; const b = a.c", "const { a } = {}", "const a = { ...b }",
		"let a = 1; const b = a", "const a = 1n + 1", "const a = {}; const b = `${a}`", "const a = 'a' in 'b'", "const a = { [b]: 1 }", "const a = await b",
		"import { a } from './a'; const b = a", "class A extends B {}", "class A { static a = f() }", "class A { static {} }", "class A { m(@d a) {} }",
		"class A { [Symbol.for(f())]() {} }", "enum E { A = f() }", "import 'package'", "import a from './a.json'", "export function then() {}", "const require = 1",
		"function f() { import('./a') }", "function f() { vi.mock('./a') }", "exports.a = 1", "namespace N { export const a = 1 }",
	} {
		if !hasEffect(text) {
			t.Errorf("%q has no effect", text)
		}
	}
}

func TestUses(t *testing.T) {
	for body, want := range map[string]string{
		"ns.a": ".a", "g(ns)": names.AnyName, "ns[key]": names.AnyName, "require('a')": names.AnyName, "import(key)": names.AnyName,
		"vi.doMock('a')": names.AnyName, "jest.requireActual('a')": names.AnyName, "eval(key)": names.AnyOwnName,
		"this.other": ".other", "injected": ".injected", "error.stack": ReadsStack, "<a />": "factory",
	} {
		m := Parse("a.tsx", []byte("import * as ns from './a'; import { factory } from './b'; const f = () => "+body))
		f := m.Parts[slices.IndexFunc(m.Parts, func(p names.Part) bool { return p.Name == "f" })]
		if uses := strings.Fields(f.Body.Uses); !slices.Contains(uses, want) || body == "ns.a" && slices.Contains(uses, names.AnyName) {
			t.Errorf("%s uses %q, want %s", body, uses, want)
		}
	}
}

func TestVariableCalledStackReadsNoTrace(t *testing.T) {
	p := Parse("a.ts", []byte("function f(stack) { return stack }")).Parts[0]
	if uses := strings.Fields(p.Head.Uses + " " + p.Body.Uses); slices.Contains(uses, ReadsStack) {
		t.Errorf("it uses %q", uses)
	}
}

func TestResolver(t *testing.T) {
	exists := func(file string) bool {
		return slices.Contains([]string{"a.ts", "b/index.js", "c.cjs", "d.js", "d.ts"}, file)
	}
	for _, c := range []struct {
		spec, want         string
		isVite, wantEffect bool
	}{
		{"../a", "a.ts", false, false}, {".", "b/index.js", false, false}, {"../a.js", "a.ts", true, false}, {"../a.js", "a.ts", false, true},
		{"../c", "c.cjs", true, true}, {"../d", "d.js d.ts", true, true}, {"../a/", "", true, true}, {"./none", "", true, true},
	} {
		if files, effect := Resolver(c.isVite)("b/from.ts", c.spec, exists); strings.Join(files, " ") != c.want || (effect != "") != c.wantEffect {
			t.Errorf("%+v gave %q and %q", c, files, effect)
		}
	}
}

// FuzzParse checks that an outline stays within its module, and that a comment at the start moves its functions and changes nothing else.
func FuzzParse(f *testing.F) {
	f.Add("import d, * as ns from './a'\nexport default class<T> extends B { static x = () => <a>{ns.b}</a> }\nexport { d as e }")
	f.Add("namespace N { export class A { m(@d a?: 1) { vi.mock`a` } } }\nexports.f = async function* () { import(a as B) }\nenum E { A = 1 }")
	f.Fuzz(func(t *testing.T, text string) {
		for _, file := range []string{"a.ts", "a.tsx", "a.js"} {
			m := Parse(file, []byte(text))
			for i, p := range m.Parts {
				if p.Owner > i || slices.ContainsFunc(Bodies(&p), func(b Body) bool { return b.Start > b.End || b.End > len(text) }) {
					t.Fatalf("%s: part %d is out of place: %+v", file, i, p)
				}
			}
			if moved := "// c\n" + text; m.Opaque == "" && Parse(file, []byte(moved)).Opaque == "" && summary(t, file, text) != summary(t, file, moved) {
				t.Fatalf("%s: a comment changed the outline", file)
			}
		}
	})
}

func TestOnlyWhatSuitesDeclareIsInsideTests(t *testing.T) {
	const file = "import { a } from './a'\ndescribe('s', () => { it('t', () => a()); %s })\n%s"
	base := OutsideTests("a.ts", fmt.Appendf(nil, file, "", ""))
	for _, c := range []struct {
		inSuite, atTop string
		counts         bool
	}{
		{"it(`u`, async function () { b() })", "// A comment.", false},
		{"context('c', function () { beforeEach(() => b()) })", "describe('d', () => {})", false},
		{"b()", "", true},
		{"it.only('u', () => {})", "", true},
		{"it(b(), () => {})", "", true},
		{"describe('d', (c = b()) => {})", "", true},
		{"", "beforeEach(() => {})", true},
		{"", "it('u', () => {})", true},
	} {
		if counts := OutsideTests("a.ts", fmt.Appendf(nil, file, c.inSuite, c.atTop)) != base; counts != c.counts {
			t.Errorf("%q and %q count: %t, want %t", c.inSuite, c.atTop, counts, c.counts)
		}
	}
	for _, text := range []string{
		"import { a } from './a'; describe('s', () => { it('t', () => %s) })", // the compiler drops an unused import
		"const it = (_, f) => f(); describe('s', () => { it('t', () => %s) })",
	} {
		if OutsideTests("a.ts", fmt.Appendf(nil, text, "a")) == OutsideTests("a.ts", fmt.Appendf(nil, text, "1")) {
			t.Errorf("the test in %q does not count", text)
		}
	}
}

func TestTheFactoryOfAMockCountsEvenIfItNeverRuns(t *testing.T) {
	for text, want := range map[string]bool{"jest.mock('./a', () => %d)": true, "app.get('/', () => %d)": false} {
		head := func(n int) names.Aspect { return Parse("a.js", fmt.Appendf(nil, text, n)).Parts[0].Head }
		if counts := head(1) != head(2); counts != want {
			t.Errorf("the function in %q counts on loading: %t, want %t", text, counts, want)
		}
	}
}
