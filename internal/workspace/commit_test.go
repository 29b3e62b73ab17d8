//go:build unix

package workspace

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"revalidate/depgraph"
	"revalidate/internal/workspace/git"
)

// newRepository is newFixture in a repository with the given options, all committed.
func newRepository(t *testing.T, options string, entries ...string) fixture {
	if _, err := exec.LookPath("git"); err != nil && os.Getenv("CI") == "" {
		t.Skip("git is not installed")
	}
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	f := newFixture(t, entries...)
	f.sh("git init -q " + options)
	f.commitAll()
	return f
}

func (f fixture) sh(script string) {
	f.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = f.Root()
	cmd.Env = append(os.Environ(), "GIT_AUTHOR_NAME=Test", "GIT_COMMITTER_NAME=Test", "EMAIL=test@example.com", "GIT_ALLOW_PROTOCOL=file")
	if out, err := cmd.CombinedOutput(); err != nil {
		f.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func (f fixture) commitAll() { f.sh("git add -Af . && git commit -q --allow-empty -m step") }

func (f fixture) at(rev string) *Commit {
	f.Helper()
	c, err := f.At(rev)
	f.ok(err)
	f.Cleanup(c.Close)
	return c
}

func (f fixture) expectChanges(rev string, want ...string) {
	f.Helper()
	var got []string
	for _, change := range f.at(rev).Changes(f.View()) {
		got = append(got, string(change.Kind)+" "+change.Path)
		for _, r := range change.Regions {
			got = append(got, string(r.Kind)+" "+r.Input)
		}
	}
	if !slices.Equal(got, want) {
		f.Fatalf("changes are %q, want %q", got, want)
	}
}

// scramble makes random edits under a folder, and goes on where one is impossible.
func scramble(r *rand.Rand, top string, edits int) {
	pick := func(from ...string) string { return from[r.IntN(len(from))] }
	path := func() string {
		return pick("w/", "w/", "w/", "") + pick("", "a/", "a.b/", "a/b/", "[x]/") + pick("a", "b", "f.md", "g.json", "C#")
	}
	for range edits {
		abs := filepath.Join(top, path())
		if dir, _ := filepath.EvalSymlinks(filepath.Dir(abs)); os.MkdirAll(filepath.Dir(abs), 0o755) != nil || dir != "" && dir != filepath.Dir(abs) {
			continue
		}
		_ = os.RemoveAll(abs)
		switch r.IntN(8) {
		case 0:
		case 1, 2:
			target, _ := filepath.Rel(filepath.Dir(abs), filepath.Join(top, pick(path(), filepath.Dir(path()))))
			_ = os.Symlink(target, abs)
		case 3:
			_ = os.WriteFile(filepath.Join(filepath.Dir(abs), ".gitignore"), []byte(pick("*.md\n", "b\n", "a/\n", "")), 0o644)
		default:
			_ = os.WriteFile(abs, []byte(pick("", "# One\nx\n# Two\n", "# One\ny\n", `{"k": 1}`)), os.FileMode(0o644|0o111*r.IntN(2)))
		}
	}
}

func TestCommitAnswersAsItsCheckoutDoes(t *testing.T) {
	inputs := []depgraph.Input{depgraph.WholeWorkspace(), globInput("**").With(depgraph.ExcludeGlob, "a"), {Kind: depgraph.Output, Name: "**"}}
	for _, dir := range []string{"", "a", "a/b", "b", "[x]"} {
		inputs = append(inputs, depgraph.Input{Kind: depgraph.Listing, Name: dir})
	}
	addresses := strings.Fields("a b a/a a/b a/b/f.md b/a/f.md f.md#one f.md#* g.json#/k **/*.md **/*.md#* */a [x]/a [x]/** C# a.b/*")
	for seed := range uint64(12) {
		r := rand.New(rand.NewPCG(seed, 0))
		repo := newRepository(t, []string{"", "--object-format=sha256"}[seed%2], "w/keep")
		scramble(r, repo.Root(), 40)
		repo.commitAll()
		elsewhere := t.TempDir()
		repo.sh("git clone -q . " + elsewhere)
		checkout, index := openFixture(t, filepath.Join(elsewhere, "w"), "").View(), ""
		// The second round has the first's index, and other edits.
		for range 2 {
			scramble(r, repo.Root(), 10)
			f := openFixture(t, filepath.Join(repo.Root(), "w"), index)
			c := f.at("HEAD")
			all := slices.Clone(inputs)
			for _, address := range addresses {
				if all = append(all, checkout.Resolve(address)); c.View.Resolve(address) != all[len(all)-1] {
					t.Fatalf("seed %d: %s is %v, want %v", seed, address, c.View.Resolve(address), all[len(all)-1])
				}
			}
			for _, in := range all {
				got, err := c.View.Expand(in)
				want, wantErr := checkout.Expand(in)
				if (err == nil) != (wantErr == nil) || err == nil && got.Digest != want.Digest {
					t.Fatalf("seed %d: %v differs by %v, with errors %v and %v", seed, in, depgraph.Compare(want.Members(), got.Members()), err, wantErr)
				}
			}
			c.Close()
			index = string(f.Index())
		}
	}
}

func TestChangesSinceACommit(t *testing.T) {
	f := newRepository(t, "", ".gitignore=*.log\nout/\n", "same", "gone", "mode", "turned", "kept.log", "link->target", "target", "doc.md=# A\n1\n# B\n2\n", "old/x")
	f.expectChanges("HEAD")
	f.sh("rm gone turned; chmod +x mode; mv old moved; mkfifo pipe")
	f.put("turned/x", "new", "new.log", "out/x", "kept.log=edited", "target=edited", "doc.md=# A\n1\n# B\n3\n# C\n", "empty/", ".revalidate/index")
	f.expectChanges("HEAD", "changed doc.md", "changed doc.md#b", "added doc.md#c", "removed gone", "changed kept.log", "changed link", "changed mode",
		"added moved/x", "added new", "removed old/x", "changed target", "removed turned", "added turned/x")
}

func TestGitCannotBeToldToOverlookAChange(t *testing.T) {
	f := newRepository(t, "", ".gitattributes=filtered filter=drop\n", "assumed=1", "skipped=1", "filtered=", "mode", "replaced=1")
	f.put("assumed=2", "skipped=2", "filtered=2", "replaced=2")
	f.sh(`git update-index --assume-unchanged assumed; git update-index --skip-worktree skipped
		git config filter.drop.clean 'cat >/dev/null'; git config core.fileMode false; chmod +x mode
		git replace $(git rev-parse HEAD:replaced) $(git hash-object -w replaced)`)
	f.expectChanges("HEAD", "changed assumed", "changed filtered", "changed mode", "changed replaced", "changed skipped")
}

func TestLineEndingsCountAsACheckoutWritesThem(t *testing.T) {
	f := newRepository(t, "", ".gitattributes=*.bat eol=crlf\n*.sh eol=lf\n*.md text\n", "a.bat=x\ny\n", "a.sh=x\n", "a.md=# A\n", "a.txt=x\n")
	f.sh("rm a.*; git checkout -q .")
	f.expectChanges("HEAD")
	if data, err := f.at("HEAD").View.Content("a.bat"); string(data) != "x\r\ny\r\n" {
		t.Fatalf("content is %q, %v", data, err)
	}
	f.put("a.sh=x\r\n", "a.md=# A\r\n", "a.txt=x\r\n", "a.bat=x\r\ny\n")
	f.expectChanges("HEAD", "changed a.bat", "changed a.md", "changed a.sh", "changed a.txt")
	f.sh("git config core.eol crlf")
	f.expectChanges("HEAD", "changed a.bat", "changed a.sh", "changed a.txt")
	f.sh("git config core.autocrlf true")
	f.expectChanges("HEAD", "changed a.bat", "changed a.sh")
}

func TestLargeFilesAreComparedWithTheirPointers(t *testing.T) {
	pointer := fmt.Sprintf("=version 1\noid sha256:%x\nsize 5\n", sha256.Sum256([]byte("large")))
	f := newRepository(t, "", ".gitattributes=*.bin filter=lfs\n", "same.bin"+pointer, "edited.bin"+pointer, "unfetched.bin"+pointer, "plain.txt"+pointer)
	f.put("same.bin=large", "edited.bin=small", "plain.txt=large")
	f.expectChanges("HEAD", "changed edited.bin", "changed plain.txt")
}

func TestFilesLargerThanABuffer(t *testing.T) {
	text := strings.Repeat("0123456789", 40_000)
	f := newRepository(t, "", "a="+text, "b="+text)
	want := f.digest(fileInput("b"))
	f.put("b=" + text[1:] + "!")
	f.expectChanges("HEAD", "changed b")
	if got, err := f.at("HEAD").View.Digest(fileInput("b")); got != want {
		t.Fatalf("digest is %v, %v, want %v", got, err, want)
	}
}

func TestSubmodulesAreReadFromTheirCheckouts(t *testing.T) {
	library, f := newRepository(t, "", "a=1", "b=1"), newRepository(t, "")
	f.sh("git submodule -q add " + library.Root() + " lib; git commit -qm library; git tag base")
	f.expectChanges("base")
	f.put("lib/a=2")
	f.expectChanges("base", "changed lib/a")

	f.sh("git submodule -q deinit -f lib")
	f.expectChanges("base")
	f.sh("git update-index --cacheinfo 160000,$(git rev-parse HEAD),lib")
	f.expectChanges("base", "changed lib")
	if _, err := f.at("base").View.Digest(globInput("**/*.c")); err == nil {
		t.Fatal("a glob over a submodule that is not there has a digest")
	}
}

func TestCommitReachesBeyondTheWorkspace(t *testing.T) {
	outside := newFixture(t, "data=1")
	repo := newRepository(t, "", "lib/x=1", "w/out->"+outside.Absolute("data"), "w/far->"+outside.Root())
	repo.put("w/back->" + repo.Absolute("lib/x"))
	repo.commitAll()
	f := openFixture(t, repo.Absolute("w"), "")
	file, folder := depgraph.Input{Kind: depgraph.Program, Name: repo.Absolute("lib/x")}, depgraph.Input{Kind: depgraph.Program, Name: repo.Absolute("lib")}
	want := map[depgraph.Input]depgraph.Digest{file: f.digest(file), folder: f.digest(folder), fileInput("out"): f.digest(fileInput("out"))}
	repo.put("lib/x=2", "lib/y")
	view := f.at("HEAD").View
	for in, digest := range want {
		if got, err := view.Digest(in); got != digest {
			t.Errorf("%v is %v, %v, want %v", in, got, err, digest)
		}
	}
	for _, in := range []depgraph.Input{fileInput("back"), fileInput("far/data"), {Kind: depgraph.Env, Name: "HOME"}, {Kind: depgraph.Git, Name: "index"}} {
		if _, err := view.Digest(in); err == nil {
			t.Errorf("the commit answers for %v", in)
		}
	}
}

func TestNoCommitToRead(t *testing.T) {
	f := newRepository(t, "", "a")
	for _, rev := range []string{"nowhere", "HEAD:a", "--all", "^HEAD", "HEAD..HEAD", ""} {
		if _, err := f.At(rev); !errors.Is(err, git.ErrNoCommit) {
			t.Errorf("at %q: %v", rev, err)
		}
	}
	plain := newFixture(t)
	t.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(plain.Root()))
	if _, err := plain.At("HEAD"); !errors.Is(err, git.ErrNoRepository) {
		t.Errorf("without a repository: %v", err)
	}
}
