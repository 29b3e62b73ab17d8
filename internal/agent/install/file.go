package install

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"revalidate/internal/atomicfile"
	"revalidate/internal/workspace"
)

// file is a file of the user's with the text that it is going to have.
type file struct {
	plan *plan
	// name is the file as messages show it, and path is its location with links resolved.
	name, path     string
	mode           fs.FileMode
	existed        bool
	linked         bool
	bom            []byte
	original, text []byte
	// removable says that the text holds nothing of the user's, so that the file can go.
	removable bool
}

// open reads a file once for all the targets of a plan. One that is missing or cannot be read is empty.
func (p *plan) open(path string) *file {
	if !filepath.IsAbs(path) {
		path = filepath.Join(p.root, filepath.FromSlash(path))
	}
	f := &file{plan: p, name: path, path: path, mode: 0o666}
	if rel, err := filepath.Rel(p.root, path); err == nil {
		f.name = filepath.ToSlash(rel)
	}
	for _, known := range p.files {
		if known.name == f.name {
			return known
		}
	}
	p.files = append(p.files, f)
	if link, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		f.linked = err == nil && link.Mode()&fs.ModeSymlink != 0
		f.read()
	}
	return f
}

func (f *file) read() {
	var err error
	if f.linked {
		if f.path, err = filepath.EvalSymlinks(f.path); err != nil {
			f.refuse(0, "it is a link that leads nowhere", "mend or remove the link")
		}
	}
	info, err := os.Stat(f.path)
	if err == nil && info.Mode().IsRegular() {
		f.original, err = os.ReadFile(f.path)
	}
	switch {
	case err != nil:
		f.plan.fail(fmt.Errorf("cannot read %s: %w", f.name, err))
	case !info.Mode().IsRegular():
		f.refuse(0, "it is not a regular file", "move it away")
	case bytes.IndexByte(f.original, 0) >= 0:
		f.refuse(0, "it is not UTF-8 text", "save it as UTF-8")
	default:
		if rest, marked := bytes.CutPrefix(f.original, []byte("\xef\xbb\xbf")); marked {
			f.bom, f.original = f.original[:3:3], rest
		}
		f.existed, f.mode, f.text = true, info.Mode().Perm(), f.original
	}
}

// refuse makes the plan fail, and says why the file cannot be edited and what to do about that.
func (f *file) refuse(line int, cause, remedy string) {
	f.plan.fail(&workspace.FileError{File: f.name, Line: line, Message: cause + "\nnothing was changed; " + remedy + " and try again"})
}

// newline returns the line ending that the file uses.
func (f *file) newline() string {
	if bytes.Contains(f.original, []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}

func (f *file) lineAt(offset int) int { return 1 + bytes.Count(f.text[:offset], []byte("\n")) }

func (f *file) changed() bool { return !bytes.Equal(f.text, f.original) }

// save brings the file on disk up to date, and says what it did.
func (f *file) save() (action string, err error) {
	switch {
	case !f.changed():
		return "unchanged", nil
	case f.removable && !f.linked:
		return "removed", f.remove()
	case f.existed:
		return "updated", f.replace()
	}
	return "created", f.replace()
}

// remove deletes the file, and the folders for settings that this leaves empty.
func (f *file) remove() error {
	if err := os.Remove(f.path); err != nil {
		return err
	}
	for dir := filepath.Dir(f.path); isSettingsFolder(dir); dir = filepath.Dir(dir) {
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() || os.Remove(dir) != nil {
			break
		}
	}
	return nil
}

func isSettingsFolder(dir string) bool {
	return slices.Contains([]string{".claude", ".codex", ".gemini", ".cursor", ".github"}, filepath.Base(dir)) ||
		strings.HasSuffix(filepath.ToSlash(dir), "/.github/hooks")
}

// replace writes by rename, so that a host which watches the file never sees half of it.
func (f *file) replace() error {
	if err := os.MkdirAll(filepath.Dir(f.path), 0o777); err != nil {
		return err
	}
	if err := atomicfile.Write(f.path, append(f.bom, f.text...), f.mode); err != nil || !f.existed {
		return err
	}
	return os.Chmod(f.path, f.mode) // a hook that was empty becomes executable
}
