//go:build amd64 || arm64

package trace

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"revalidate/internal/stamp"
)

const smallTree = `mkdir -p d/sub empty; echo 1 >a; echo 2 >b; echo 3 >d/f; echo 4 >d/sub/g
ln -s a link; ln -s d/sub deep; ln -s "$PWD/link" far; ln -s gone dangling; ln -s loop loop`

func TestAccesses(t *testing.T) {
	open := func(path string, flags int) string { return fmt.Sprintf("probe open %s %d", path, flags) }
	rename := func(from, to string, flags int) string { return fmt.Sprintf("probe rename %s %s %d", from, to, flags) }
	long := strings.Repeat("long-name/", 100) + "x"
	for _, test := range []struct{ name, script, want string }{
		{"static binary", "probe read a", "a:R"},
		{"stat", "test -f a", "a:S"},
		{"absent", "! probe read gone", "gone:S"},
		{"absent beneath absent", "! test -e x/y/z", "x/y/z:S"},
		{"absent beneath a file", "! test -e a/y", "a/y:S"},
		{"absent before dot-dot", "! test -e x/../a", "x:S"},
		{"long path", "! test -e " + long, long + ":S"},
		{"odd name", "! test -e 'é \"q\" (deleted)'", `é "q" (deleted):S`},
		{"working folder", "cd d; : <f; : <../a", "a:R d:S d/f:R"},
		{"listing", "echo d/*", "d:SL"},

		{"links", ": <far", "a:R far:S link:S"},
		{"link itself", "test -L link", "link:S"},
		{"dangling link", "! test -e dangling", "dangling:S gone:S"},
		{"link loop", "! test -e loop", "loop:S"},
		{"dot-dot after a link", ": <deep/../f", "d/f:R d/sub:S deep:S"},
		{"trailing slash", "! test -L deep/", "d/sub:S deep:S"},
		{"write through a link", ": >dangling", "dangling:S gone:W"},
		{"own link", "probe read deep/g; probe unlink deep; ln -sT d deep; : <deep/f", "d/f:R d/sub/g:R deep:SW"},
		{"folder turned link", "! test -e empty/f; rmdir empty; ln -sT d empty; : <empty/f", "d/f:R empty:LW empty/f:S"},
		{"proc cwd", "cd d; : </proc/self/cwd/f", "d:S d/f:R"},
		{"proc root", ": </proc/thread-self/root$PWD/a", "a:R"},
		{"proc fd twice", "exec 7<d; : </dev/fd/7/f; exec 7<d/sub; : </dev/fd/7/g", "d:S d/f:R d/sub:S d/sub/g:R"},
		{"reopened descriptor", "probe reopen a", "a:SR"},
		{"confined open", "probe open-in-root d /../f", "d:S d/f:R"},
		{"path despite AT_EMPTY_PATH", "probe stat-empty-path d f", "d:S d/f:S"},

		{"written then read", "echo x >new; : <new; echo longer >a; : <a", "a:W new:W"},
		{"read then written", ": <a; echo x >a", "a:RW"},
		{"written in a folder", ": >d/new; : >empty/../d/sub/g", "d:S d/new:W d/sub:S d/sub/g:W empty:S"},
		{"appended", "echo x >>a", "a:W"},
		{"appended then read", "echo x >>a; : <a", "a:RW"},
		{"read and write", open("a", unix.O_RDWR), "a:RW"},
		{"read or create", open("new", unix.O_RDWR|unix.O_CREAT), "new:SW"},
		{"touched then read", "chmod +x a; : <a", "a:SRT"},
		{"removed", "probe unlink a; ! test -e a", "a:W"},
		{"own folder", "mkdir n; : >n/x; echo n/*", "n:SLW n/x:W"},
		{"hard link", "ln -T a new; : <new; : <a", "a:RT new:SW"},
		{"renamed", rename("a", "b", 0) + "; : <b", "a:RW b:W"},
		{"exchanged", rename("a", "b", unix.RENAME_EXCHANGE), "a:RW b:RW"},
		{"renamed folder", rename("d", "e", 0) + "; : <e/sub/g",
			"d:RLW d/f:RW d/sub:RLW d/sub/g:RW e:SW e/f:W e/sub:W e/sub/g:W"},

		{"mkdir of what exists", "! mkdir d", "d:S"},
		{"unlink of nothing", "probe unlink gone", "gone:S"},
		{"unlink of a folder", "probe unlink empty", "empty:S"},
		{"rmdir of a full folder", "! rmdir d", "d:SL"},
		{"exclusive create of what exists", open("a", unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL), "a:S"},
		{"create without a folder", open("x/y", unix.O_WRONLY|unix.O_CREAT), "x:S x/y:S"},
		{"rename of nothing", rename("gone", "a", 0) + "; : <a", "a:SR gone:S"},
		{"rename that may not replace", rename("a", "b", unix.RENAME_NOREPLACE), "a:S b:S"},
		{"write that fails unforeseen", rename("a", "b", 1<<20) + "; : <b", "a:RW b:RW"},
	} {
		t.Run(test.name, func(t *testing.T) {
			root := workspace(t, smallTree)
			if got := summary(complete(t, traced(t, root, test.script)), root); got != test.want {
				t.Errorf("%s\n got %s\nwant %s", test.script, got, test.want)
			}
		})
	}
}

