package python

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"revalidate/checkers"
	"revalidate/checkers/internal/runner"
	"revalidate/checkers/internal/source"
	"revalidate/checkers/testsel"
	"revalidate/depgraph"
	"revalidate/internal/workspace"
)

// list is what is known of the check's tests without asking the runner.
type list struct {
	checker *checker
	w       checkers.Workspace
	// inventory has a list, without names, for each file that still has the tests that it had, and those under the keys below.
	inventory *runner.Inventory
	// tests are in the runner's order.
	tests   []string
	changes changes
	// sameFiles says that the runner would find the files that it found last time.
	sameFiles bool
}

// These keys of the inventory are no file's name.
const (
	testsKey   = "\x00tests"
	loadersKey = "\x00loaders" // the test files that import the changers, or that choose their own tests
	hiddenKey  = "\x00hidden"  // the tests that were there before a failure to collect
	filesKey   = "\x00files"   // the entries of the folders that the runner searched
)

// uncollected follows, among the tests, the name of a file or folder that failed to be collected.
const uncollected = "\x00"

// anyFile stands among the entries if a plugin may collect files of any type.
const anyFile = "\x00"

func (c *checker) loadList(w checkers.Workspace) *list {
	l := &list{checker: c, w: w, inventory: runner.LoadInventory(w, c.facts.Check), changes: c.loadChanges(w)}
	l.tests = l.inventory.Lists[testsKey].Names
	if before, known := l.inventory.Lists[filesKey]; known {
		folders := map[string][]string{}
		for _, name := range before.Names {
			if dir, isSearched := strings.CutSuffix(name, "//"); isSearched {
				entries, _ := os.ReadDir(w.Files().Absolute(dir)) // a folder that is gone has none
				folders[dir] = []string{}
				for _, e := range entries {
					folders[dir] = append(folders[dir], e.Name())
				}
			}
		}
		l.sameFiles = slices.Equal(before.Names, candidates(w, folders, slices.Contains(before.Names, anyFile)))
	}
	return l
}

// candidates returns the searched folders, each with two slashes after it, and those of their entries that are or may hold test files.
func candidates(w checkers.Workspace, folders map[string][]string, anyType bool) (found []string) {
	if anyType {
		found = append(found, anyFile)
	}
	for dir, entries := range folders {
		found = append(found, dir+"//")
		for _, name := range entries {
			// pytest takes a text file for doctests if its name begins with "test". A name without a dot may be a folder's.
			switch ext := path.Ext(name); {
			case name == workspace.BytecodeFolder || name[0] == '.':
			case anyType || ext == ".py" || ext == "" || ext == ".txt" && strings.HasPrefix(name, "test") || isFolder(w, path.Join(dir, name)):
				found = append(found, path.Join(dir, name))
			}
		}
	}
	slices.Sort(found)
	return found
}

func isFolder(w checkers.Workspace, rel string) bool {
	info, err := os.Stat(w.Files().Absolute(rel))
	return err == nil && info.IsDir()
}

// Units has the runner collect only the files whose tests may have changed, and leaves even that to the run if there is to be one.
func (c *checker) Units(ctx context.Context, w checkers.Workspace) ([]depgraph.Unit, error) {
	c.listing.Lock()
	defer c.listing.Unlock()
	l := c.loadList(w)
	if !l.inventory.Complete || !l.sameFiles {
		if w.WillRun(c.facts.Check) {
			return append(l.units(), testsel.Unlisted("(collection)")), nil
		}
		if err := l.collect(ctx); err != nil {
			return nil, err
		}
	}
	units := l.units()
	if len(units) == 0 {
		return nil, fmt.Errorf("%s collects no tests; check where it looks for them, and the check's `dir` and `command`", c.framework)
	}
	c.Listed(w, "", units)
	return units, nil
}

