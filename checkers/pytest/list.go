package pytest

import (
	"context"
	"errors"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"revalidate/checkers"
	"revalidate/checkers/internal/runner"
	"revalidate/checkers/internal/source"
	"revalidate/depgraph"
)

// candidates is the key, in the inventory, of the list that notices a new file.
const candidates = ""

// Units has pytest collect only the files whose tests may have changed, and starts nothing if there are none.
func (c *checker) Units(ctx context.Context, w checkers.Workspace) ([]depgraph.Unit, error) {
	c.listing.Lock()
	defer c.listing.Unlock()
	inventory := runner.LoadInventory(w, c.Check)
	if !inventory.Complete {
		if err := c.collect(ctx, w, inventory); err != nil {
			return nil, err
		}
	}
	var units []depgraph.Unit
	for _, list := range inventory.Lists {
		for _, name := range list.Names {
			u := unitNamed(name)
			u.Group = fileOf(u.Name)
			units = append(units, u)
		}
	}
	if len(units) == 0 {
		return nil, errors.New("pytest collects no tests; check its testpaths, and the check's `dir` and `command`")
	}
	return units, nil
}

// uncollected follows, in the inventory, the name of a file or folder that failed to be collected.
const uncollected = "\x00"

func unitNamed(listed string) depgraph.Unit {
	name, failed := strings.CutSuffix(listed, uncollected)
	switch dir, base := path.Split(name); {
	case !failed:
		return depgraph.Unit{Name: name}
	case base == "conftest.py" || name == ".":
		return depgraph.Unit{Name: name, Hides: dir + "*"}
	case path.Ext(name) == "":
		return depgraph.Unit{Name: name, Hides: name + "/*"}
	}
	return depgraph.Unit{Name: name, Hides: name + "::*"}
}

// settings are what every test depends on beyond the files that pytest is seen to read.
func (c *checker) settings() []depgraph.Input {
	locks := runner.Upwards(c.dir, "uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "pylock.toml", "requirements.txt", "requirements-dev.txt", ".python-version")
	return slices.Concat(
		runner.Inputs(depgraph.Stat, slices.Concat(locks, c.environments())...),
		runner.Inputs(depgraph.Env, "PYTEST_ADDOPTS", "PYTEST_PLUGINS", "PYTEST_DISABLE_PLUGIN_AUTOLOAD", "PYTHONPATH", "PYTHONOPTIMIZE", "PYTHONWARNINGS", "PYTHONHASHSEED", "TZ"),
	)
}

// configs returns where pytest looks for its settings and hooks, for a test in some folder.
func configs(dir string) []depgraph.Input {
	return runner.Inputs(depgraph.Stat, runner.Upwards(dir, "conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")...)
}

func (c *checker) collect(ctx context.Context, w checkers.Workspace, inventory *runner.Inventory) error {
	endings := []string{"py", "rst", "txt"}
	delete(inventory.Lists, candidates)
	common := slices.Concat(c.settings(), configs(c.dir), []depgraph.Input{{Kind: depgraph.Definition, Name: c.Check}, {Kind: depgraph.Program, Name: "python3"}})
	modules := runner.Add(map[string]bool{}, source.Match(w, allModules)...)
	for _, in := range common {
		_, _ = w.Digest(in) // the snapshot keeps the digest from before pytest looked
	}
	if err := c.dropStaleBytecode(w, modules); err != nil {
		return err
	}
	// A folder that failed is tried again, or nothing below it would be.
	maps.DeleteFunc(inventory.Lists, func(name string, _ runner.Listed) bool {
		return path.Ext(name) == "" || path.Base(name) == "conftest.py"
	})
	r, err := c.start(w, request{Skip: slices.Sorted(maps.Keys(inventory.Lists))}, func(command checkers.Command) (*checkers.Process, error) {
		return runner.List(ctx, w, command)
	})
	if err != nil {
		return err
	}
	for _, dir := range r.path {
		if rel, inside := w.Files().Relative(filepath.Clean(dir)); !strings.HasSuffix(dir, "-packages") {
			continue
		} else if inside {
			common = append(common, depgraph.Input{Kind: depgraph.Listing, Name: rel})
		} else {
			common = append(common, depgraph.Input{Kind: depgraph.Program, Name: dir})
		}
	}
	s := c.newInputTable(w, r, modules)
	s.prepare(r)
	sources := func(o *outcome) []depgraph.Input {
		inputs := slices.Concat(common, configs(path.Dir(o.Collected)))
		for _, in := range s.each(s.inputsOf(o.in, o.Accounts, true)) {
			if in.Kind != 0 {
				inputs = append(inputs, in)
			}
		}
		if o.Verdict != runner.Passed { // it may only lack a module
			inputs = append(inputs, c.Names(allModules))
		}
		return inputs
	}
	for name, o := range r.outcomes {
		inputs := sources(o)
		if s.outlines[name] == nil && path.Ext(name) != "" {
			inputs, endings = append(inputs, depgraph.Input{Kind: depgraph.Stat, Name: name}), append(endings, depgraph.Escape(path.Ext(name)[1:]))
		}
		inventory.Lists[name] = runner.Listed{Names: r.units(name), Inputs: inputs}
	}
	for name := range inventory.Lists {
		endings = append(endings, depgraph.Escape(strings.TrimPrefix(path.Ext(name), ".")))
	}
	slices.Sort(endings)
	everything := c.Names("**/*.{" + strings.Trim(strings.Join(slices.Compact(endings), ","), ",") + "}")
	for _, p := range r.processes {
		session := sources(&outcome{record: record{Accounts: []int{0}, Outcome: runner.Outcome{Verdict: runner.Passed}}, in: p})
		inventory.Lists[candidates] = runner.Listed{Inputs: slices.Concat(session, runner.Inputs(depgraph.Stat, source.Match(w, "**/conftest.py")...), []depgraph.Input{everything})}
	}
	inventory.Complete = true
	inventory.Save()
	return nil
}

// dropWrongLists forgets the lists that a run has shown to be wrong, so that those files are collected again.
func (c *checker) dropWrongLists(w checkers.Workspace, r *report, files []string) {
	c.listing.Lock()
	defer c.listing.Unlock()
	inventory := runner.LoadInventory(w, c.Check)
	count := len(inventory.Lists)
	for _, file := range files {
		if r.listed && !slices.Equal(inventory.Lists[file].Names, r.units(file)) {
			delete(inventory.Lists, file)
		}
	}
	if len(inventory.Lists) < count {
		inventory.Complete = false
		inventory.Save()
	}
}
