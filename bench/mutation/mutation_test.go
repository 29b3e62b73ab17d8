package mutation

import (
	"go/parser"
	"go/token"
	"maps"
	"slices"
	"strings"
	"testing"

	"revalidate/internal/region/syntax"
)

const goSample = `package p

import _ "image/png"

const Limit = 3

const (
	A = iota
	B
)

var names = []string{"a"}

type T struct {
	N int ` + "`json:\"n\"`" + `
	M int
}

type U struct{ T }

func (t *T) Add(n int) int {
	if n > Limit {
		return 0
	}
	t.N += n
	return t.N + len(names)
}

func Home() string { return os.Getenv("APP") }
`

const pythonSample = `"""About."""
import os

LIMIT = 3
NAMES = ["a"]


class Base:
    size = 1

    def grow(self, by, cap=2):
        """Grows.

        >>> Base().grow(1)
        2
        """
        return min(self.size + by, cap, LIMIT, len(NAMES))


class Child(Base):
    @staticmethod
    def on_start():
        return os.getenv("APP")
`

const typescriptSample = `import { log } from "./log"
export * from "./more"
const LIMIT = 3
const NAMES = { a: 1 }
class Base { size = 1; grow(by: number, cap = 2) { log(process.env.APP); return Math.max(this.size + by, cap, LIMIT, NAMES.a) } }
export class Child extends Base {}
`

// checkEdits wants each edit to give a text that parses and that no other gives, and wants all the kinds among them.
func checkEdits(t *testing.T, edits []Edit, sources map[string]string, parse func(file, text string) error, kinds string) {
	t.Helper()
	seen, found := map[string]bool{}, map[string]bool{}
	for _, e := range edits {
		text := e.on(sources[e.File])
		if err := parse(e.File, text); err != nil || seen[text] || text == sources[e.File] {
			t.Errorf("%s, %v: seen before: %v, error: %v", e.Kind, e, seen[text], err)
		}
		seen[text], found[e.Kind] = true, true
	}
	for kind := range strings.SplitSeq(kinds, ",") {
		if !found[kind] {
			t.Errorf("no edit is of the kind %q, only %q", kind, slices.Sorted(maps.Keys(found)))
		}
	}
}

func TestGoEdits(t *testing.T) {
	sources := map[string]string{"p.go": goSample, "p_test.go": "package p\n\nfunc TestA(t *testing.T) { t.Log(1) }\n"}
	pkg := &goPackage{survey: newSurvey(sources)}
	pkg.parse("p.go").covered = coveredBlocks("mode: set\np/p.go:21.28,22.15 1 1\np/p.go:22.15,24.3 1 0\n")["p/p.go"]
	pkg.parse("p_test.go")
	edits := pkg.edits()
	checkEdits(t, edits, sources, func(file, text string) error {
		_, err := parser.ParseFile(token.NewFileSet(), file, text, 0)
		return err
	}, "added field,added method,builtin,changed environment,changed global,condition,constant,dropped statement,import,inherited method,"+
		"memo,operator,polluting test,removed definition,renamed definition,renamed method,return value,struct tag,swapped constants,table")
	for _, e := range edits {
		if e.Class == classBody && e.Kind != "harmless statement" && e.Unlikely != (e.line != 22) {
			t.Errorf("%v: unlikely is %v", e, e.Unlikely)
		}
	}
}

func TestScriptEdits(t *testing.T) {
	const shared = "added method,bases,builtin,changed environment,changed global,class attribute,constant,default,import,imported name," +
		"inherited method,memo,polluting test,removed definition,renamed definition,result,table,"
	for kinds, sources := range map[string]map[string]string{
		"decorator,docstring,docstring example":      {"p/a.py": pythonSample, "tests/test_a.py": "def test_a():\n    assert 1\n"},
		"added export,added property,removed export": {"p/a.ts": typescriptSample, "p/a.test.ts": "test('max', () => {})\n"},
	} {
		scripts := parseScripts(newSurvey(sources))
		if len(scripts) == 0 {
			t.Skip("this build has no parsers")
		}
		edits := editsOf(scripts)
		checkEdits(t, edits, sources, func(file, text string) error {
			_, err := syntax.Of(file).Parse([]byte(text))
			return err
		}, shared+kinds)
		for _, e := range edits {
			if e.Class == classBody && (e.Function == "" || !e.Unlikely) || e.Class == classDeclaration && e.Function != "" {
				t.Errorf("%s, %v: in the function %q, and unlikely is %v although no function ran", e.Class, e, e.Function, e.Unlikely)
			}
		}
	}
}

func TestDataEdits(t *testing.T) {
	if edits := dataEdits("a/b.json", `{"key": "value"}`); len(edits) != 1 || edits[0].on(`{"key": "value"}`) != `{"key": "walue"}` {
		t.Errorf("text gives %v", edits)
	}
	if edits := dataEdits("a/b.png", "\x00binary"); edits != nil {
		t.Errorf("a binary file gives %v", edits)
	}
}

// draw returns the first edits of a pool in which those of the kind "idle" never count.
func draw(seed uint64, mix string, n int) (drawn []Edit) {
	var edits []Edit
	for i := range 3000 {
		kind := [][2]string{{classBody, "number"}, {classDeclaration, "constant"}, {classDeclaration, "idle"}}[i%3]
		edits = append(edits, Edit{Number: i, Class: kind[0], Kind: kind[1], subject: string(rune('a' + i%7))})
	}
	d := NewDrawer(edits, ParseMix(mix), seed)
	for e, ok := d.Next(); ok && len(drawn) < n; e, ok = d.Next() {
		d.Learn(e, e.Kind != "idle")
		drawn = append(drawn, e)
	}
	return drawn
}

func TestDrawingFollowsTheSeedAndTheMixAndAvoidsIdleKinds(t *testing.T) {
	const mix = "body=1,declaration=3"
	drawn, kinds := draw(1, mix, 400), map[string]int{}
	for _, e := range drawn {
		kinds[e.Kind]++
	}
	if ratio := float64(kinds["constant"]) / float64(kinds["number"]); ratio < 2.7 || ratio > 3.3 || kinds["idle"] > 50 {
		t.Errorf("drew %v", kinds)
	}
	if !slices.Equal(drawn, draw(1, mix, 400)) || slices.Equal(drawn, draw(2, mix, 400)) {
		t.Error("the seed does not decide the order")
	}
	if all := draw(1, "idle=1", 5000); len(all) != 1000 {
		t.Errorf("drew %d of the 1000 edits of one kind", len(all))
	}
}
