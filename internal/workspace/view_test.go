//go:build unix

package workspace

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"revalidate/depgraph"
)

var viewEntries = []string{"d/a.md=# X\n1\n# Y\n1\n", "d/b=1", "link->d/a.md", "alias->d", ".gitignore=*.log"}

var viewInputs = map[string]depgraph.Input{
	"file": fileInput("d/a.md"), "x": regionInput("d/a.md", "x"), "y": regionInput("d/a.md", "y"), "absent": fileInput("d/new"),
	"link": fileInput("link"), "aliased": fileInput("alias/a.md"), "glob": globInput("d/*"), "listing": {Kind: depgraph.Listing, Name: "d"},
}

func (f fixture) digests() map[string]depgraph.Digest {
	all := map[string]depgraph.Digest{}
	for name, in := range viewInputs {
		all[name] = f.digest(in)
	}
	return all
}

// TestWhatAnEditChanges asks a workspace that lived through the edit, one that has its index, and one that knows nothing.
func TestWhatAnEditChanges(t *testing.T) {
	for name, c := range map[string]struct {
		edit    func(f fixture)
		changed string
	}{
		"same size and time": {func(f fixture) {
			info, err := os.Stat(f.Absolute("d/a.md"))
			f.ok(err)
			f.put("d/a.md=# X\n2\n# Y\n1\n")
			f.ok(os.Chtimes(f.Absolute("d/a.md"), time.Time{}, info.ModTime()))
		}, "aliased file glob link x"},
		"written again":   {func(f fixture) { f.put(viewEntries...) }, ""},
		"sections swap":   {func(f fixture) { f.put("d/a.md=# Y\n1\n# X\n1\n") }, "aliased file glob link"},
		"made executable": {func(f fixture) { f.ok(os.Chmod(f.Absolute("d/a.md"), 0o755)) }, "aliased file glob link"},
		"made private":    {func(f fixture) { f.ok(os.Chmod(f.Absolute("d/a.md"), 0o600)) }, ""},
		"empty file":      {func(f fixture) { f.put("d/new") }, "absent glob listing"},
		"empty folder":    {func(f fixture) { f.put("d/new/") }, "absent listing"},
		"pipe":            {func(f fixture) { f.ok(unix.Mkfifo(f.Absolute("d/new"), 0o600)) }, "absent listing"},
		"link loop":       {func(f fixture) { f.put("d/new->new") }, "absent glob listing"},
		"ignored file":    {func(f fixture) { f.put("d/new.log") }, ""},
		"new rule":        {func(f fixture) { f.put(".gitignore=*.md") }, "glob listing"},
		"renamed":         {func(f fixture) { f.ok(os.Rename(f.Absolute("d/b"), f.Absolute("d/c"))) }, "glob listing"},
		"link respelled":  {func(f fixture) { f.put("link->./d/a.md") }, "link"},
		"alias moved":     {func(f fixture) { f.put("e/a.md=other", "alias->e") }, "aliased"},
		"folder removed":  {func(f fixture) { f.ok(os.RemoveAll(f.Absolute("d"))) }, "aliased file glob link listing x y"},
		"folder becomes a file": {func(f fixture) {
			f.ok(os.RemoveAll(f.Absolute("d")))
			f.put("d")
		}, "aliased file glob link listing x y"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, viewEntries...)
			f.settle()
			before, index := f.digests(), string(f.Index())
			c.edit(f)
			for who, w := range map[string]fixture{"live": f, "indexed": openFixture(t, f.Root(), index), "fresh": openFixture(t, f.Root(), "")} {
				var changed []string
				for input, d := range w.digests() {
					if d != before[input] {
						changed = append(changed, input)
					}
				}
				if slices.Sort(changed); strings.Join(changed, " ") != c.changed {
					t.Errorf("%s: %q changed, want %q", who, changed, c.changed)
				}
			}
		})
	}
}

func TestEditsWithinOneClockTick(t *testing.T) {
	f := newFixture(t)
	for i := range 200 {
		content := string(rune('a' + i%26))
		f.put("a=" + content)
		if f.digest(fileInput("a")) != depgraph.Sum([]byte(content)) {
			t.Fatalf("missed edit %d", i)
		}
		f = openFixture(t, f.Root(), string(f.Index()))
	}
}

