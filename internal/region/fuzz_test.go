package region

import (
	"bytes"
	"errors"
	"strings"
	"testing"
)

// samples has a file of each format that uses most of its syntax.
func samples() map[string]string {
	return map[string]string{
		"a.txt": "x\n# revalidate:begin a\n/* revalidate:begin b */\ny\n/* revalidate:end b */\n# revalidate:end\n",
		"a.md": "---\nk: v\n---\n# A *b*\n[x] y[^n]\n\nC\n---\n- # D\n\n\t> ## E\n```\n# no\n```\n" +
			"<!-- revalidate:begin m -->\n## [x]\n<!-- revalidate:end -->\n\n[x]: u 't'\n[^n]: a [x]\n\n    b\n",
		"a.json": "// c\n{\"a\": [1.0, {\"b\\u00e9\": null}], \"a:own\": \"\\ud800\", \"r\": 1, \"r\": {\"0\": true},}",
		"a.yaml": "d: &d\n  x: [1, 'a''b', {k: \"v\\n\"}, p: q]\n  ? [c]\n  : |+\n    t\n\np:\n  <<: [*d]\n  y: !t\n  - \n  - *d # c\n---\n- no\n",
		"a.toml": "k = [1, [0x1f], {a.b = 'c'}] # c\n[t.u]\nd = 1979-05-27T07:32:00Z\n[[l]]\n[t]\ns = \"\"\"\nx\"\"\"\n[[l]]\n",
		"a.go": "// Doc.\npackage p\n\nimport (\n\t\"io\"\n\t. \"x\"\n)\n\nconst (\n\tA, B = iota, 1 // c\n\tC, _\n)\n\n" +
			"//go:embed f\n\nvar v io.T; type T[K any] int\n\n// M does.\nfunc (t *T[K]) M() { _ = `a` }\nfunc init() {}\n",
	}
}

// fuzzFormat checks that any input is refused cleanly or keeps every invariant.
func fuzzFormat(f *testing.F, path string, oddities ...string) {
	for _, text := range append(oddities, samples()[path]) {
		f.Add(text, "/a/0:own")
	}
	f.Fuzz(func(t *testing.T, text, selector string) {
		d := Open(path, []byte(text))
		if r, err := d.Find(selector); err == nil && len(r.Spans) == 0 {
			t.Fatalf("#%s has no spans", selector)
		}
		if _, err := d.Regions(); err != nil {
			if _, ok := errors.AsType[*SyntaxError](err); !ok || strings.HasPrefix(err.Error(), parserFailed) {
				t.Fatal(err)
			}
			return
		}
		checkInvariants(t, path, text)
		checkPartMeansTheSame(t, path, text)
	})
}

// checkPartMeansTheSame reads a data file's canonical form back.
func checkPartMeansTheSame(t reporter, path, text string) {
	t.Helper()
	d, whole := find(t, path, text, "")
	if _, isData := whole.node.(*dataNode); isData {
		if _, again := find(t, path, string(d.Part(whole)), ""); again.Digest != whole.Digest {
			t.Fatalf("%q means something else as %q", text, d.Part(whole))
		}
	}
}

func FuzzMarkers(f *testing.F)  { fuzzFormat(f, "a.txt") }
func FuzzMarkdown(f *testing.F) { fuzzFormat(f, "a.md") }
func FuzzJSON(f *testing.F)     { fuzzFormat(f, "a.json", "\"\xa9\u0095\"") }
func FuzzYAML(f *testing.F)     { fuzzFormat(f, "a.yaml", ": 0\n---\n: a", "0B0\n\n0") }
func FuzzTOML(f *testing.F)     { fuzzFormat(f, "a.toml") }
func FuzzGo(f *testing.F)       { fuzzFormat(f, "a.go") }

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\xff\xfea\x00\r\x00\n\x00"))
	f.Add([]byte("caf\xe9\r\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		text, err := Decode(data)
		if bytes.ContainsAny(data, "\x00\r\ufeff") || bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff")) {
			return
		}
		if err != nil || !bytes.Equal(text, data) {
			t.Fatalf("Decode(%q) = %q, %v", data, text, err)
		}
	})
}
