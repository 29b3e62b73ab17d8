package environ

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

func TestLookup(t *testing.T) {
	base := Env{"A=1", "EMPTY=", "B=x=y"}
	env := base.With("A=2")
	for name, want := range map[string]string{"A": "2", "EMPTY": "", "B": "x=y"} {
		if got, set := env.Lookup(name); got != want || !set {
			t.Errorf("%s is %q (set: %v), want %q", name, got, set, want)
		}
	}
	if _, set := env.Without("A").Lookup("A"); set {
		t.Error("A is still set")
	}
	if base.Get("A") != "1" || env.Get("A") != "2" {
		t.Error("a copy changed its original")
	}
}

func TestLookPathUsesItsOwnPath(t *testing.T) {
	first, second, file := t.TempDir(), t.TempDir(), "tool"
	if runtime.GOOS == "windows" {
		file += ".exe"
	}
	if err := os.WriteFile(filepath.Join(second, file), nil, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", second)
	if _, err := (Env{"PATH=" + first}).LookPath("tool"); !errors.Is(err, exec.ErrNotFound) {
		t.Errorf("the process's PATH was searched: %v", err)
	}
	if got, err := (Env{"PATH=" + first + string(filepath.ListSeparator) + second}).LookPath("tool"); got != filepath.Join(second, file) {
		t.Errorf("got %q, %v", got, err)
	}
}
