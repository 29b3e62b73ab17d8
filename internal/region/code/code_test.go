package code_test

import (
	"strings"
	"testing"

	"revalidate/internal/region"
	"revalidate/internal/region/regiontest"
)

func codeSamples() map[string]regiontest.Listing {
	return map[string]regiontest.Listing{
		"a.py": {Text: "import os\nRATE: int = 2\na, b = 1, 2\n\n# Doc.\n@cache\ndef f(x=1):\n    def inner(): pass\n    return x + 1\n\n" +
			"class C(B):\n    size = 3\n    @property\n    def m(self): return 1\n    @m.setter\n    def m(self, v): pass\n    class D:\n        async def n(self): pass\n" +
			"if os.name:\n    def g(): pass\nelse:\n    g = None\nos.x = 1\n",
			Regions: "RATE f C C.size C.m C.D C.D.n g"},
		"a.jsx": {Text: "import x from 'x'\n/** Doc. */\nexport function f() { return <b>{x}</b> }\nconst a = 1, g = () => 2, {c} = x;\n" +
			"class C { static n = 1; #p() {} get v() { return 1 } [x]() {} }\nexports.h = function () {}\nexport default function () {}\nx.y = 1\n",
			Regions: "f a g C C.n C.#p C.v h default"},
		"a.ts": {Text: "export function f(a: string): void;\nexport function f(a: unknown) {}\ninterface I { m(): void }\ntype T = 1\nenum E { A }\n" +
			"@Component()\nexport abstract class C<T> {\n  @Input()\n  name = '';\n  @Log()\n  m() {}\n  abstract n(): void;\n}\nnamespace N { export const k = 1 }\ndeclare const d: 1;\n",
			Regions: "f I T E C C.name C.m C.n N N.k d"},
		"a.tsx": {Text: "export const App = (p: {n: number}) => <p>{p.n}</p>\n", Regions: "App"},
		"a.rs": {Text: "use std::fmt;\n/// Doc.\n#[derive(Debug)]\npub struct S<T>(T);\nconst N: u8 = 1;\nimpl<T> S<T> {\n    #[inline]\n    fn new() {}\n}\n" +
			"impl fmt::Display for other::U { fn fmt() {} }\ntrait R { fn r(); }\nmod m { fn f() {} }\nmacro_rules! mac { () => {} }\n",
			Regions: "S N S.new U U.fmt R R.r m m.f mac"},
		"a.java": {Text: "package p;\n/** Doc. */\n@Entity\nclass C {\n  int a = 1, b;\n  C() {}\n  @Override void m() {}\n  void m(int i) {}\n  enum E { X; void e() {} }\n}\nrecord R(int x) {}\n",
			Regions: "C C.a C.b C.C C.m C.E C.E.e R"},
		"a.c": {Text: "#include <x.h>\n#define N 1\nstruct s { int a; };\ntypedef int t;\nstatic int *f(void);\nint v = 2;\n#ifdef X\n/* Doc. */\nstatic int *f(void) { return 0; }\n#endif\nint (*p)(void);\n",
			Regions: "N s s.a t f v p"},
		"a.cpp": {Text: "namespace n {\ntemplate <class T> class B {\n public:\n  int size() const;\n  ~B() {}\n  bool operator==(B) { return true; }\n  struct In { int i; };\n};\n" +
			"template <class T> int B<T>::size() const { return 1; }\nint &Other::get() { return v; }\n}\n",
			Regions: "B B.size B.~B B.operator== B.In B.In.i Other.get"},
		"a.cs": {Text: "using System;\nnamespace N {\n  /// <summary>Doc.</summary>\n  [Serializable]\n  class C {\n    int n = 1;\n    int P { get; set; }\n    [Fact] void M() {}\n  }\n  enum E { A }\n}\n",
			Regions: "C C.n C.P C.M E"},
		"a.rb": {Text: "LIMIT = 1\nmodule M\n  # Doc.\n  class C < B\n    def ok?; true; end\n    def self.make\n      1\n    end\n    private def hid; end\n    def [](i); end\n    class << self\n      def one; end\n    end\n  end\nend\n",
			Regions: "LIMIT M M.C M.C.ok? M.C.make M.C.hid M.C.[] M.C.one"},
	}
}

