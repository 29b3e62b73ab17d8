package install

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"revalidate/internal/workspace"
)

// file is a file of the user's with the text that it is going to have.
type file struct {
	// name is for messages, and path where it is with links resolved.
	name, path string
	mode       fs.FileMode
	existed    bool
	linked     bool
	bom        []byte
	was, text  []byte
	// bare says that the text holds nothing of the user's, so that the file can go.
	bare   bool
	action string
}

// open reads a file once for all the targets of a plan. One that is missing is empty.
func (p *plan) open(path string) (*file, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(p.root, filepath.FromSlash(path))
	}
	f := &file{name: path, path: path, mode: 0o666}
	if rel, err := filepath.Rel(p.root, path); err == nil {
		f.name = filepath.ToSlash(rel)
	}
	for _, known := range p.files {
		if known.name == f.name {
			return known, nil
		}
	}
	p.files = append(p.files, f)
	link, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return f, nil
	}
	if err == nil && link.Mode()&fs.ModeSymlink != 0 {
		f.linked = true
		if f.path, err = filepath.EvalSymlinks(path); err != nil {
			return nil, f.fault(0, "it is a link that leads nowhere", "mend or remove the link")
		}
	}
	info, err := os.Stat(f.path)
	if err == nil && !info.Mode().IsRegular() {
		return nil, f.fault(0, "it is not a regular file", "move it away")
	}
	if err == nil {
		f.was, err = os.ReadFile(f.path)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", f.name, err)
	}
	if bytes.IndexByte(f.was, 0) >= 0 {
		return nil, f.fault(0, "it is not UTF-8 text", "save it as UTF-8")
	}
	if rest, marked := bytes.CutPrefix(f.was, []byte("\xef\xbb\xbf")); marked {
		f.bom, f.was = f.was[:3:3], rest
	}
	f.existed, f.mode, f.text = true, info.Mode().Perm(), f.was
	return f, nil
}

// fault says why a file cannot be edited and what to do about that.
func (f *file) fault(line int, cause, remedy string) error {
	return &workspace.FileError{File: f.name, Line: line, Message: cause + "\nnothing was changed; " + remedy + " and try again"}
}

// newline returns the line ending that the file uses.
func (f *file) newline() string {
	if bytes.Contains(f.was, []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}

func (f *file) lineAt(offset int) int { return 1 + bytes.Count(f.text[:offset], []byte("\n")) }

// writable refuses a read-only file, which a rename would replace all the same.
func (f *file) writable() error {
	if f.existed && f.mode&0o200 == 0 {
		return f.fault(0, "it is read-only", "make it writable")
	}
	return nil
}

func (f *file) outcome() string { return cmp.Or(f.action, "unchanged") }

func (f *file) save() error {
	var err error
	switch {
	case f.bare && !f.linked:
		f.action, err = "removed", f.discard()
	case f.existed:
		f.action, err = "updated", f.replace()
	default:
		f.action, err = "created", f.replace()
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", f.name, err)
	}
	return nil
}

// discard removes the file, and the folders for settings that it leaves empty.
func (f *file) discard() error {
	if err := os.Remove(f.path); err != nil {
		return err
	}
	for dir := filepath.Dir(f.path); ; dir = filepath.Dir(dir) {
		switch filepath.Base(dir) {
		case ".claude", ".codex", ".gemini", ".cursor", ".github":
		default:
			if filepath.Base(dir) != "hooks" || filepath.Base(filepath.Dir(dir)) != ".github" {
				return nil
			}
		}
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() || os.Remove(dir) != nil {
			return nil
		}
	}
}

// replace writes by rename, so that a host which follows the file never sees half of it.
func (f *file) replace() error {
	if err := os.MkdirAll(filepath.Dir(f.path), 0o777); err != nil {
		return err
	}
	name := fmt.Sprintf("%s.%d.new", f.path, os.Getpid())
	out, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, f.mode)
	if err != nil {
		return err
	}
	_, err = out.Write(append(f.bom, f.text...))
	if err = errors.Join(err, out.Sync(), out.Close()); err == nil && f.existed {
		err = os.Chmod(name, f.mode)
	}
	if err == nil {
		err = os.Rename(name, f.path)
	}
	if err != nil {
		_ = os.Remove(name)
	}
	return err
}