func TestDigestDoesNotDependOnTheBuffer(t *testing.T) {
	f := newFixture(t)
	for _, size := range []int{0, 1, 128<<10 - 1, 128 << 10, 128<<10 + 1, 400_000} {
		content := strings.Repeat("0123456", size)[:size]
		if f.put("a=" + content); f.digest(fileInput("a")) != depgraph.Sum([]byte(content)) {
			t.Errorf("wrong for %d bytes", size)
		}
	}
}

func TestCopyHasTheSameDigests(t *testing.T) {
	there := newFixture(t, append(viewEntries, ".git/HEAD", StoreName+"/index")...)
	here := newFixture(t, viewEntries...)
	for name, d := range here.digests() {
		if there.digest(viewInputs[name]) != d {
			t.Errorf("%s differs", name)
		}
	}
	if here.digest(depgraph.WholeWorkspace()) != there.digest(depgraph.WholeWorkspace()) {
		t.Error("the whole workspace differs")
	}
}

func TestViewKeepsItsDigestsUntilInvalidated(t *testing.T) {
	f := newFixture(t, "d/a=1")
	v := f.View()
	before, err := v.Digest(fileInput("d/a"))
	f.ok(err)
	f.put("d/a=2")
	if d, _ := v.Digest(fileInput("d/a")); d != before {
		t.Error("one view gave two answers")
	}
	if data, err := v.Content("d/a"); !errors.Is(err, ErrChangedDuringRead) {
		t.Errorf("Content = %q, %v; its digest stands for other bytes", data, err)
	}
	next, looked := v.After([]string{"d/a"})
	if d, _ := next.Digest(fileInput("d/a")); d == before || !looked {
		t.Errorf("after being told: %v, looked %v", d, looked)
	}
}

func TestUndoneEditShowsInTheStamp(t *testing.T) {
	f := newFixture(t, "a=1")
	f.settle()
	before, err := f.View().Read(fileInput("a"))
	f.ok(err)
	f.put("a=2", "a=1")
	if after, err := f.View().Read(fileInput("a")); err != nil || after.Digest != before.Digest || after.Sum == before.Sum {
		t.Errorf("%+v became %+v, %v", before, after, err)
	}
}

func TestIndexAvoidsReads(t *testing.T) {
	f := newFixture(t, viewEntries...)
	f.settle()
	want, index := f.digests(), string(f.Index())
	again := openFixture(t, f.Root(), index)
	if again.digests(); index == "" || again.Index() != nil {
		t.Error("there was more to learn after loading the index")
	}
	// A digest planted in the index comes back only if the file is not read.
	for _, name := range []string{"file", "x"} {
		digest, planted := want[name], depgraph.Sum(nil)
		if got := openFixture(t, f.Root(), strings.ReplaceAll(index, string(digest[:]), string(planted[:]))).digest(viewInputs[name]); got != planted {
			t.Errorf("%s was read again", name)
		}
	}
}

func TestIndexDropsWhatIsGone(t *testing.T) {
	f := newFixture(t, "removed/a.md=# X\n", "unvisited/b")
	f.settle()
	f.digest(depgraph.WholeWorkspace())
	f.digest(regionInput("removed/a.md", "x"))
	f = openFixture(t, f.Root(), string(f.Index()))
	f.ok(os.RemoveAll(f.Absolute("removed")))
	f.settle()
	f.digest(globInput("*"))
	if index := string(f.Index()); strings.Contains(index, "removed") || !strings.Contains(index, "unvisited") {
		t.Errorf("index: %q", index)
	}
}

// FuzzIndex gives the decoder bytes that no checksum has verified. What it learns must be saved in a form that it can read.
func FuzzIndex(f *testing.F) {
	w := newFixture(f, viewEntries...)
	w.settle()
	w.digests()
	index := string(w.Index())
	f.Add(index)
	f.Add(index[:len(index)/2])
	f.Add("")
	f.Fuzz(func(t *testing.T, data string) {
		x := decodeIndex(data)
		for dir := range x.folders {
			record := x.folder(dir).encode()
			if x.folders[dir] = record; x.folder(dir).encode() != record {
				t.Fatalf("folder %q does not survive saving", dir)
			}
		}
		for key, d := range x.derived {
			var p parsedFile
			p.decode(d.from, d.value)
			record := p.encode()
			if p.decode(d.from, record); p.encode() != record {
				t.Fatalf("%v does not survive saving", key)
			}
		}
	})
}
