//go:build unix

package workspace

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
	"pgregory.net/rapid"

	"revalidate/depgraph"
)

var sampleFiles = []string{
	".e", "a.go", "ab.md", "é", "a/.e", "a/a.go", "a/b.md", "a/a/ab", "a/a/a/a.go", "a/b/a.go", "b/a", "b/b/b.md", ".d/a.go",
}

var sampleGlobs = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{
	"a", "b", "a.go", "*", "**", "**", "*.go", "*b.md", "a*", "?", "[ab]", "[^a]*", "{a,b}", "*.{go,md}", "{a/a,b}", "{a,{b,é}}", ".*",
}), 1, 4), func(segments []string) string { return strings.Join(segments, "/") })

// libraryMatches is the reference. A last "**" stands for what is below a folder, not for the folder.
func libraryMatches(glob, rel string) bool {
	if strings.HasSuffix(glob, "**") {
		glob += "/*"
	}
	return doublestar.MatchUnvalidated(glob, rel)
}

func libraryCovers(glob, rel string) bool {
	for ; rel != ""; rel, _ = Split(rel) {
		if libraryMatches(glob, rel) {
			return true
		}
	}
	return false
}

func TestGlobsAgreeWithTheLibrary(t *testing.T) {
	f := newFixture(t, sampleFiles...)
	rapid.Check(t, func(t *rapid.T) {
		glob, exclusions := sampleGlobs.Draw(t, "glob"), rapid.SliceOfN(sampleGlobs, 0, 1).Draw(t, "exclusions")
		want := slices.DeleteFunc(slices.Sorted(slices.Values(sampleFiles)), func(rel string) bool {
			return !libraryMatches(glob, rel) || len(exclusions) > 0 && libraryCovers(exclusions[0], rel)
		})
		if got := f.matches(globInput(glob).With(depgraph.ExcludeGlob, exclusions...)); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestGlobsThatShareAFileOverlap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := sampleGlobs.Draw(t, "a"), sampleGlobs.Draw(t, "b")
		for _, rel := range sampleFiles {
			if libraryMatches(a, rel) && libraryMatches(b, rel) && !Overlap(a, b) {
				t.Fatalf("both match %s", rel)
			}
		}
	})
}

func TestOverlap(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want bool
	}{
		{"dist", "dist/app.js", true},
		{"dist", "dist/**/*.js", true},
		{"gen/api", "**/*.go", true}, // it may be a folder
		{"src/*.go", "src/*.md", false},
		{"src/**", "dist/**", false},
		{"**/*.go", "**/*.md", false},
	} {
		if Overlap(c.a, c.b) != c.want || Overlap(c.b, c.a) != c.want {
			t.Errorf("Overlap(%s, %s) is not %v", c.a, c.b, c.want)
		}
	}
}

func TestWhatGlobsSee(t *testing.T) {
	f := newFixture(t,
		".gitignore=dist/\n*.log\n.env*\nout/*\n", ".env.local", ".git/a.js", ".revalidate/a.js", "dist/a.js", "dist/b.log", "out/a.js",
		"src/.gitignore=!keep.log\nlocal.js\n", "src/a.js", "src/b.log", "src/keep.log", "src/local.js",
		"app/[id]/p", "app/i/p", "odd/*.txt", "odd/a.txt", "odd/{a,b}",
	)
	for _, c := range []struct {
		in   depgraph.Input
		want string
	}{
		{globInput("**/*.js"), "src/a.js"},
		{globInput("**/*.log"), "src/keep.log"},
		{globInput("dist/**"), "dist/a.js dist/b.log"},
		{globInput("out/*.js"), "out/a.js"},
		{globInput("src/{a,local}.js"), "src/a.js src/local.js"},
		{depgraph.Input{Kind: depgraph.Output, Name: "**/*.log"}, "dist/b.log src/b.log src/keep.log"},
		{depgraph.WholeWorkspace().With(depgraph.ExcludeGlob, "src", "{app,odd}"), ".env.local .gitignore"},
		{globInput("odd/*.txt").With(depgraph.ExcludePath, "odd/*.txt"), "odd/a.txt"},
		{globInput("app/[id]/*"), "app/[id]/p"},
		{globInput("app/[ij]/*"), "app/i/p"},
		{globInput("odd/*.txt"), "odd/*.txt odd/a.txt"},
		{globInput(`odd/\*.txt`), "odd/*.txt"},
		{globInput("o*/{a,b}"), "odd/{a,b}"},
		{globInput("src/a.js/*"), ""},
	} {
		if got := strings.Join(f.matches(c.in), " "); got != c.want {
			t.Errorf("%q: got %q, want %q", c.in, got, c.want)
		}
	}
}

func TestGlobsFollowLinksInsideTheWorkspace(t *testing.T) {
	outside := newFixture(t, "a.txt")
	f := newFixture(t, "real/a.txt", "real/up->..", "alias->real", "out->"+outside.Root(), "self->self", "b.txt->real/a.txt", "c.txt->gone")
	if got := f.matches(globInput("**/*.txt")); !slices.Equal(got, []string{"alias/a.txt", "b.txt", "c.txt", "real/a.txt"}) {
		t.Errorf("files: %q", got)
	}
	if got, err := f.View().Folders("[ar]*"); err != nil || !slices.Equal(got, []string{"alias", "real"}) {
		t.Errorf("folders: %q, %v", got, err)
	}
}

func TestWalkOfInterlinkedFoldersEnds(t *testing.T) {
	const folders = 9
	f := newFixture(t)
	for i := range folders {
		f.put(fmt.Sprintf("d%d/a.txt", i))
		for j := range folders {
			f.put(fmt.Sprintf("d%d/to%d->../d%d", i, j, j))
		}
	}
	if got := len(f.matches(globInput("**/*.txt"))); got < folders*folders || got > folders*folders*folders {
		t.Errorf("%d matches", got)
	}
}

func FuzzPattern(f *testing.F) {
	for _, glob := range []string{"**/*.go", "{a,b/{c,d}}/[x-z]?", `a\*#!`, "[", "{", strings.Repeat("{a,b}", 30), strings.Repeat("a/", 70) + "a"} {
		f.Add(glob, "a/b.go")
	}
	f.Fuzz(func(t *testing.T, glob, other string) {
		if len(glob) > 200 || len(other) > 200 {
			t.Skip("longer ones only take longer")
		}
		if rel, ok := Literal(depgraph.Escape(glob)); !ok || rel != glob {
			t.Fatalf("%q, escaped, names %q", glob, rel)
		}
		if Covers(glob)(other) && !Covers(glob)(other+"/below") {
			t.Fatalf("%q covers %q but not what is in it", glob, other)
		}
		if !slices.Contains(strings.Split(glob, "/"), "") && (!Covers(depgraph.Escape(glob))(glob) || !Overlap(depgraph.Escape(glob), "**")) {
			t.Fatalf("%q, escaped, does not match itself", glob)
		}
	})
}
