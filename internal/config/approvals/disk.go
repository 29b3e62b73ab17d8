package approvals

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"revalidate/internal/region"
)

// Load reads the file of the workspace at root, as [Parse] does. A missing file has no decisions.
func Load(root string) (*File, error) {
	path := filepath.Join(root, FileName)
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return &File{}, nil
	case err == nil && !info.Mode().IsRegular():
		// Through a link, decisions could be edited in a file that no code-owner rule protects.
		return &File{}, &Error{Message: "not a regular file", Hint: "put the file itself here, not a link or a folder"}
	case err == nil && info.Size() > region.MaxSize:
		return &File{}, &Error{Message: fmt.Sprintf("larger than %d MiB", region.MaxSize>>20), Hint: restoreHint}
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return &File{}, &Error{Message: err.Error(), Hint: "make the file readable"}
	}
	return Parse(data)
}

// Save replaces the file of the workspace at root in one step, so that a crash or a full disk leaves the old one.
func (f *File) Save(root string) error {
	if err := replace(filepath.Join(root, FileName), f.Format()); err != nil {
		return fmt.Errorf("cannot write %s, which stays as it was: %w", FileName, err)
	}
	return nil
}

func replace(path string, data []byte) error {
	mode := fs.FileMode(0o644)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	temp, err := os.CreateTemp(filepath.Dir(path), "."+FileName+"-*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name()) //nolint:errcheck // it is gone if all went well
	_, err = temp.Write(data)
	if err := errors.Join(err, temp.Chmod(mode), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}
