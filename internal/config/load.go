package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// ErrNotFound means that no folder on the way up holds a config.
var ErrNotFound = errors.New("no " + FileName)

// maxSize leaves room for about 100,000 checks.
const maxSize = 16 << 20

// Find returns the nearest folder at or above dir that holds a config, as an absolute path without
// links. An unusable config still ends the search: the checks of an enclosing workspace must never
// pass in its place.
func Find(dir string) (root string, err error) {
	start, err := filepath.Abs(dir)
	if err == nil {
		start, err = filepath.EvalSymlinks(start)
	}
	if err != nil {
		return "", fmt.Errorf("cannot look for %s in %s: %w", FileName, dir, err)
	}
	for root = start; ; root = filepath.Dir(root) {
		_, err := os.Lstat(filepath.Join(root, FileName))
		switch {
		case err == nil:
			return root, nil
		case !errors.Is(err, fs.ErrNotExist):
			return "", fmt.Errorf("cannot look for %s in %s: %w", FileName, root, err)
		case root == filepath.Dir(root):
			return "", fmt.Errorf("%w in %s or any folder above it\n  write one with: revalidate init", ErrNotFound, start)
		}
	}
}

// Load reads the config of the workspace at root.
func Load(root string) (*Config, error) {
	// Without O_NONBLOCK, opening a FIFO would wait for a writer.
	f, err := os.OpenFile(filepath.Join(root, FileName), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, unreadable(err)
	}
	defer f.Close() //nolint:errcheck // nothing was written
	info, err := f.Stat()
	if err != nil {
		return nil, unreadable(err)
	}
	if !info.Mode().IsRegular() {
		return nil, &Error{Message: "not a regular file", Hint: "move it away, then write a config with: revalidate init"}
	}
	data := bytes.NewBuffer(make([]byte, 0, min(info.Size(), maxSize)+bytes.MinRead))
	if _, err := data.ReadFrom(io.LimitReader(f, maxSize+1)); err != nil {
		return nil, unreadable(err)
	}
	return Parse(data.Bytes())
}

func unreadable(err error) error {
	return fmt.Errorf("cannot read the config: %w", err)
}