func TestPrograms(t *testing.T) {
	root := workspace(t, `mkdir bin; cp /bin/sh bin/shell; cp /bin/true bin/true; ln -s shell bin/link
		printf '#! bin/link -e\n' >inner; printf '#!./inner\n' >bin/outer; chmod +x inner bin/outer`)
	r := complete(t, traced(t, root, `PATH="$PWD/none:$PWD/bin:$PATH" env outer && probe exec-descriptor bin/true`))
	for name, want := range map[string]Op{"bin/outer": Exec, "inner": Exec, "bin/shell": Exec, "bin/true": Exec, "bin/link": Stat, "none/outer": Stat} {
		if accessTo(r, root, name).Looked&want == 0 {
			t.Errorf("%s lacks %b in %s", name, want, summary(r, root))
		}
	}
	shell, _ := filepath.EvalSymlinks("/bin/sh")
	loader, _ := filepath.EvalSymlinks(readExecutable(&node{Access: Access{Path: shell}}).loader)
	if accessTo(r, shell).Looked&Exec == 0 || accessTo(r, loader).Looked&Read == 0 {
		t.Errorf("%s or its loader %s is missing", shell, loader)
	}
}

func TestSearchForTheCommandItselfCounts(t *testing.T) {
	root := workspace(t, ":")
	t.Setenv("PATH", root+"/bin:"+os.Getenv("PATH"))
	if got := summary(traced(t, root, ":"), root); got != "bin/sh:S" {
		t.Errorf("got %s", got)
	}
}

func TestAccessesAreSortedAndSkipPseudoFiles(t *testing.T) {
	r := traced(t, workspace(t, ":"), "cat /proc/self/status /dev/null >/dev/stdout; ls /sys")
	for i, a := range r.Accesses {
		top, _, _ := strings.Cut(a.Path[1:], "/")
		if i > 0 && r.Accesses[i-1].Path >= a.Path || top == "proc" || top == "sys" || top == "dev" {
			t.Errorf("%s is out of place", a.Path)
		}
	}
	if complete(t, r); len(r.Accesses) == 0 {
		t.Error("nothing was seen")
	}
}

func TestEntriesAreThoseOfAllListings(t *testing.T) {
	root := workspace(t, "mkdir -p d/sub; : >d/old; ln -s old d/link")
	r := traced(t, root, "echo d/*; rm d/old; : >d/new; echo d/*; : >d/late")
	want := []Entry{{"link", stamp.Link}, {"new", stamp.File}, {"old", stamp.File}, {"sub", stamp.Folder}}
	if got := accessTo(r, root, "d").Entries; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestOnWriteAndFirstPrecedeTheWrite(t *testing.T) {
	needTracing(t)
	root := workspace(t, "echo old >a; echo old >b")
	before, _ := stamp.Of(root + "/a")
	var calls []string
	watch := &Watch{Root: root, OnWrite: func(path string) {
		content, _ := os.ReadFile(path)
		calls = append(calls, filepath.Base(path)+"="+string(content))
	}}
	r, err := Run(t.Context(), Command{Args: sh("echo 1 >a; echo 2 >a; chmod +x b; : >c; : >../outside"), Dir: root, Watch: watch})
	if want := []string{"a=old\n", "c="}; err != nil || !slices.Equal(calls, want) {
		t.Errorf("calls %q, error %v; want %q", calls, err, want)
	}
	if a, c := accessTo(r, root, "a"), accessTo(r, root, "c"); a.First != before || c.Changed != Write || c.First.Kind != stamp.Absent {
		t.Errorf("got %+v and %+v", a, c)
	}
}

func TestEditsByOthersAreReported(t *testing.T) {
	needTracing(t)
	root := workspace(t, smallTree)
	watch := &Watch{Root: root, OnWrite: func(path string) {
		if filepath.Base(path) == "cue" {
			for _, name := range []string{"a", "new", "d/f", "d/more"} {
				_ = os.WriteFile(filepath.Join(root, name), []byte("edited"), 0o600)
			}
		}
	}}
	const looks = ": <a; : <b; test -d d; test -e new; "
	r, err := Run(t.Context(), Command{Args: sh(looks + ": <d/f; : >cue; : >d/f; " + looks), Dir: root, Watch: watch})
	if got, want := summary(r, root), "a:R! b:R cue:W d:S d/f:RW! new:S!"; err != nil || got != want {
		t.Errorf("got %s, error %v; want %s", got, err, want)
	}
}

func TestDividerTellsPeriodsApart(t *testing.T) {
	needTracing(t)
	root := workspace(t, smallTree)
	script := ": <a; test -e cuts/1; echo 5 >new; test -e a; : <a; test -e cuts/2; test -e cuts/2; : <new; rm b"
	r, err := Run(t.Context(), Command{Args: sh(script), Dir: root, Watch: &Watch{Root: root, Divider: filepath.Join(root, "cuts")}})
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string][]Use{
		"a":   {{Period: 0, Ops: Read}, {Period: 1, Ops: Stat | Read}},
		"new": {{Period: 1, Ops: Write, Created: true}, {Period: 2, Ops: Read}},
		"b":   {{Period: 2, Ops: Stat | Write, Removed: true}},
	} {
		if got := accessTo(complete(t, r), root, name).Uses; !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}
