package gotest

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"revalidate/checkers"
	"revalidate/depgraph"
)

// tree reads Go source from one snapshot of the workspace, for one check. Its paths are
// relative to the root, which is ".". Modules that go.mod or go.work bring in
// from outside the workspace have paths that begin with "..".
type tree struct {
	checker *checker
	ctx     context.Context
	w       checkers.Workspace
}

func outside(rel string) bool {
	return rel == ".." || strings.HasPrefix(rel, "../") || filepath.IsAbs(rel)
}

func (t tree) absolute(rel string) string {
	if filepath.IsAbs(rel) {
		return rel
	}
	return filepath.Join(t.w.Files().Root(), rel)
}

// relative returns the tree's name for a path that a file in dir gives.
func (t tree) relative(dir, written string) string {
	if !filepath.IsAbs(written) {
		written = filepath.Join(t.absolute(dir), written)
	}
	if physical, err := filepath.EvalSymlinks(written); err == nil {
		written = physical
	}
	if rel, err := filepath.Rel(t.w.Files().Root(), written); err == nil {
		return filepath.ToSlash(rel)
	}
	return written
}

// above returns dir and the folders above it, up to the root of the file system.
func (t tree) above(dir string) []string {
	dirs := []string{dir}
	for abs := t.absolute(dir); filepath.Dir(abs) != abs; abs = filepath.Dir(abs) {
		dir = path.Join(dir, "..")
		dirs = append(dirs, dir)
	}
	return dirs
}

// input returns the engine's input for a file.
func (t tree) input(rel string) depgraph.Input {
	if outside(rel) {
		return depgraph.Input{Kind: depgraph.Program, Name: t.absolute(rel)}
	}
	return depgraph.Input{Kind: depgraph.Stat, Name: rel}
}

// derive is the workspace view's Derive for any file of the tree.
func (t tree) derive(rel, topic string, compute func([]byte) string) (string, error) {
	if !outside(rel) {
		return t.w.Files().Derive(rel, topic, compute)
	}
	data, err := os.ReadFile(t.absolute(rel))
	if err != nil {
		return "", err
	}
	return compute(data), nil
}

// fileSet is some files with their digests, and the inputs that change if any of them does.
type fileSet struct {
	files  []depgraph.Observation
	guards []depgraph.Input
}

// addFile adds one file, whether or not it exists.
func (f *fileSet) addFile(t tree, rel string) error {
	digest, err := t.w.Digest(t.input(rel))
	f.files, f.guards = append(f.files, member(rel, digest)), append(f.guards, t.input(rel))
	return err
}

// addGlob adds the files in dir that match a pattern. Like the go command, it disregards ignore rules.
func (f *fileSet) addGlob(t tree, dir, pattern string) error {
	if !outside(dir) {
		return f.addMembers(t, depgraph.Input{Kind: depgraph.Output, Name: path.Join(depgraph.Escape(dir), pattern)})
	}
	f.guards = append(f.guards, t.input(dir))
	return doublestar.GlobWalk(os.DirFS(t.absolute(dir)), pattern, func(name string, _ fs.DirEntry) error {
		return f.addFile(t, path.Join(dir, name))
	}, doublestar.WithFilesOnly())
}

func (f *fileSet) addMembers(t tree, glob depgraph.Input) error {
	f.guards = append(f.guards, glob)
	members := t.w.Members(glob)
	if len(members) == 0 {
		if _, err := t.w.Digest(glob); err != nil {
			return fmt.Errorf("list %s: %w", glob.Name, err)
		}
	}
	for _, m := range members {
		f.files = append(f.files, member(m.Input.Name, m.Digest))
	}
	return nil
}
