package config

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFindAndLoad(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	deep := filepath.Join(root, "a", "b")
	must(t, os.MkdirAll(deep, 0o777))
	if _, err := Find(deep); !errors.Is(err, ErrNotFound) {
		t.Errorf("without a config: %v", err)
	}

	must(t, os.WriteFile(filepath.Join(root, FileName), []byte(aCheck), 0o666))
	t.Chdir(deep)
	if got, err := Find("."); got != root {
		t.Errorf("Find = %q, %v; want %q", got, err, root)
	}
	if c, err := Load(root); err != nil || c.Check("a") == nil {
		t.Errorf("Load = %v, %v", c, err)
	}
	if got, err := Find("mistyped"); err == nil {
		t.Errorf("a missing folder led to %q", got)
	}

	must(t, os.Mkdir(filepath.Join(deep, FileName), 0o777))
	if got, _ := Find(deep); got != deep {
		t.Errorf("an unusable config was passed over for %q", got)
	}
	if _, err := Load(deep); err == nil {
		t.Error("loaded a folder")
	}
}

func TestLoadRefusesHugeFile(t *testing.T) {
	root := t.TempDir()
	must(t, os.WriteFile(filepath.Join(root, FileName), nil, 0o666))
	must(t, os.Truncate(filepath.Join(root, FileName), 2*maxSize))
	if _, err := Load(root); err == nil || !strings.Contains(err.Error(), "larger than") {
		t.Errorf("got %v", err)
	}
}
