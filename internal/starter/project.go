package starter

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"revalidate/checkers"
	"revalidate/internal/config"
	"revalidate/internal/region/outline"
	"revalidate/internal/testindex"
	"revalidate/internal/workspace"
)

// project is the folder that is being examined, with the checks found so far. Its paths are relative to root and use "/".
type project struct {
	workspace checkers.Workspace
	root      string
	// folders are those that may hold a package of the project's own. The first is the root, "".
	folders []string
	// unignored also has the folders that are hidden or not the project's own.
	unignored []string
	checks    []Check
	// specs are the globs of the files that hold requirements.
	specs []string
	notes []string
	// tools has the step behind each check that has one, by its place among the checks.
	tools map[int]*step
	// splits counts the tasks that the present one has led to.
	splits int
	// pipeline has the commands of CI, tox and a justfile.
	pipeline []pipelineCommand
	// statedText keeps the answer of stated.
	statedText string
	// scriptVariableReaders is nil until readsScriptVariables has searched for them.
	scriptVariableReaders []string
}

func newProject(w checkers.Workspace) *project {
	p := &project{workspace: w, root: w.Files().Root(), folders: []string{""}, unignored: []string{""}, tools: map[int]*step{}}
	folders, err := w.Files().Folders("**")
	if err != nil {
		p.note("only the top folder was searched: %v", err)
	}
	slices.Sort(folders)
	// A folder with a config is a workspace of its own, and a link would show a package twice.
	own := map[string]bool{".": true}
	for _, dir := range folders {
		parentIsOwn, searched := own[path.Dir(dir)]
		if dir == "" || !searched || p.has(dir, config.FileName) {
			continue
		}
		if info, err := os.Lstat(p.path(dir)); err == nil && info.IsDir() {
			p.unignored = append(p.unignored, dir)
			if own[dir] = parentIsOwn && !foreign(path.Base(dir)); own[dir] {
				p.folders = append(p.folders, dir)
			}
		}
	}
	p.pipeline = p.pipelineCommands()
	return p
}

// foreign reports whether a folder of that name holds other people's code, samples or test data.
func foreign(name string) bool {
	return name[0] == '.' || name[0] == '_' ||
		outline.InList("node_modules vendor third_party testdata fixtures fixture example examples template templates venv target", name)
}

func (p *project) path(parts ...string) string {
	return filepath.Join(p.root, filepath.FromSlash(path.Join(parts...)))
}

func (p *project) has(dir, name string) bool {
	_, err := os.Stat(p.path(dir, name))
	return err == nil
}

// first returns the first of the names, separated by spaces, that dir holds.
func (p *project) first(dir, names string) string {
	for name := range strings.FieldsSeq(names) {
		if p.has(dir, name) {
			return name
		}
	}
	return ""
}

// hasAbove reports whether dir or a folder above it holds any of the names, separated by spaces.
func (p *project) hasAbove(dir, names string) bool {
	return slices.ContainsFunc(upward(dir), func(above string) bool { return p.first(above, names) != "" })
}

const maxFileSize = 4 << 20

// read returns a file's text without a byte order mark, and with "\n" for line endings.
func (p *project) read(dir, name string) (string, error) {
	text, err := p.readRaw(dir, name)
	return strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n"), err
}

func (p *project) readRaw(dir, name string) (string, error) {
	file := p.path(dir, name)
	if info, err := os.Stat(file); err != nil {
		return "", err
	} else if !info.Mode().IsRegular() || info.Size() > maxFileSize {
		return "", fmt.Errorf("not a regular file of at most %d MiB", maxFileSize>>20)
	}
	data, err := os.ReadFile(file)
	return string(data), err
}

// text returns that of a file, or "" if it cannot be read.
func (p *project) text(file string) string {
	text, _ := p.read("", file)
	return text
}

func (p *project) isFile(file string) bool {
	info, err := os.Stat(p.path(file))
	return err == nil && info.Mode().IsRegular()
}

// Match implements [scripts.Files].
func (p *project) Match(globs ...string) []string {
	return testindex.Files{View: p.workspace.Files()}.Match(globs...)
}

var includeLine = regexp.MustCompile(`(?m)^-?include +([\w./-]+) *$`)

// Content implements [scripts.Files]. A Makefile comes with the files that it includes.
func (p *project) Content(file string) ([]byte, error) {
	text, err := p.read("", file)
	for _, m := range includeLine.FindAllStringSubmatch(text, -1) {
		text += "\n" + p.text(path.Join(path.Dir(file), m[1]))
	}
	return []byte(text), err
}

func says(text, pattern string) bool { return regexp.MustCompile(pattern).MatchString(text) }

// says reports whether any of some files in a folder, separated by spaces, matches a pattern.
func (p *project) says(dir, files, pattern string) bool {
	return slices.ContainsFunc(strings.Fields(files), func(file string) bool { return says(p.text(path.Join(dir, file)), pattern) })
}

// configSays is says for a step's folder and all above it.
func (s *step) configSays(files, pattern string) bool {
	return slices.ContainsFunc(upward(s.Dir), func(dir string) bool { return s.says(dir, files, pattern) })
}

// upward lists dir and the folders above it, as far as the project's root.
func upward(dir string) []string {
	dirs := []string{dir}
	for dir != "" {
		dir, _ = workspace.Split(dir)
		dirs = append(dirs, dir)
	}
	return dirs
}

// missing says that a program is not on the PATH, if so.
func missing(program string) string {
	if _, err := exec.LookPath(program); err != nil {
		return program + " is not installed"
	}
	return ""
}

func (p *project) note(format string, args ...any) {
	p.notes = append(p.notes, fmt.Sprintf(format, args...))
}

// add appends a check under a valid name of its own, and reports whether it could.
func (p *project) add(c Check) bool {
	if strings.ContainsAny(c.Dir, "{}\\#") || strings.ContainsFunc(c.Dir, unprintable) {
		p.note("%s is left out: rename its folder, which a config cannot name", c.Source)
		return false
	}
	if c.Dir != "" {
		c.Name = c.Dir + "/" + c.Name
	}
	base := strings.Map(func(r rune) rune {
		if unprintable(r) || unicode.IsSpace(r) || strings.ContainsRune(":*?[]{}\\", r) {
			return '-'
		}
		return r
	}, c.Name)
	c.Name = base
	for n := 2; slices.ContainsFunc(p.checks, func(other Check) bool { return other.Name == c.Name }); n++ {
		c.Name = base + "-" + strconv.Itoa(n)
	}
	p.checks = append(p.checks, c)
	return true
}
