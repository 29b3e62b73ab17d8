package workspace

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"revalidate/internal/workspace/git"
)

// CopyTo copies the workspace, with its ignored files but not its store, and returns the copy's root.
// If the workspace is in a repository, the copy lies in a clone at dir that shares that repository's objects.
func (w *Workspace) CopyTo(ctx context.Context, dir string) (root string, err error) {
	root = dir
	if repo, err := git.Open(w.root); err == nil {
		defer repo.Close()
		if err := repo.CloneShared(dir); err != nil {
			return "", err
		}
		root = filepath.Join(dir, filepath.FromSlash(repo.Prefix))
	}
	if err := os.MkdirAll(root, 0o700); err != nil {
		return "", err
	}
	if root, err = filepath.EvalSymlinks(root); err != nil {
		return "", err
	}
	return root, filepath.WalkDir(w.root, func(from string, e fs.DirEntry, err error) error {
		rel, _ := w.Relative(from)
		to := filepath.Join(root, filepath.FromSlash(rel))
		switch {
		case err != nil || ctx.Err() != nil:
			return cmp.Or(err, ctx.Err())
		case e.Name() == ".git" || w.InStore(rel) || from == filepath.Dir(dir):
			if e.IsDir() {
				return filepath.SkipDir
			}
		case e.IsDir():
			return os.MkdirAll(to, 0o700)
		case e.Type()&fs.ModeSymlink != 0:
			return w.copyLink(from, to, root)
		case e.Type().IsRegular():
			return copyFile(from, to)
		}
		return nil
	})
}

// copyLink makes a link lead into the copy if it led into the workspace, and else to where it did.
func (w *Workspace) copyLink(from, to, root string) error {
	target, err := os.Readlink(from)
	if err != nil {
		return err
	}
	abs := target
	if !filepath.IsAbs(target) {
		abs = filepath.Join(filepath.Dir(from), target)
	}
	if rel, inside := w.Relative(filepath.Clean(abs)); !inside {
		target = abs
	} else if filepath.IsAbs(target) {
		target = filepath.Join(root, filepath.FromSlash(rel))
	}
	return os.Symlink(target, to)
}

// copyFile keeps the time of a file, by which the checks' own tools tell what to build again.
func copyFile(from, to string) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm()|0o200)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close(), os.Chtimes(to, time.Time{}, info.ModTime()))
}

// RemoveCopy removes a folder in which checks have run, and may have left folders that cannot be written.
func RemoveCopy(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	_ = filepath.WalkDir(dir, func(name string, e fs.DirEntry, _ error) error {
		if e != nil && e.IsDir() {
			_ = os.Chmod(name, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir)
}
