package python

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/stamp"
	"revalidate/internal/wire"
	"revalidate/internal/workspace"
)

// restoreBytecode gives the unpacked plugin the bytecode of an earlier run, since compiling it would add a twentieth
// to a quick suite. The function that it returns saves the bytecode, if Python has made more. Any failure only costs that time.
func restoreBytecode(w checkers.Workspace, dir string) (keep func()) {
	var sources []string
	entries, _ := pluginFiles.ReadDir("plugin")
	for _, e := range entries {
		text, _ := pluginFiles.ReadFile("plugin/" + e.Name())
		sources = append(sources, string(text))
		_ = os.Chtimes(filepath.Join(dir, e.Name()), time.Time{}, time.Unix(1, 0)) // bytecode names its source's time
	}
	name, cache, restored := "bytecode "+depgraph.SumFields(sources...).String(), filepath.Join(dir, workspace.BytecodeFolder), 0
	_ = os.Mkdir(cache, 0o700)
	for r := wire.NewReader(string(w.Memos().Load(name))); r.More() && r.OK(); restored++ {
		_ = os.WriteFile(filepath.Join(cache, filepath.Base(r.String())), []byte(r.String()), 0o600)
	}
	return func() {
		if files, _ := os.ReadDir(cache); len(files) > restored {
			var all wire.Writer
			for _, f := range files {
				data, _ := os.ReadFile(filepath.Join(cache, f.Name()))
				all.String(f.Name())
				all.String(string(data))
			}
			w.Memos().Save(name, all)
		}
	}
}

// dropStaleBytecode removes what Python compiled before a module last changed.
// Python goes by the size and the second of the last change, and so can take old bytecode for current.
func (c *checker) dropStaleBytecode(w checkers.Workspace, modules map[string]bool) error {
	caches := map[string][]fs.DirEntry{}
	for module := range modules {
		file := w.Files().Absolute(module)
		dir := filepath.Join(filepath.Dir(file), workspace.BytecodeFolder)
		if prefix := w.Files().Env().Get("PYTHONPYCACHEPREFIX"); prefix != "" {
			dir = filepath.Join(prefix, strings.TrimPrefix(filepath.Dir(file), filepath.VolumeName(file)))
		}
		if _, known := caches[dir]; !known {
			caches[dir], _ = os.ReadDir(dir) // most folders have none
		}
		for _, e := range caches[dir] {
			if !strings.HasPrefix(e.Name(), strings.TrimSuffix(path.Base(module), "py")) || path.Ext(e.Name()) != ".pyc" {
				continue
			}
			now, _ := stamp.Follow(file)
			compiled, err := e.Info()
			if err != nil || stamp.Time(compiled.ModTime().UnixNano()) > now.Changed {
				continue
			}
			if err := os.Remove(filepath.Join(dir, e.Name())); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("the bytecode of %s may be out of date: %w", module, err)
			}
		}
	}
	return nil
}
