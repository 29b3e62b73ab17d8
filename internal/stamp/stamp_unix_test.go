//go:build unix

package stamp

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func stampOf(t *testing.T, path string) Stamp {
	t.Helper()
	st, err := Of(path)
	must(t, err)
	return st
}

func TestKinds(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("file", nil, 0o600), os.Mkdir("folder", 0o700), syscall.Mkfifo("pipe", 0o600),
		os.Symlink("file", "link"), os.Symlink("none", "dangling"), os.Symlink("loop", "loop"))
	dir, err := OpenDir(".")
	must(t, err)
	defer dir.Close()
	for name, want := range map[string]struct{ own, followed Kind }{
		"file": {File, File}, "folder": {Folder, Folder}, "pipe": {Special, Special},
		"link": {Link, File}, "dangling": {Link, Absent}, "loop": {Link, Absent},
		"none": {Absent, Absent}, "file/below": {Absent, Absent},
	} {
		own := stampOf(t, name)
		followed, followErr := Follow(name)
		inDir, dirErr := dir.Of(name)
		must(t, followErr, dirErr)
		if own.Kind != want.own || followed.Kind != want.followed || inDir != own || (own.Sum == 0) != (want.own == Absent) {
			t.Errorf("%s is %+v, in its folder %+v, and followed %+v; want the kinds %v", name, own, inDir, followed, want)
		}
		if info, err := os.Lstat(name); err == nil && KindOf(info.Mode()) != want.own {
			t.Errorf("the mode of %s gives the kind %d", name, KindOf(info.Mode()))
		}
	}
}

func TestEditWithItsTimePutBackChangesTheSum(t *testing.T) {
	file, past := filepath.Join(t.TempDir(), "file"), time.Unix(1e9, 0)
	must(t, os.WriteFile(file, []byte("old"), 0o600), os.Chtimes(file, past, past))
	before := stampOf(t, file)
	if again := stampOf(t, file); again != before {
		t.Errorf("without an edit, %+v became %+v", before, again)
	}
	now := WaitPast(before.Changed)
	must(t, os.WriteFile(file, []byte("new"), 0o600), os.Chtimes(file, past, past))
	if after := stampOf(t, file); after.Sum == before.Sum || now <= before.Changed || after.Changed.Latest() < now {
		t.Errorf("%+v became %+v by an edit after %d", before, after, now)
	}
}

func TestExecutableAndHardLinked(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("plain", nil, 0o600), os.WriteFile("both", nil, 0o700), os.Link("both", "other"))
	if plain, both := stampOf(t, "plain"), stampOf(t, "both"); plain.Executable || plain.HardLinked || !both.Executable || !both.HardLinked {
		t.Errorf("got %+v and %+v", plain, both)
	}
}

func TestWholeSecondsMayHaveBeenRoundedDown(t *testing.T) {
	const second = Time(time.Second)
	for stamped, want := range map[Time]Time{0: 0, 5 * second: 7 * second, 5*second + 1: 5*second + 1} {
		if got := stamped.Latest(); got != want {
			t.Errorf("the latest for %d is %d, want %d", stamped, got, want)
		}
	}
}

func TestWaitPastDoesNotWaitForAnotherMachinesClock(t *testing.T) {
	if ahead := Now() + Time(time.Hour); WaitPast(ahead) >= ahead {
		t.Error("it returned a time that has not come")
	}
}

func TestReader(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("file", []byte("text"), 0o600), syscall.Mkfifo("pipe", 0o600))
	for name, want := range map[string]string{"file": "text", "pipe": ""} { // opening a pipe must not block
		r, err := Open(name)
		must(t, err)
		data, readErr := io.ReadAll(r)
		st, statErr := r.Stamp()
		r.Close()
		if must(t, readErr, statErr); string(data) != want || st != stampOf(t, name) {
			t.Errorf("%s holds %q under %+v", name, data, st)
		}
	}
	if _, err := Open("none"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("opening a missing file gives %v", err)
	}
}
