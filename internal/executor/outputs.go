package executor

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"revalidate/cache/remote"
	"revalidate/internal/workspace"
)

// receive writes the declared outputs among those that came back. Nothing can lead it out of the workspace.
func receive(ctx context.Context, ws *workspace.Workspace, outcome *remote.Outcome, declared Declared) error {
	root, err := os.OpenRoot(ws.Root())
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	isDeclared, came := workspace.CoversOutputs(declared.Outputs), map[string]bool{}
	for _, o := range outcome.Outputs {
		rel := strings.TrimPrefix(o.Path, "./")
		came[rel] = true
		if !filepath.IsLocal(rel) || path.Clean(rel) != rel || o.Link != "" && (path.IsAbs(o.Link) || !filepath.IsLocal(path.Join(path.Dir(rel), o.Link))) {
			return fmt.Errorf("the output %q leads out of the workspace", o.Path)
		}
		if !isDeclared(rel) || ws.InStore(rel) || slices.Contains(strings.Split(strings.ToLower(rel), "/"), ".git") {
			continue
		}
		if err := receiveFile(ctx, root, rel, o); err != nil {
			return fmt.Errorf("the output %s could not be written: %w", rel, err)
		}
	}
	// An output that did not come back is removed, or an earlier run's file would be taken for this one's.
	for _, in := range declared.OwnOutputs {
		present, err := ws.View().Expand(in)
		for _, r := range present.Parts {
			if outcome.ExitCode == 0 && !outcome.TimedOut && !came[r.Input.Name] && !r.Digest.Absent() {
				err = cmp.Or(err, root.Remove(r.Input.Name))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// receiveFile puts an output in place whole, and never through a link, since an earlier output may have been one.
func receiveFile(ctx context.Context, root *os.Root, rel string, o remote.Output) error {
	for dir := path.Dir(rel); dir != "."; dir = path.Dir(dir) {
		if info, err := root.Lstat(dir); err == nil && !info.IsDir() {
			return fmt.Errorf("%s is not a folder", dir)
		}
	}
	if err := root.MkdirAll(path.Dir(rel), 0o777); err != nil {
		return err
	}
	draft, mode := path.Join(path.Dir(rel), ".revalidate-"+rand.Text()), fs.FileMode(0o666)
	defer func() { _ = root.Remove(draft) }()
	if o.Link != "" {
		return cmp.Or(root.Symlink(o.Link, draft), root.Rename(draft, rel))
	}
	if o.Executable {
		mode = 0o777
	}
	f, err := root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if err := errors.Join(o.Fetch(ctx, f), f.Close()); err != nil {
		return err
	}
	return root.Rename(draft, rel)
}
