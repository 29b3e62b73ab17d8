package cargo

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"revalidate/checkers/internal/runner"
	"revalidate/internal/stamp"
)

// Sources is what the local packages were built from.
type Sources struct {
	// Files are all that rustc read. Watched are the files and folders that count byte for byte, since they are run or read during the build.
	Files   map[string]bool
	Watched []string
	// Variables were read by a macro or a build script.
	Variables []string

	built []string
	// outdated are cargo's files that are older than a change to what they were made from.
	outdated []string
}

// IsWatched reports whether a path is among the Watched.
func (s *Sources) IsWatched(abs string) bool {
	return slices.ContainsFunc(s.Watched, func(dir string) bool { return within(abs, dir) })
}

func (b *Build) readSources() {
	b.Sources = Sources{Files: map[string]bool{}}
	opaque := b.opaqueMembers()
	for _, a := range b.artifacts {
		b.readDepInfo(a)
		runner.Add(b.Files, a.files...)
		isForTests := a.Profile.Test || a.is("bin", "example", "test", "bench")
		if m := b.member(a.Manifest); m == nil || a.is("custom-build", "dylib") || opaque[m] && !isForTests {
			b.Watched = append(b.Watched, a.files...)
		}
	}
	for _, script := range b.scripts {
		if i := slices.IndexFunc(b.artifacts, func(a *message) bool { return a.ID == script.ID }); i >= 0 {
			b.readScript(filepath.Join(filepath.Dir(script.OutDir), "output"), physical(filepath.Dir(b.artifacts[i].Manifest)))
		}
	}
}

func (m *message) is(kinds ...string) bool {
	return slices.ContainsFunc(m.Target.Kind, func(kind string) bool { return slices.Contains(kinds, kind) })
}

// readDepInfo reads the file in which rustc lists what it read for an artifact. Without one, the whole workspace counts.
func (b *Build) readDepInfo(a *message) {
	file := depInfoOf(a)
	data, _ := os.ReadFile(file)
	outputs, sources, variables := parseDepInfo(string(data))
	if len(sources) == 0 {
		b.Watched = append(b.Watched, b.request.View.Root(), physical(filepath.Dir(a.Manifest)))
	}
	var links []string
	for _, source := range sources {
		abs := b.absolute(source)
		if !b.IsBuilt(abs) {
			a.files = append(a.files, abs)
		}
		if !filepath.IsAbs(source) && abs != filepath.Join(b.Root, source) { // the links on the way count too
			for link := source; link != "."; link = filepath.Dir(link) {
				links = append(links, filepath.Join(b.Root, link))
			}
		}
	}
	if b.Variables = append(b.Variables, variables...); a.Fresh && changedSince(file, slices.Concat(a.files, links)) {
		b.outdated = append(b.outdated, outputs...)
	}
}

// depInfoOf finds an artifact's by its name. A program that cargo has put in a better place is a link to, or a copy of, the one that rustc made.
func depInfoOf(a *message) (found string) {
	if len(a.Filenames) == 0 {
		return ""
	}
	dir, name, crate := filepath.Dir(a.Filenames[0]), filepath.Base(a.Filenames[0]), strings.ReplaceAll(a.Target.Name, "-", "_")
	if stem := strings.TrimSuffix(name, filepath.Ext(name)); filepath.Base(dir) == "deps" {
		if a.Executable == "" && strings.HasPrefix(stem, "lib"+crate) {
			stem = stem[len("lib"):]
		}
		return filepath.Join(dir, stem+".d")
	}
	placed, err := os.Stat(a.Filenames[0])
	for _, folder := range []string{filepath.Join(dir, "deps"), dir} {
		entries, _ := os.ReadDir(folder) // there may be none
		for _, e := range entries {
			stem := strings.TrimPrefix(strings.TrimSuffix(e.Name(), filepath.Ext(name)), name[:max(0, strings.Index(name, crate))])
			if candidate := filepath.Join(folder, stem+".d"); err == nil && strings.HasPrefix(stem, crate) && (e.Name() != name || folder != dir) {
				if info, err := e.Info(); err == nil && info.Size() == placed.Size() && info.ModTime().Equal(placed.ModTime()) {
					return candidate
				}
			}
		}
	}
	return ""
}

// parseDepInfo reads rustc's rules for make: one for each output, then an empty one for each source, and comments that name variables.
func parseDepInfo(text string) (outputs, sources, variables []string) {
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		if rest, found := strings.CutPrefix(line, "# env-dep:"); found {
			name, _, _ := strings.Cut(rest, "=")
			variables = append(variables, name)
		} else if output, _, found := strings.Cut(line, ": "); found && line[0] != '#' {
			outputs = append(outputs, strings.ReplaceAll(output, `\ `, " "))
		} else if source, found := strings.CutSuffix(line, ":"); found {
			sources = append(sources, strings.ReplaceAll(source, `\ `, " "))
		}
	}
	return outputs, sources, variables
}

var rerunLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^\s*cargo::?rerun-if-(changed|env-changed)=(.*?)\s*$`)
})

// readScript reads what a build script printed. As for cargo, one that names nothing rests on its whole package.
func (b *Build) readScript(output, dir string) {
	data, _ := os.ReadFile(output)
	lines := rerunLine().FindAllStringSubmatch(string(data), -1)
	if len(lines) == 0 {
		b.Watched = append(b.Watched, dir)
	}
	for _, m := range lines {
		if m[1] != "changed" {
			b.Variables = append(b.Variables, m[2])
			continue
		}
		if !filepath.IsAbs(m[2]) {
			m[2] = filepath.Join(dir, m[2])
		}
		var files []string
		_ = filepath.WalkDir(physical(m[2]), func(file string, e fs.DirEntry, err error) error { // cargo notices what is missing
			if files = append(files, file); err == nil && e.IsDir() && b.IsBuilt(file) {
				return fs.SkipDir
			}
			return nil
		})
		if b.Watched = append(b.Watched, physical(m[2])); changedSince(filepath.Join(filepath.Dir(output), "root-output"), files) {
			b.outdated = append(b.outdated, output)
		}
	}
}

// changedSince reports whether any of some files was changed after another was written. Cargo goes by the
// time of modification, and so overlooks a file that was moved into place or copied with its time.
func changedSince(written string, files []string) bool {
	info, err := os.Stat(written)
	return err == nil && slices.ContainsFunc(files, func(file string) bool {
		st, _ := stamp.Of(file)
		return (st.Kind == stamp.File || st.Kind == stamp.Link) && int64(st.Changed) > info.ModTime().UnixNano()
	})
}

// removeOutdated makes cargo build those again, and reports whether there were any.
func (b *Build) removeOutdated() (removed bool) {
	for _, file := range b.outdated {
		if abs := b.absolute(file); b.IsBuilt(abs) && os.Remove(abs) == nil {
			removed = true
		}
	}
	return removed
}
