//go:build unix

package workspace

import (
	"slices"
	"strings"
	"testing"

	"revalidate/depgraph"
)

func addressFixture(t testing.TB) fixture {
	return newFixture(t, "docs/guide.md=# Install\n\na\n\n# Usage\n\nb\n", "C#/main.cs", "a#b.md=# X\n", "app/[id].ts", "data.json={\"a\":1}", ".gitignore=*.log", "docs/x.log")
}

func TestResolve(t *testing.T) {
	v := addressFixture(t).View()
	for address, want := range map[string]depgraph.Input{
		"docs/guide.md":       fileInput("docs/guide.md"),
		"absent":              fileInput("absent"),
		"docs":                globInput("docs/**"),
		"docs/":               globInput("docs/**"),
		"d*/":                 globInput("d*/**"),
		".":                   globInput("**"),
		"docs/guide.md#usage": regionInput("docs/guide.md", "usage"),
		"data.json#/a#b":      regionInput("data.json", "/a#b"),
		"docs/guide.md#*":     {Kind: depgraph.Glob, Name: "docs/guide.md", Selector: "*"},
		"docs/*.md#usage":     {Kind: depgraph.Glob, Name: "docs/*.md", Selector: "usage"},
		"C#/main.cs":          fileInput("C#/main.cs"),
		`new\#1.md`:           fileInput("new#1.md"),
		"a#b.md#x":            regionInput("a#b.md", "x"),
		"app/[id].ts":         fileInput("app/[id].ts"),
		"app/[ab].ts":         globInput("app/[ab].ts"),
	} {
		if got := v.Resolve(address); got != want {
			t.Errorf("Resolve(%s) = %#v", address, got)
		}
	}
}

func TestMatchesOfRegions(t *testing.T) {
	f := addressFixture(t)
	for address, want := range map[string][]string{
		"docs/*.md#*":      {"docs/guide.md#install", "docs/guide.md#usage"},
		"**/*.md#usage":    {"docs/guide.md#usage"},
		"docs/guide.md#no": nil,
	} {
		if got := f.matches(f.View().Resolve(address)); !slices.Equal(got, want) {
			t.Errorf("%s matches %q", address, got)
		}
	}
}

func TestMissingSuggestsSimilarNames(t *testing.T) {
	v := addressFixture(t).View()
	for address, want := range map[string]string{
		"docs/gide.md":         "nearest: docs/guide.md",
		"doc/guide.md":         "nearest: docs/guide.md",
		"**/*.mdd":             "docs/guide.md",
		"docs/guide.md#instal": "nearest: docs/guide.md#install",
		"docs/*.md#none":       "has such a region",
		"docs/*.log":           "ignored by .gitignore",
	} {
		if got := v.Missing(v.Resolve(address)); !strings.Contains(got, want) {
			t.Errorf("%s: %s", address, got)
		}
	}
}

func FuzzAddress(f *testing.F) {
	for _, address := range []string{"docs/guide.md#usage", "C#/*.cs", "**#*", `a\#b.md#L1-L2`, "{docs,app}/", "#", `\`, "data.json#/a"} {
		f.Add(address)
	}
	w := addressFixture(f)
	f.Fuzz(func(t *testing.T, address string) {
		if len(address) > 100 || strings.Count(address, ".") > 1 || strings.HasPrefix(address, "/") {
			t.Skip("it might lead out of the workspace, which the config refuses")
		}
		v := w.View()
		in := v.Resolve(address)
		digest, err := v.Digest(in)
		matches, matchErr := v.Matches(in)
		if (err == nil) != (matchErr == nil) || err == nil && digest.Absent() != (len(matches) == 0) {
			t.Fatalf("%#v has digest %v (%v) and matches %v (%v)", in, digest, err, matches, matchErr)
		}
		if err == nil && digest.Absent() && !strings.Contains(v.Missing(in), in.Name) {
			t.Fatalf("%#v: %s", in, v.Missing(in))
		}
	})
}
