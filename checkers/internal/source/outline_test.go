//go:build cgo

package source

import (
	"reflect"
	"strings"
	"testing"

	"revalidate/depgraph"
)

const (
	python     = "RATE = 1\n\n@wrap\ndef f(x=1):\n    \"\"\"Doc.\"\"\"\n    if x:\n        a()\n        b()\n    return 'a b'\n\nclass C:\n    n = 1\n    def m(self): return 2\n"
	typescript = "export const api = { get: (a = 1) => `a ${a}` }\nfunction f() { return /a b/ }\nfunction g() { return import('./a') }\nclass C { n = 1; m() { return <T>2 } }\n"
)

// changed names what differs between two outlines: bodies by their symbol, and "top" for all else.
func changed(a, b *Outline) string {
	var names []string
	top := a.rest != b.rest || a.Opaque != b.Opaque || len(a.Symbols) != len(b.Symbols)
	for i := 0; !top && i < len(a.Symbols); i++ {
		if top = a.Symbols[i].head != b.Symbols[i].head; a.Symbols[i].body != b.Symbols[i].body {
			names = append(names, a.Symbols[i].Name)
		}
	}
	if top {
		return "top"
	}
	return strings.Join(names, " ")
}

func TestWhatAnEditChanges(t *testing.T) {
	for _, e := range []struct{ path, old, replacement, want string }{
		{"a.py", "RATE = 1\n", "# Why.\nRATE  =  1  # How.\n\n", ""},
		{"a.py", "        a()\n", "        # Why.\n        a( )\n", ""},
		{"a.py", "        b()", "    b()", "f"},
		{"a.py", "'a b'", "'a  b'", "f"},
		{"a.py", "return 2", "return 3", "C.m"},
		{"a.py", "return 2", "yield 2", "top"},
		{"a.py", "Doc.", "Else.", "top"},
		{"a.py", "x=1", "x=2", "top"},
		{"a.py", "@wrap", "@other", "top"},
		{"a.py", "n = 1", "n = 2", "top"},
		{"a.py", "RATE", "# coding: latin-1\nRATE", "top"},
		{"a.py", "return 2", "return $", "top"},
		{"a.ts", "`a ${a}`", "`a  ${a}`", "api"},
		{"a.ts", "a = 1", "a = 2", "top"},
		{"a.ts", "/a b/", "/a  b/", "f"},
		{"a.ts", "return /a", "return\n/a", "f"},
		{"a.ts", "./a", "./b", "top"},
		{"a.ts", "<T>2", "<T>3", "C.m"},
		{"a.ts", "function f", "/** Doc. */\nfunction f", ""},
		{"a.ts", "function f", "/** @jsx job */\nfunction f", "top"},
	} {
		text := map[string]string{"a.py": python, "a.ts": typescript}[e.path]
		if got := changed(Parse(e.path, []byte(text)), Parse(e.path, []byte(strings.Replace(text, e.old, e.replacement, 1)))); got != e.want {
			t.Errorf("%q for %q changes %q, want %q", e.replacement, e.old, got, e.want)
		}
	}
}

func TestEditsToSyntaxThatTheGrammarDoesNotKnow(t *testing.T) {
	const text = "export type * from './a'\nfunction f() { return sql<{ a: 1 }>`b` }\nfunction g() { type C<out D> = D; return 1 }\nfunction job() { return 2 }\n"
	before := Parse("a.ts", []byte(text))
	for _, e := range []struct{ old, replacement, want string }{
		{"return 2", "return 3", "job"},
		{"type *", "     *", "top"},
		{"a: 1", "a: 2", "f"},
		// What could not be parsed may hold an import, so its function counts as part of the top level.
		{"out D", "in D", "top"},
		{"return 1", "return 3", "top"},
	} {
		if got := changed(before, Parse("a.ts", []byte(strings.Replace(text, e.old, e.replacement, 1)))); got != e.want {
			t.Errorf("%q for %q changes %q, want %q", e.replacement, e.old, got, e.want)
		}
	}
}

// Receipts store these digests, so a change to one makes every test that loads such a module run again.
func TestDigestsAreThoseOfTheFirstRelease(t *testing.T) {
	const loops = "const url = import.meta.url\nfunction f() { for (i = 0; i < 2; i++) {} for (let j;;) {} }\n"
	for _, c := range []struct{ path, text, want string }{
		{"a.py", python, "xxh3-128:d4bbe6f3f18f2e93ff2d1c53e19abe8e"},
		{"a.ts", typescript + loops, "xxh3-128:cf4f95c934b4fbce95d93d2a2628513a"},
		{"a.js", loops, "xxh3-128:f4f9d0b4504691ddffd18f8080a962c3"},
	} {
		o := Parse(c.path, []byte(c.text))
		fields := []string{o.rest.String()}
		for _, s := range o.Symbols {
			fields = append(fields, s.Name, s.head.String(), s.body.String())
		}
		if got := depgraph.SumFields(fields...).String(); got != c.want {
			t.Errorf("%s: got %s, want %s", c.path, got, c.want)
		}
	}
}

func FuzzOutline(f *testing.F) {
	f.Add(python, true)
	f.Add(typescript, false)
	f.Fuzz(func(t *testing.T, text string, isPython bool) {
		o := Parse(map[bool]string{true: "a.py", false: "a.ts"}[isPython], []byte(text))
		if again := decode(o.encode()); again.encode() != o.encode() || !reflect.DeepEqual(again.Symbols, o.Symbols) {
			t.Fatalf("stored as %+v, read as %+v", o, again)
		}
	})
}