func (l *list) collect(ctx context.Context) error {
	c, modules := l.checker, runner.Add(map[string]bool{}, source.Match(l.w, allModules)...)
	if err := c.dropStaleBytecode(l.w, modules); err != nil {
		return err
	}
	t, err := c.start(l.w, request{Skip: l.skippable(), ListOnly: true}, func(command checkers.Command) (*checkers.Process, error) { return runner.List(ctx, l.w, command) })
	if err == nil {
		l.update(ctx, c.read(l.w, t, modules))
	}
	return err
}

// skippable returns the files whose tests are known, and which leave nothing behind for others when they are collected.
func (l *list) skippable() []string {
	if !l.sameFiles || l.hasFailure() {
		return nil
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(l.inventory.Lists)), func(file string) bool {
		return file[0] == 0 || slices.Contains(l.inventory.Lists[loadersKey].Names, file)
	})
}

func (l *list) hasFailure() bool {
	return slices.ContainsFunc(l.tests, func(name string) bool { return strings.HasSuffix(name, uncollected) })
}

func (l *list) units() []depgraph.Unit {
	units := make([]depgraph.Unit, len(l.tests))
	for i, name := range l.tests {
		units[i] = unitNamed(name)
	}
	return units
}

func unitNamed(listed string) depgraph.Unit {
	name, failed := strings.CutSuffix(listed, uncollected)
	u := depgraph.Unit{Name: name, Group: fileOf(name)}
	switch dir, base := path.Split(name); {
	case !failed:
	case base == "conftest.py" || base == "__init__.py" || name == ".":
		u.Hides = dir + "*"
	case path.Ext(name) == "":
		u.Hides = name + "/*"
	default:
		u.Hides = name + "::*"
	}
	return u
}

// update takes in what a process collected, and saves the list.
func (l *list) update(ctx context.Context, r *reading) {
	lists, skipped := l.inventory.Lists, runner.Add(map[string]bool{}, r.skipped...)
	if r.fatal {
		clear(skipped)
	}
	loaders := slices.DeleteFunc(slices.Clone(lists[loadersKey].Names), func(file string) bool { return r.collected[file] == nil })
	hidden := slices.Concat(lists[hiddenKey].Names, l.tests)
	maps.DeleteFunc(lists, func(file string, _ runner.Listed) bool { return !skipped[file] })
	r.noteChanges(ctx, l.changes)
	changers := l.changes.changers()
	inputs, session := r.sessionInputs()
	for file, c := range r.collected {
		inputs, loads := r.collectionInputs(c, session, changers)
		if lists[file] = (runner.Listed{Inputs: inputs}); (loads || c.Always) && !slices.Contains(loaders, file) {
			loaders = append(loaders, file)
		}
	}
	l.tests, l.sameFiles = merge(l.tests, r.units(), skipped), true
	lists[filesKey] = runner.Listed{Names: candidates(l.w, r.folders, r.anyFile), Inputs: append(inputs, l.checker.framework.searchInputs(r.transcript)...)}
	lists[testsKey], lists[loadersKey], l.inventory.Complete = runner.Listed{Names: l.tests}, runner.Listed{Names: loaders}, true
	if l.hasFailure() {
		lists[hiddenKey] = runner.Listed{Names: slices.Compact(slices.Sorted(slices.Values(hidden)))}
	}
	l.inventory.Save()
	l.w.Memos().Save(l.checker.changesName(), l.changes.encode())
}

// merge returns the tests in the runner's order, as far as that is known: those of the skipped files stay where they were.
func merge(before, found []string, skipped map[string]bool) (all []string) {
	position := make(map[string]int, len(found))
	for i, name := range found {
		position[name] = i
	}
	next, known := 0, runner.Add(make(map[string]bool, len(before)), before...)
	for _, name := range before {
		if i, isFound := position[name]; skipped[fileOf(name)] && !isFound {
			all = append(all, name)
		} else if isFound && i >= next {
			// New tests that follow it in its file stay with it.
			i++
			for i < len(found) && fileOf(found[i]) == fileOf(name) && !known[found[i]] {
				i++
			}
			all, next = append(all, found[next:i]...), i
		}
	}
	return append(all, found[next:]...)
}
