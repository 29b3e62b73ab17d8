package command

import (
	"context"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/region/outline"
	"revalidate/internal/trace"
	"revalidate/internal/workspace"
)

// A command may read one file of a batch for another's sake, as a compiler reads a header. The trace shows only
// that both were read. This file finds the files of a batch that have to count for all of its units.

const (
	// In a batch of up to smallBatch files, rerunning them together later costs less than another process now.
	smallBatch = 8
	// Beside a batch of largeBatch files, a trial of one costs next to nothing.
	largeBatch = 64
	// A trial runs up to trialSize files without those that they name, and there are up to maxTrials.
	trialSize, maxTrials = 32, 2
	// maxText is how much of a file is searched for names.
	maxText = 256 << 10
)

// onlyRuff matches a script that does nothing but run ruff. A trace cannot tell what a stat is for, so it counts as a read.
// But ruff is known to ask no more of another Python file than whether it is there.
var onlyRuff = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([\w./-]*/|(uv|poetry|pdm) run (--[\w-]+ )*|[\w./-]*python3? -m )?ruff (check|format) [^;&|<>$\x60\n]*$`)
})

// passedBatch is several files that passed in one process.
type passedBatch struct {
	job     checkers.Job
	process *checkers.Process
	files   []string // sorted
	units   map[string][]depgraph.Unit
	// byName has the files under each word by which another may refer to them.
	byName map[string][]string
}

// readAcross returns the files of a result that may have been read for the sake of others.
func (c *checker) readAcross(ctx context.Context, job checkers.Job, r checkers.Result) (inputs []depgraph.Input) {
	if r.Verdict != depgraph.Pass || len(r.Units) < 2 || len(r.Processes[0].Trace) == 0 {
		return nil
	}
	b := &passedBatch{job: job, process: r.Processes[0], units: map[string][]depgraph.Unit{}, byName: map[string][]string{}}
	for _, u := range r.Units {
		b.units[u.Subject.Name] = append(b.units[u.Subject.Name], u)
	}
	b.files = slices.Sorted(maps.Keys(b.units))
	for _, file := range b.files {
		for _, name := range namesFor(file) {
			b.byName[name] = append(b.byName[name], file)
		}
	}
	// Without a trial, nothing shows whether the command asks if another file is there, as a linter does for an import.
	shared, present := b.openedMoreOften(), b.files
	switch {
	case onlyRuff().MatchString(c.run):
		shared = slices.DeleteFunc(slices.Clone(b.files), func(file string) bool { return outline.InList(".py .pyi .ipynb", path.Ext(file)) })
	case len(shared) > 0: // the command opens a file each time that it needs it, so it opens no others
	case len(b.files) <= smallBatch && !b.mayFindUnnamed():
		for _, file := range b.files {
			shared = append(shared, b.namedIn(file)...)
		}
	case c.trialsReadAcross(ctx, b):
		shared, present = b.files, nil
	default:
		present = nil
	}
	for _, file := range present {
		inputs = append(inputs, depgraph.Input{Kind: depgraph.Stat, Name: file, Qualifier: depgraph.Presence{}})
	}
	for _, file := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(shared, b.namedByCommand(c.run))))) {
		inputs = append(inputs, depgraph.Input{Kind: depgraph.File, Name: file}.WithPermissions())
	}
	return inputs
}

// looks yields what a process looked at in the workspace.
func (b *passedBatch) looks(p *checkers.Process) func(yield func(string, *trace.Access) bool) {
	return func(yield func(string, *trace.Access) bool) {
		for i := range p.Trace {
			if rel, inside := b.job.Files().Relative(p.Trace[i].Path); inside && p.Trace[i].Looked != 0 && !yield(rel, &p.Trace[i]) {
				return
			}
		}
	}
}

// openedMoreOften returns the files that were opened more often than another of the batch.
func (b *passedBatch) openedMoreOften() (files []string) {
	opens := map[string]int{}
	for rel, a := range b.looks(b.process) {
		if b.units[rel] != nil && a.Opens > 0 {
			opens[rel] = a.Opens
		}
	}
	if len(opens) == 0 {
		return nil
	}
	least := slices.Min(slices.Collect(maps.Values(opens)))
	files = slices.DeleteFunc(slices.Clone(b.files), func(file string) bool { return opens[file] <= least })
	if len(files) > 0 && least > 1 { // even those that were opened least may have been so for another's sake
		return b.files
	}
	return files
}

// mayFindUnnamed reports whether the command could get from one file to another
// that it does not name: by listing their folder, or by changing the extension.
func (b *passedBatch) mayFindUnnamed() bool {
	folders, stems := map[string]bool{}, map[string]bool{}
	for _, file := range b.files {
		dir, _ := workspace.Split(file)
		folders[dir], stems[strings.TrimSuffix(file, path.Ext(file))] = true, true
	}
	for rel, a := range b.looks(b.process) {
		if folders[rel] && a.Looked&trace.List != 0 {
			return true
		}
	}
	return len(stems) < len(b.files)
}

// namesFor returns the words that may refer to a file: its name, that without the extension, and the folder that it stands for.
func namesFor(file string) []string {
	name := path.Base(file)
	stem := strings.TrimSuffix(name, path.Ext(name))
	if stem == "__init__" || stem == "index" || stem == "mod" {
		stem += " " + path.Base(path.Dir(file))
	}
	return slices.Compact(append(words(stem), lastWord(name)))
}

// lastWord returns the part of a file's name that words can find. That is all of it, unless it has a character such as a space.
func lastWord(name string) string {
	if all := words(name); len(all) > 0 {
		return all[len(all)-1]
	}
	return name
}

// words returns the runs of a text that could be a file's name.
func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-", r)
	})
}

func (b *passedBatch) text(file string) string {
	data, _ := b.job.Files().Content(file) // a file too large to read here is no source that names others
	return string(data[:min(len(data), maxText)])
}

// namedIn returns the other files of the batch that a file seems to refer to.
func (b *passedBatch) namedIn(file string) (named []string) {
	seen := map[string]bool{}
	for _, word := range words(b.text(file)) {
		for _, name := range append(strings.Split(word, "."), word) {
			if !seen[name] {
				seen[name], named = true, append(named, b.byName[name]...)
			}
		}
	}
	return slices.DeleteFunc(named, func(other string) bool { return other == file })
}

// namedByCommand returns the files of the batch whose whole name is in the script, or in another file that it read, such as its config.
func (b *passedBatch) namedByCommand(script string) (named []string) {
	texts := []string{script}
	for rel, a := range b.looks(b.process) {
		if b.units[rel] == nil && (a.Opens > 0 || a.Looked&trace.Exec != 0) && a.Changed == 0 && !b.job.Files().Ignored(rel, false) && len(texts) <= trialSize {
			texts = append(texts, b.text(rel))
		}
	}
	for _, a := range b.process.Trace {
		if a.Looked&trace.Exec != 0 && a.Looked&trace.Read != 0 && a.First.Size <= maxText { // a script, wherever it lies
			data, _ := os.ReadFile(a.Path) // one that is gone was the command's own
			texts = append(texts, string(data))
		}
	}
	for _, word := range words(strings.Join(texts, " ")) {
		named = append(named, slices.DeleteFunc(slices.Clone(b.byName[word]), func(file string) bool { return lastWord(path.Base(file)) != word })...)
	}
	return named
}

// trialsReadAcross runs some of the batch's files again, and reports whether the command then looked at others of them.
func (c *checker) trialsReadAcross(ctx context.Context, b *passedBatch) bool {
	tried := map[string]bool{}
	for trial := range maxTrials {
		chosen := b.chooseTrial(tried, trial == 0)
		if len(chosen) == 0 {
			break
		}
		var units []depgraph.Unit
		for _, file := range slices.Sorted(maps.Keys(chosen)) {
			tried[file], units = true, append(units, b.units[file]...)
		}
		r := c.runOnce(ctx, b.job, units)
		if r.Verdict != depgraph.Pass { // so the others have a part in the verdict, or it cannot be told
			return true
		}
		for rel := range b.looks(r.Processes[0]) {
			if b.units[rel] != nil && !chosen[rel] {
				return true
			}
		}
	}
	return false
}

// chooseTrial returns files that have not been tried and that name others, without any of those others.
// If there are none, the first trial may have the last file alone, which shows what is read for every file.
func (b *passedBatch) chooseTrial(tried map[string]bool, first bool) map[string]bool {
	chosen, leftOut := map[string]bool{}, map[string]bool{}
	for _, file := range b.files {
		if len(chosen) == trialSize {
			break
		} else if tried[file] || leftOut[file] {
			continue
		}
		named := b.namedIn(file)
		if stem := strings.TrimSuffix(path.Base(file), path.Ext(file)); stem != "" {
			named = append(named, slices.DeleteFunc(slices.Clone(b.byName[stem]), func(other string) bool { return other == file || path.Dir(other) != path.Dir(file) })...)
		}
		if len(named) > 0 && !slices.ContainsFunc(named, func(other string) bool { return chosen[other] }) {
			chosen[file] = true
			for _, other := range named {
				leftOut[other] = true
			}
		}
	}
	if len(chosen) == 0 && first && (len(b.files) >= largeBatch || b.mayFindUnnamed()) {
		chosen[b.files[len(b.files)-1]] = true
	}
	return chosen
}
