// Package source gives the drivers for Python and JavaScript their inputs beyond code: which files there are, and parts of
// configs. It reads files and folders of the workspace, and asks the language's compiler whether it accepts a module.
package source

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"revalidate/checkers"
	"revalidate/checkers/internal/runner"
	"revalidate/depgraph"
)

// These are the types of fact. Receipts store the letters.
const (
	existsFact     = "e" // whether a file is there
	importableFact = "i" // the entries of a folder that would answer to some names in Python
	namesFact      = "n" // the paths that match a glob
	sectionFact    = "s" // a section of an INI file
	mentionsFact   = "m" // those of them that hold some text
	stemsFact      = "t" // those of them with one of some names, less the extension
)

// Facts makes a check's own inputs, and is the [checkers.Interpreter] for them.
type Facts struct {
	Check  string
	Parser *Parser
}

func (f *Facts) input(kind depgraph.Kind, name, sort, detail string) depgraph.Input {
	return depgraph.Input{Kind: kind, Name: name, Qualifier: depgraph.FactKey{Check: f.Check, Key: sort + "\x00" + detail}}
}

// Exists is whether there is a file, whatever it holds.
func (f *Facts) Exists(file string) depgraph.Input {
	return f.input(depgraph.Fact, file, existsFact, "")
}

// Section is one section of an INI file, with any line elsewhere that would keep the file from being read.
func (f *Facts) Section(file, name string) depgraph.Input {
	return f.input(depgraph.Fact, file, sectionFact, name)
}

// SectionOf returns the text that [Facts.Section] stands for.
func SectionOf(data []byte, name string) string {
	var kept strings.Builder
	section, seen := "", map[string]bool{}
	for line := range strings.Lines(string(data)) {
		text, key := strings.TrimSpace(line), ""
		switch {
		case text == "" || text[0] == '#' || text[0] == ';':
			continue
		case line[0] == '[':
			section, _, _ = strings.Cut(text[1:], "]")
			key = section
		case line[0] != ' ' && line[0] != '\t':
			key = section + "]" + strings.TrimSpace(text[:strings.IndexAny(text+"=", "=:")])
		}
		if section == name || section == "" || key != "" && (seen[key] || !strings.ContainsAny(text, "=:]")) {
			kept.WriteString(line)
		}
		seen[key] = true
	}
	return kept.String()
}

// Importable is what Python would find in a folder for these sorted names of modules, and the packages that are installed there.
func (f *Facts) Importable(dir string, names []string) depgraph.Input {
	return f.input(depgraph.Facts, "modules in "+path.Clean(dir)+"/", importableFact, path.Clean(dir)+"\x00"+strings.Join(names, " "))
}

// Names is which files match a glob, whatever they hold.
func (f *Facts) Names(glob string) depgraph.Input {
	return f.input(depgraph.Facts, "files named "+glob, namesFact, glob)
}

// Mentions is which of the files that match a glob hold some text.
func (f *Facts) Mentions(glob, text string) depgraph.Input {
	return f.input(depgraph.Facts, "files with "+text, mentionsFact, glob+"\x00"+text)
}

// Stems is which of the files that match a glob have one of some names before their extension.
func (f *Facts) Stems(glob string, stems []string) depgraph.Input {
	sums := make([]string, len(stems))
	for i, stem := range stems {
		sums[i] = sumOfStem(stem)
	}
	return f.input(depgraph.Facts, "modules that an import may name", stemsFact, glob+"\x00"+strings.Join(slices.Compact(slices.Sorted(slices.Values(sums))), " "))
}

// sumOfStem is short, since a stem may be the end of any string in the source. Some file systems ignore case.
func sumOfStem(stem string) string {
	sum := depgraph.SumFields(strings.ToLower(stem))
	return base64.RawStdEncoding.EncodeToString(sum[len(sum)-3:])
}

func sortOf(in depgraph.Input) (sort, detail string) {
	key, _ := in.Qualifier.(depgraph.FactKey)
	sort, detail, _ = strings.Cut(key.Key, "\x00")
	return sort, detail
}

