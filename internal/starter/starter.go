package starter

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"revalidate/internal/config"
	"revalidate/internal/engine"
	"revalidate/internal/result"
)

// Check is one table of the config.
type Check struct {
	Name string
	// Source is the file that suggested it.
	Source string
	// These are the keys of the same names. Exactly one of Run and Use is set.
	Run, Use, Command, Each, Dir, Lock          string
	Inputs, Needs, Packages, Flags, KnownBroken []string
	Manual                                      bool
	// Off is why it is commented out. It is empty for a check that is in force.
	Off string
	// Missing says what it lacks on this machine. The config is for other machines too, so that leaves it in force.
	Missing string
}

// Write makes a config for the project in the request's folder and saves it there, unless there is one.
func Write(ctx context.Context, r engine.Request) (*result.Init, error) {
	root, err := folder(r.Dir)
	if err != nil {
		return nil, err
	}
	file := filepath.Join(root, config.FileName)
	if _, err := os.Lstat(file); err == nil {
		return nil, exists(file)
	}
	p, text, err := draft(ctx, r, root)
	if err != nil {
		return nil, err
	}
	written := &result.Init{Root: root, Notes: p.notes}
	if len(p.specs) > 0 {
		written.Notes = append(written.Notes, "each requirement in "+strings.Join(p.specs, ", ")+" is now a commitment")
	}
	written.Notes = append(written.Notes, whatIsMissing(p.checks)...)
	for _, c := range p.checks {
		written.Checks = append(written.Checks, result.InitCheck{Name: c.Name, Source: c.Source, Run: c.Run, Use: c.Use, Command: c.Command, Each: c.Each, Manual: c.Manual, Dir: c.Dir, Off: c.Off})
	}
	if above, err := config.Find(root); err == nil && above != root {
		written.Enclosing = filepath.Join(above, config.FileName)
	}
	return written, create(file, text)
}

// whatIsMissing returns a note for each thing that checks in force lack.
func whatIsMissing(checks []Check) (notes []string) {
	lacking := map[string][]string{}
	for _, c := range checks {
		if c.Off == "" && c.Missing != "" {
			lacking[c.Missing] = append(lacking[c.Missing], c.Name)
		}
	}
	for _, what := range slices.Sorted(maps.Keys(lacking)) {
		notes = append(notes, what+", so "+strings.Join(lacking[what], ", ")+" cannot pass here yet")
	}
	return notes
}

func folder(dir string) (string, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("cannot write a config in %s: it is not a folder\nname the project's folder with -C", dir)
	}
	root, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(root)
}

// draft finds the checks of the project at root, and returns them with the text of its config.
func draft(ctx context.Context, r engine.Request, root string) (p *project, text string, err error) {
	store, err := os.MkdirTemp("", "revalidate-init-") // so that nothing is left in the project
	if err != nil {
		return nil, "", err
	}
	defer func() { _ = os.RemoveAll(store) }()
	e, err := engine.OpenWithStore(r, root, store)
	if err != nil {
		return nil, "", err
	}
	defer e.Close()
	empty, err := e.List(ctx)
	if err != nil {
		return nil, "", err
	}
	p = newProject(empty.Snapshot)
	// When two of these would run the same tool, the earlier one wins.
	for _, find := range []func(*project){
		nodeScripts, makeTargets, goModules, pipelinePythonTests, testRunners, pipelineLinters, cargoPackages, cmakeTests, linters,
		pipelineLeftovers, markdownLinks, specFiles,
	} {
		find(p)
	}
	text = render(p)
	if _, err := config.Parse([]byte(text)); err != nil {
		// Not wrapped: the line is in a text that the user never gets to see.
		return nil, "", fmt.Errorf("cannot make a valid config for %s: %s", root, err.Error())
	}
	return p, text, nil
}

func exists(file string) error {
	return fmt.Errorf("%s already exists, and init never overwrites it\nedit it, or move it away to start again", file)
}

func create(file, text string) error {
	f, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return exists(file)
	}
	if err == nil {
		_, err = f.WriteString(text)
		if err = errors.Join(err, f.Close()); err != nil {
			_ = os.Remove(file) // half a config would run half the checks
		}
	}
	if err != nil {
		return fmt.Errorf("cannot write the config: %w", err)
	}
	return nil
}
