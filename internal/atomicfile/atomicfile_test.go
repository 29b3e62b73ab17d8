//go:build unix

package atomicfile

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestWriteKeepsTheModeAndLeavesNothingBehind(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o027))
	dir := t.TempDir()
	path := filepath.Join(dir, "file")
	write := func(text string, want fs.FileMode) {
		t.Helper()
		err := Write(path, []byte(text), 0o666)
		data, _ := os.ReadFile(path)
		if info, _ := os.Stat(path); err != nil || string(data) != text || info.Mode().Perm() != want {
			t.Fatalf("after writing %q: %q, %v, %v", text, data, info, err)
		}
	}
	write("new", 0o640)
	if err := os.Chmod(path, 0o664); err != nil {
		t.Fatal(err)
	}
	write("replaced", 0o664)

	folder := filepath.Join(dir, "folder")
	if err := os.MkdirAll(filepath.Join(folder, "kept"), 0o700); err != nil {
		t.Fatal(err)
	}
	if Write(folder, nil, 0o666) == nil {
		t.Error("a folder was replaced")
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 2 {
		t.Errorf("the folder has %v", entries)
	}
}
