package ignore

import (
	"fmt"
	"path"
	"strings"
	"testing"
)

// ignoresPath asks about each folder on the way, as a walk does. A final "/" marks a folder.
func ignoresPath(r *Rules, p string) bool {
	dir := ""
	for p != "" {
		name, rest, isDir := strings.Cut(p, "/")
		if r.Ignores(dir, name, isDir) {
			return true
		}
		dir, p = path.Join(dir, name), rest
	}
	return false
}

func TestPatterns(t *testing.T) {
	for _, tt := range []struct{ gitignore, ignored, kept string }{
		{"a", "a|x/a|a/x", "ab|A"},
		{"/a", "a", "x/a"},
		{"a/", "a/|x/a/y", "a"},
		{"*.log\n!keep.log", ".log|x/a.log", "keep.log|a.logs"},
		{"a/\n!a/b", "a/b", "b"},
		{"a/**", "a/b|a/b/c", "a/|x/a/b"},
		{"a/**/b", "a/b|a/x/y/b", "a/xb"},
		{"a**/b", "a/b|ax/b", "ab|a/x/b"},
		{"*.{a,b}", "x.{a,b}", "x.a"},
		{"\\#a\n\\!b\n#c", "#a|!b", "#c"},
		{"a  \nb\\  ", "a|b ", "a |b"},
		{"\ufeffa\r\nb\r\n", "a|b", "c"},
		{"[[:digit:]x-z][!a]", "1b|yb", "1a|ab"},
		{"[a\nb\\", "", "[a|a|b|b\\"},
		{"?", "a", "é"},
		{strings.Repeat("*a", 40) + "*b*", "", strings.Repeat("a", 250)},
		{strings.Repeat("**/a/", 40) + "b/*", "", strings.Repeat("a/", 250)},
	} {
		r := (*Rules)(nil).With("", []byte(tt.gitignore))
		for want, paths := range map[bool]string{true: tt.ignored, false: tt.kept} {
			for p := range strings.SplitSeq(paths, "|") {
				if p != "" && ignoresPath(r, p) != want {
					t.Errorf("%q ignores %q: want %v", tt.gitignore, p, want)
				}
			}
		}
	}
}

func TestNearerFilesWinWithinTheirFolder(t *testing.T) {
	var none *Rules
	root := none.With("", []byte("*.log"))
	sub := root.With("sub", []byte("!*.log\n/x"))
	for p, want := range map[string]bool{"a.log": true, "sub/a.log": false, "subway/a.log": true, "sub/x": true, "sub/y/x": false, "x": false} {
		if ignoresPath(sub, p) != want {
			t.Errorf("%q ignored: want %v", p, want)
		}
	}
	if !ignoresPath(root, "sub/a.log") || ignoresPath(none, "a.log") {
		t.Error("With changed the rules that it extends")
	}
}

func longGitignore() []byte {
	var text []byte
	for i := range 25 {
		text = fmt.Appendf(text, "*.x%c\n%[1]cbuild/\n.%[1]ccache\n%[1]ctmp*\n/out%[1]c/*\n**/gen%[1]c/*.js\n*.%[1]cy[cod]\n!%[1]ckeep.txt\n", 'a'+i)
	}
	return text
}

func TestLongFileWithoutAllocation(t *testing.T) {
	r := (*Rules)(nil).With("", longGitignore()).With("a", []byte("!*.xa"))
	allocations := testing.AllocsPerRun(10, func() {
		if !r.Ignores("a/geny", "b.js", false) || !r.Ignores("", "b.xa", false) || r.Ignores("outa", "ykeep.txt", false) {
			t.Error("wrong answer")
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func BenchmarkIgnores(b *testing.B) {
	r := (*Rules)(nil).With("", longGitignore())
	for b.Loop() {
		if r.Ignores("packages/p0001/src", "f001.txt", false) {
			b.Fatal("ignored")
		}
	}
}

// FuzzIgnores compares with path.Match where the two notations mean the same.
func FuzzIgnores(f *testing.F) {
	for _, pattern := range []string{"a*/?b", "*a*b/*", "**/[[:alpha:]-]\\ ", "[!]a-\\", "a/**\\/b"} {
		f.Add(pattern, "ab", "cb")
	}
	f.Fuzz(func(t *testing.T, pattern, dir, name string) {
		got := (*Rules)(nil).With("", []byte("/"+pattern)).Ignores(dir, name, false)
		full := path.Join(dir, name)
		if strings.Trim(pattern+full, "abc.*?/") != "" || strings.Contains(pattern, "**") ||
			full != dir+"/"+name || path.Base(full) != name || path.IsAbs(full) {
			return
		}
		if want, _ := path.Match(pattern, full); got != want {
			t.Errorf("/%s ignores %s: got %v", pattern, full, got)
		}
	})
}