// Digest implements [checkers.Interpreter].
func (f *Facts) Digest(_ context.Context, w checkers.Workspace, in depgraph.Input) (depgraph.Digest, error) {
	switch sort, detail := sortOf(in); sort {
	case sectionFact:
		if exists, err := w.Files().Exists(in.Name); !exists {
			return depgraph.Digest{}, err
		}
		text, err := w.Files().Derive(in.Name, "section "+detail, func(data []byte) string { return SectionOf(data, detail) })
		return depgraph.SumSecurely([]byte(text)), err
	case existsFact:
		if info, err := os.Stat(filepath.Join(w.Files().Root(), in.Name)); err == nil && info.Mode().IsRegular() {
			return depgraph.Present(), nil
		}
		return depgraph.Digest{}, nil
	}
	members, err := f.members(w, in)
	return depgraph.NewManifest(members).Digest, err
}

// Members implements [checkers.Interpreter].
func (f *Facts) Members(_ context.Context, w checkers.Workspace, in depgraph.Input) []depgraph.Observation {
	members, _ := f.members(w, in) // Digest reports the error
	return depgraph.NewManifest(members).Observations
}

// member says that a file is there.
func member(name string) depgraph.Observation {
	return depgraph.Observation{Input: depgraph.Input{Kind: depgraph.Fact, Name: name}, Digest: depgraph.Present()}
}

func (f *Facts) members(w checkers.Workspace, in depgraph.Input) (members []depgraph.Observation, err error) {
	switch sort, detail := sortOf(in); sort {
	case namesFact:
		for _, file := range Match(w, detail) {
			members = append(members, member(file))
		}
	case mentionsFact:
		glob, text, _ := strings.Cut(detail, "\x00")
		for _, file := range Match(w, glob) {
			// A file that cannot be read may hold it.
			if holds, _ := w.Files().Derive(file, "holds "+text, func(data []byte) string { return strconv.FormatBool(bytes.Contains(data, []byte(text))) }); holds != "false" {
				members = append(members, depgraph.Observation{Input: member(file).Input, Digest: depgraph.SumFields("mentioned")})
			}
		}
	case stemsFact:
		glob, joined, _ := strings.Cut(detail, "\x00")
		sums := strings.Split(joined, " ")
		for _, file := range Match(w, glob) {
			if _, named := slices.BinarySearch(sums, sumOfStem(strings.TrimSuffix(path.Base(file), path.Ext(file)))); named {
				members = append(members, member(file))
			}
		}
	case importableFact:
		dir, joined, _ := strings.Cut(detail, "\x00")
		names := strings.Split(joined, " ")
		entries, _ := os.ReadDir(filepath.Join(w.Files().Root(), dir)) // a folder that is gone has none
		for _, e := range entries {
			stem, _, dotted := strings.Cut(e.Name(), ".")
			_, sought := slices.BinarySearch(names, stem)
			if ext := path.Ext(e.Name()); sought && (!dotted || slices.Contains([]string{".py", ".pyc", ".so", ".pyd"}, ext)) || ext == ".dist-info" || ext == ".egg-info" {
				members = append(members, member(path.Join(dir, e.Name())))
			}
		}
	default:
		err = fmt.Errorf("%s is of a kind that this version does not know", in)
	}
	return members, err
}

// Glob returns the input for a pattern. It skips what git ignores, like any other, and also installed packages.
func Glob(pattern string) depgraph.Input {
	return depgraph.Input{Kind: depgraph.Glob, Name: pattern}.With(depgraph.ExcludeGlob, "**/node_modules/**", "**/site-packages/**")
}

// Match returns the files of a [Glob], in order.
func Match(w checkers.Workspace, glob string) (files []string) {
	for _, m := range w.Members(Glob(glob)) {
		files = append(files, m.Input.Name)
	}
	slices.Sort(files)
	return files
}

// Guard voids a run if a module that matches the glob changes, and returns those modules.
// Only their outlines may be used, since any other module could change unnoticed during the run.
func Guard(job checkers.Job, glob string) map[string]bool {
	files := Match(job, glob)
	job.Guard(runner.Inputs(depgraph.Stat, files...)...)
	return runner.Add(map[string]bool{}, files...)
}
