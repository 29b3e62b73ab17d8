//go:build cgo

package outline

import (
	"slices"
	"strings"
	"testing"

	"revalidate/checkers/testsel/names"
)

func lastNamed(t *testing.T, source, name string) names.Part {
	t.Helper()
	for _, p := range slices.Backward(Parse("pkg/m.py", []byte(source)).Parts) {
		if p.Name == name {
			return p
		}
	}
	t.Fatalf("%q has no part %s", source, name)
	return names.Part{}
}

func TestWhichAspectAnEditChanges(t *testing.T) {
	const source = "def f(a: int, b=1) -> str:\n    'Doc.'\n    return g(a, b)\n"
	before := lastNamed(t, source, "f")
	for _, c := range [][3]string{
		{"g(a, b)", "g( a,\n b, )  # a comment", ""}, {"g(a, b)", "g(b, a)", "body"}, {"g(a, b)", "(g(a, b))", ""}, {"'Doc.'", `"""Doc."""`, ""}, {"b=1", "b=2", "head"}, {"def", "async def", "head"},
		{"return g", "yield g", "head body"}, {"Doc", "Other", "notes"}, {"int", "float", "notes"}, {"-> str", "", "notes"},
	} {
		after, changed := lastNamed(t, strings.Replace(source, c[0], c[1], 1), "f"), ""
		for i, same := range []bool{after.Head == before.Head, after.Body == before.Body, after.Notes == before.Notes} {
			if !same {
				changed += " " + []string{"head", "body", "notes"}[i]
			}
		}
		if strings.TrimSpace(changed) != c[2] {
			t.Errorf("%q for %q changes %q, want %q", c[1], c[0], changed, c[2])
		}
	}
}

func TestUses(t *testing.T) {
	for body, want := range map[string]string{
		"return x.y(a)":                        ".y x",
		"return h":                             "&h h",
		"return getattr(x, 'y')":               ".y getattr x",
		"return getattr(x, a)":                 "&x *member *value getattr x",
		"v = getattr(a, a.k); return v == 1":   "&k *member .k getattr",
		"return getattr(self, a)()":            "*self getattr",
		"global a2; a2 = 1":                    "&a2 *changes a2",
		"return vars(mod)":                     "&mod *member *value ^mod mod vars",
		"return os.sep":                        "&sep &sep@os .sep@os ^sep@os os",
		"from .sub import name; return name()": ".name .sub name",
	} {
		if got := lastNamed(t, "import os\nfrom . import mod\ndef f(self, a):\n    "+body+"\n", "f").Body.Uses; got != want {
			t.Errorf("%s: got %q, want %q", body, got, want)
		}
	}
}

func TestWhatMayHaveAnEffect(t *testing.T) {
	for source, want := range map[string]bool{
		"x = 1": false, "import re\nx = re.compile('a')": false, "import functools\n@functools.cache\ndef x(): pass": false,
		"import pytest\n@pytest.mark.parametrize('a', [make()])\ndef x(a): pass": false, "import unittest\nclass x(unittest.TestCase): pass": false,
		"if __name__ == '__main__':\n    x = main()": false,
		"x = make()": true, "@register\ndef x(): pass": true, "class x(metaclass=M): pass": true, "for x in y: pass": true,
		"import pytest\n@pytest.fixture(autouse=True)\ndef x(): pass": true,
	} {
		if p := lastNamed(t, source+"\n", "x"); p.Has(names.Effect|names.Calls) != want {
			t.Errorf("%q: got %v", source, !want)
		}
	}
}

func TestResolve(t *testing.T) {
	files := strings.Fields("src/pkg/__init__.py src/pkg/types.py src/pkg/sub/__init__.py src/pkg/sub/m.py tests/helper.py")
	for _, c := range [][3]string{
		{"tests/test_a.py", "pkg.sub:m", "src/pkg/__init__.py src/pkg/sub/__init__.py src/pkg/sub/m.py"},
		{"tests/test_a.py", "helper", "tests/helper.py"},
		{"src/pkg/sub/m.py", "..types:T", "src/pkg/__init__.py src/pkg/types.py"},
		{"src/pkg/types.py", "types", ""},
		{"src/pkg/types.py", "django.db:models", "import django.db"},
	} {
		found, effect := Resolve(c[0], c[1], func(file string) bool { return slices.Contains(files, file) })
		if got := strings.Join(found, " ") + effect; got != c[2] {
			t.Errorf("%s in %s: got %q, want %q", c[1], c[0], got, c[2])
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("'Doc.'\nimport a.b as c\nfrom . import *\nX: int = 1\n@d(1)\nclass C(B, k=1):\n    def f(self, *a: int, b=2):\n        return f'{a}'\ntry: import q\nexcept E: q = None\n")
	f.Add("type T = int\nif a:\n    x, (y, *z) = w\nelse:\n    del x.y\nmatch x:\n    case A(b=c): pass\n")
	f.Fuzz(func(t *testing.T, source string) {
		for i, p := range Parse("m.py", []byte(source)).Parts {
			if p.Owner > i || p.Head.Digest.Absent() || p.Extents != nil && p.Extents[0] > p.Extents[1] {
				t.Errorf("part %d is %+v", i, p)
			}
		}
	})
}
