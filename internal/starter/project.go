package starter

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"revalidate/internal/config"
	"revalidate/internal/workspace"
)

// project is the folder that is being examined, with the checks found so far. Its paths are relative to root and use "/".
type project struct {
	root string
	// folders are those that may hold a package of the project's own. The first is the root, "".
	folders []string
	checks  []Check
	notes   []string
	// runs names the check in force that runs a command, or a tool with any arguments.
	runs map[command]string
}

func newProject(root string, list Lister) *project {
	p := &project{root: root, folders: []string{""}, runs: map[command]string{}}
	folders, err := list(root)
	if err != nil {
		p.note("only the top folder was searched: %v", err)
	}
	slices.Sort(folders)
	// A folder with a config is a workspace of its own, and a link would show a package twice.
	searched := map[string]bool{".": true}
	for _, dir := range folders {
		if dir == "" || !searched[path.Dir(dir)] || foreign(path.Base(dir)) || p.has(dir, config.FileName) {
			continue
		}
		if info, err := os.Lstat(p.path(dir)); err == nil && info.IsDir() {
			searched[dir] = true
			p.folders = append(p.folders, dir)
		}
	}
	return p
}

// foreign reports whether a folder of that name holds other people's code, samples or test data.
func foreign(name string) bool {
	return name[0] == '.' || name[0] == '_' ||
		listed("node_modules vendor third_party testdata fixtures fixture example examples template templates venv target", name)
}

// listed reports whether word is in a list separated by spaces.
func listed(list, word string) bool { return slices.Contains(strings.Fields(list), word) }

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

// hasLine reports whether a file has a line that starts so, spaces aside.
func (p *project) hasLine(dir, name, start string) bool {
	text, _ := p.read(dir, name) // a file that cannot be read has no lines
	for line := range strings.Lines(text) {
		if strings.HasPrefix(strings.Join(strings.Fields(line), ""), start) {
			return true
		}
	}
	return false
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

// add appends a check under a valid name of its own, and records the commands that it runs.
func (p *project) add(c Check, commands ...command) {
	if strings.ContainsAny(c.Dir, "{}\\#") || strings.ContainsFunc(c.Dir, unprintable) {
		p.note("%s is left out: rename its folder, which a config cannot name", c.Source)
		return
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
	if c.Off == "" {
		for _, cmd := range commands {
			p.runs[cmd] = cmp.Or(p.runs[cmd], c.Name)
		}
	}
}

// runner returns a check in force that runs the tool in dir.
func (p *project) runner(dir, tool string) string {
	for cmd, name := range p.runs {
		if cmd.dir == dir && cmd.tool == tool {
			return name
		}
	}
	return ""
}

// task is a script or a target, with the analysis of its body.
type task struct {
	check Check
	name  string
	body  *analyzer
}

// addTasks adds scripts or targets. One that only gathers others comes after them and is commented
// out, since the parts rerun less often than the whole.
func (p *project) addTasks(tasks []task) {
	slices.SortStableFunc(tasks, func(a, b task) int { return cmp.Compare(len(a.body.commands), len(b.body.commands)) })
	for _, t := range tasks {
		c := t.check
		c.minor = !namedLikeCheck(t.name)
		if c.minor && c.Dir != "" {
			continue
		}
		if len(t.body.commands) == 0 && (c.minor || !t.body.asserts) {
			t.body.reject("it checks nothing")
		}
		if c.Off = cmp.Or(t.body.why, c.Off, t.body.notInstalled, p.repeated(t.body)); t.body.snapshots {
			c.Run = "CI=true " + c.Run
		}
		p.add(c, t.body.commands...)
	}
}

// repeated says which checks already run all that a body does, if any do.
func (p *project) repeated(body *analyzer) string {
	var names []string
	for _, cmd := range body.commands {
		name := cmp.Or(p.runs[cmd], p.runs[command{dir: cmd.dir, tool: cmd.tool}])
		if name == "" {
			return ""
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) == 0 || body.asserts {
		return ""
	}
	return "it repeats " + strings.Join(names, ", ")
}

// namedLikeCheck only decides what is worth a mention. What may run is decided by the body.
func namedLikeCheck(name string) bool {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) })
	return slices.ContainsFunc(words, func(w string) bool {
		return listed("test tests lint check checks typecheck types verify validate vet fmt format ci unit spec", w)
	})
}
