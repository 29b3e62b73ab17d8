package region_test

import (
	"slices"
	"testing"

	"revalidate/internal/region"
	"revalidate/internal/region/outline"
	"revalidate/internal/region/regiontest"
)

func damagesOf(t *testing.T, path, text, selector string) []outline.Damage {
	t.Helper()
	damages, err := region.Open(path, []byte(text)).Damages(selector)
	if err != nil {
		t.Fatalf("%s#%s: %v", path, selector, err)
	}
	return damages
}

func TestFirstDamage(t *testing.T) {
	for _, c := range []struct{ path, selector, text, want string }{
		{"a.json", "/a", `{"a": {"n": 8080, "s:": "x", "b": true, "l": []}, "z": 1}`, `{"a": {"n": 8081, "s:": "damaged", "b": false, "l": ["damaged"]}, "z": 1}`},
		{"a.json", "", "1.5\n", "2.5\n"},
		{"a.yaml", "/a", "a:\n  - -1\n  - on\n  - 2024-01-02\nz: 1\n", "a:\n  - -2\n  - off\n  - 2025-01-02\nz: 1\n"},
		{"a.yaml", "/b", "a: &port 80\nb: *port\n", "a: &port 81\nb: *port\n"},
		{"a.yaml", "/b/p", "a: &d {p: 80, q: 1}\nb:\n  <<: *d\n", "a: &d {p: 81, q: 1}\nb:\n  <<: *d\n"},
		{"a.yaml", "/a", "a: |\n  two\n  lines\nz: 1\n", "a: \"damaged\"\nz: 1\n"},
		{"a.yaml", "/a", "a:\nz: 1\n", "a: damaged\nz: 1\n"},
		{"a.yaml", "", "# c\n--- !t x # d\n", "# c\n--- !t \"damaged\" # d\n"},
		{"a.yaml", "L2", "a: 1\nb: 1\n", "a: 1\nb: 2\n"},
		{"a.toml", "/s", "z = 1\n[s]\n\"a=b\".c = 1_000\nd = {e = 'x'}\n", "z = 1\n[s]\n\"a=b\".c = 1001\nd = {e = \"damaged\"}\n"},
		{"a.md", "one", "# One\nPort 89.\n\nSub\n---\nab\n# Two\nab\n", "# One\nCbeg 90.\n\nSub\n---\nno\n# Two\nab\n"},
		{"a.md", "one", "\ufeff# One\r\nab\r\n", "\ufeff# One\r\nno\r\n"},
		{"a.txt", "", "\xff\xfea\x00\n\x00", "\xff\xfen\x00\n\x00"},
		{"a.conf", "@x", "a\n# revalidate:begin x\na\n# revalidate:end\n", "a\n# revalidate:begin x\nn\n# revalidate:end\n"},
		{"a.sh", "", "# 1\nsleep 1 2>&1 >log1 \"$1\"\n", "# 1\nsleep 2 2>&1 >log1 \"$1\"\n"},
		{"run", "", "#!/bin/sh\necho hello\n", "#!/bin/sh\necho uryyb\n"},
	} {
		if damages := damagesOf(t, c.path, c.text, c.selector); len(damages) == 0 || string(damages[0].Data) != c.want {
			t.Errorf("%s#%s of %q:\ngot  %+v\nwant %q", c.path, c.selector, c.text, damages, c.want)
		}
	}
}

func TestWhatCannotBeDamaged(t *testing.T) {
	for path, text := range map[string]string{"a.bin": "ab\x00\x01cd\x02\x03", "a.txt": "", "a.go": "package a\n\ntype I interface{ M() }\n"} {
		if damages := damagesOf(t, path, text, ""); len(damages) > 0 {
			t.Errorf("%s: %+v", path, damages)
		}
	}
	if _, err := region.Open("a.json", []byte("{")).Damages(""); err == nil {
		t.Error("a file that does not parse gave no error")
	}
}

// A check that fails for damage to a neighbour would pass for evidence about the region.
func TestDamageChangesOnlyItsRegion(t *testing.T) {
	for path, text := range map[string]string{
		"a.go":   "package a\n\nfunc A(n int) bool {\n\treturn n > 1\n}\n\nfunc B(n int) bool { return n > 1 }\n\nvar C = \"c\"\n",
		"a.json": `{"a": 1, "b": [1, {"c": null}], "d": "1"}`,
		"a.yaml": "a: 1\nb:\n- 1\n- c: ~\n  d: {}\n'e: f': 'x'\n",
		"a.toml": "a = 1\nt = 10:00:00\n[[b]]\nc = [1, 'x']\n[[b]]\nd = 1.5e3\n",
		"a.md":   "intro\n# A\na\n## B\n- b\n# C\n# D\n```\n# d\n```\n",
	} {
		doc := region.Open(path, []byte(text))
		pieces, err := doc.Pieces()
		if err != nil {
			t.Fatal(err)
		}
		for _, piece := range pieces {
			damages := damagesOf(t, path, text, piece.Selector)
			if len(damages) == 0 && (path != "a.go" || piece.Selector != ":own") {
				t.Errorf("%s#%s has no damage", path, piece.Selector)
			}
			for _, d := range damages {
				var changed []string
				for _, other := range pieces {
					if now, err := region.Open(path, d.Data).Find(other.Selector); err != nil || now.Digest != other.Digest {
						changed = append(changed, other.Selector)
					}
				}
				if !slices.Equal(changed, []string{piece.Selector}) {
					t.Errorf("%s#%s, %s, changed %q:\n%s", path, piece.Selector, d.What, changed, d.Data)
				}
			}
		}
	}
}

func FuzzDamages(f *testing.F) {
	f.Add(uint8(0), regiontest.Sample(f, ".go"))
	f.Add(uint8(1), `{"a": [1, "x", null], "a": {}}`)
	f.Add(uint8(2), "a: &x !t [1, b: c]\n? k\n: *x\n---\n- \n")
	f.Add(uint8(3), "a.b = 1\n[c]\nd = {e = []}\n")
	f.Add(uint8(4), "# A\n<!-- revalidate:begin x -->\nb\n<!-- revalidate:end -->\n")
	f.Add(uint8(5), "echo a\nx = 'b c' == 1\n")
	f.Fuzz(func(t *testing.T, format uint8, text string) {
		path := "a." + []string{"go", "json", "yaml", "toml", "md", "sh"}[format%6]
		regions, err := region.Open(path, []byte(text)).Regions()
		if err != nil {
			return
		}
		for _, r := range append(regions[:min(len(regions), 8)], region.Region{}) {
			for _, d := range damagesOf(t, path, text, r.Selector) {
				if now, err := region.Open(path, d.Data).Find(r.Selector); r.Selector != "" && (err != nil || now.Digest == r.Digest) {
					t.Fatalf("#%s, %s: %v\n%s", r.Selector, d.What, err, d.Data)
				}
			}
		}
	})
}