func TestCodeSymbols(t *testing.T) {
	for path, want := range codeSamples() {
		t.Run(path, func(t *testing.T) {
			if regions, _ := regiontest.CheckInvariants(t, path, want.Text); regiontest.Selectors(regions) != want.Regions {
				t.Errorf("got  %s\nwant %s\n%s", regiontest.Selectors(regions), want.Regions, region.Open(path, []byte(want.Text)).Widened(""))
			}
		})
	}
}

func TestWhatIsPartOfASymbol(t *testing.T) {
	for _, e := range []struct {
		path, selector, old, replacement string
		changes                          bool
	}{
		{"a.py", "f", "@cache", "@other", true},
		{"a.py", "f", "# Doc.", "# Else.", true},
		{"a.py", "f", "RATE: int = 2\n", "RATE = 3\n\n\n", false},
		{"a.py", "C.m", "v): pass", "v): v()", true},
		{"a.py", "C.m", "size = 3", "size = 4", false},
		{"a.jsx", "f", "from 'x'", "from 'y'", true},
		{"a.jsx", "h", "from 'x'", "from 'y'", false},
		{"a.jsx", "f", "Doc.", "Else.", true},
		{"a.ts", "C.m", "@Log", "@Other", true},
		{"a.ts", "C.name", "@Log", "@Other", false},
		{"a.ts", "f", "a: string", "a: number", true},
		{"a.rs", "S", "Doc.", "Else.", true},
		{"a.rs", "S.new", "inline", "cold", true},
		{"a.rs", "N", "Debug", "Clone", false},
		{"a.java", "C.m", "@Override", "@Test", true},
		{"a.c", "f", "Doc.", "Else.", true},
		{"a.cpp", "B", "return 1", "return 2", true},
		{"a.cs", "C", "Doc.", "Else.", true},
		{"a.cs", "C.P", "Fact", "Theory", false},
		{"a.rb", "M.C", "Doc.", "Else.", true},
	} {
		text := codeSamples()[e.path].Text
		regiontest.CheckEdits(t, e.path, e.changes, map[string]regiontest.Edit{e.path + " " + e.old: {e.selector, text, strings.Replace(text, e.old, e.replacement, 1)}})
	}
}

func TestUnknownSyntaxWidensToTheFile(t *testing.T) {
	const text = "def f(): return 1\n\ndef g(): return $ 2\n"
	regiontest.CheckEdits(t, "a.py", true, map[string]regiontest.Edit{"elsewhere": {"f", text, strings.Replace(text, "2", "3", 1)}})
	d := region.Open("a.py", []byte(text))
	if why := d.Widened("f"); !strings.HasPrefix(why, "line 3: the Python grammar") || d.Widened("L1") != "" {
		t.Errorf("the notice is %q", why)
	}
	if _, err := d.Find("absent"); err == nil {
		t.Error("a name that is not in the file was found")
	}
}

func TestCodeDamageStaysInItsSymbol(t *testing.T) {
	for _, c := range []struct{ path, selector, other, want string }{
		{"a.py", "f", "C", "    return\n    def inner"},
		{"a.py", "f", "RATE", "x - 1"},
		{"a.jsx", "C.v", "g", "return undefined;"},
		{"a.rs", "N", "S", "u8 = 2"},
		{"a.cpp", "B.operator==", "B.size", "return false"},
		{"a.rb", "M.C.make", "LIMIT", "      return\n      1"},
	} {
		d, other := regiontest.Find(t, c.path, codeSamples()[c.path].Text, c.other)
		damages, err := d.Damages(c.selector)
		var all strings.Builder
		for _, damage := range damages {
			all.WriteString(string(damage.Data))
			if _, after := regiontest.Find(t, c.path, string(damage.Data), c.other); after.Digest != other.Digest {
				t.Errorf("%s: %s reached #%s", c.path, damage.What, c.other)
			}
		}
		if err != nil || !strings.Contains(all.String(), c.want) {
			t.Errorf("%s: error %v, and no %q in:\n%s", c.path, err, c.want, all.String())
		}
	}
}

func FuzzCode(f *testing.F) {
	for path, sample := range codeSamples() {
		f.Add(path, sample.Text)
	}
	f.Fuzz(func(t *testing.T, path, text string) {
		if _, known := codeSamples()[path]; !known {
			return
		}
		d := region.Open(path, []byte(text))
		if _, err := d.Regions(); err != nil && strings.HasPrefix(err.Error(), "the parser failed") {
			t.Fatal(err)
		} else if err == nil {
			regiontest.CheckInvariants(t, path, text)
			_, _ = d.Damages("") // it must not panic
		}
	})
}
