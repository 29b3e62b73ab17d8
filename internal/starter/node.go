package starter

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v4"

	"revalidate/internal/region/outline"
	"revalidate/internal/workspace"
)

// manifest is what matters of a package.json.
type manifest struct {
	Scripts         map[string]any `json:"scripts"`
	Version         any            `json:"version"`
	PackageManager  any            `json:"packageManager"`
	Workspaces      any            `json:"workspaces"`
	Dependencies    map[string]any `json:"dependencies"`
	DevDependencies map[string]any `json:"devDependencies"`
}

// manifest reads the package.json in dir. An error starts with the place of the fault.
func (p *project) manifest(dir string) (manifest, error) {
	var m manifest
	text, err := p.read(dir, "package.json")
	if err == nil {
		err = json.Unmarshal([]byte(text), &m)
	}
	if err == nil {
		return m, nil
	}
	place, problem := path.Join(dir, "package.json"), err.Error()
	if wrong, ok := errors.AsType[*json.SyntaxError](err); ok {
		place += ":" + strconv.Itoa(1+strings.Count(text[:max(0, wrong.Offset-1)], "\n"))
	} else if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		problem = cmp.Or(wrong.Field, "the file") + " is not an object"
	}
	return manifest{}, errors.New(place + ": " + problem)
}

// nodeScripts adds the scripts of each package.json. Those of a workspace's member give way to the workspace's own of the same name.
func nodeScripts(p *project) {
	for _, dir := range p.folders {
		if !p.has(dir, "package.json") {
			continue
		}
		m, err := p.manifest(dir)
		if err != nil {
			p.note("%v; its scripts are left out", err)
			continue
		}
		var tasks []task
		for _, name := range slices.Sorted(maps.Keys(m.Scripts)) {
			hasToo := func(above string) bool { return p.isMember(above, dir) && p.hasScript(above, name) }
			if body, _ := m.Scripts[name].(string); !m.isHook(name) && only(name[:min(1, len(name))], "") && !strings.Contains(body, "no test specified") && !slices.ContainsFunc(upward(dir)[1:], hasToo) {
				tasks = append(tasks, p.script(dir, name, nil))
			}
		}
		p.addTasks(tasks)
	}
}

func (p *project) hasScript(dir, name string) bool {
	m, _ := p.manifest(dir) // nodeScripts says so if it is unreadable
	_, found := m.Scripts[name].(string)
	return found
}

// script returns the task for a script, with those that run before and after it.
func (p *project) script(dir, name string, args []word) task {
	m, _ := p.manifest(dir) // it has the script
	manager := p.packageManager(dir)
	t := task{name: name, whole: Check{Name: name, Source: path.Join(dir, "package.json"), Dir: dir, Run: manager + " run " + shellWord(name), Missing: cmp.Or(missing(manager), p.missingPackages(dir))}}
	if len(args) > 0 && manager == "npm" {
		t.whole.Run += " --"
	}
	t.whole.Run = strings.Join(append([]string{t.whole.Run}, texts(args)...), " ")
	if says(p.textBehind(dir, t.whole.Run), `\b(jest|vitest|ava|react-scripts)\b`) {
		t.whole.Run = "CI=true " + t.whole.Run // or they may watch, and save new snapshots
	}
	t.split = func() (steps []*step, ok bool) {
		body, _ := m.Scripts[name].(string)
		steps, ok = p.splitScript(dir, t.whole.Source, strings.Join(append([]string{body}, texts(args)...), " "), func(c call) ([]*step, bool) { return p.scriptsCalled(dir, c) })
		if slices.ContainsFunc(steps, func(s *step) bool { return s.tests && s.Dir == dir }) && p.readsScriptVariables(dir) {
			return nil, false
		}
		if p.hasScript(dir, "pre"+name) {
			steps = append(p.steps(p.script(dir, "pre"+name, nil)), steps...)
		}
		if p.hasScript(dir, "post"+name) {
			steps = append(steps, p.steps(p.script(dir, "post"+name, nil))...)
		}
		return steps, ok
	}
	return t
}

// isHook reports whether the package manager runs the script of its own accord.
func (m manifest) isHook(name string) bool {
	for _, prefix := range []string{"", "pre", "post"} {
		base, ok := strings.CutPrefix(name, prefix)
		if ok && (prefix != "" && m.Scripts[base] != nil || outline.InList("install prepare publish publishOnly pack version", base)) {
			return true
		}
	}
	return false
}

// packageManager goes by the nearest packageManager field or lockfile.
func (p *project) packageManager(dir string) string {
	for _, above := range upward(dir) {
		m, _ := p.manifest(above) // a lockfile may still tell
		field, _ := m.PackageManager.(string)
		if name, _, _ := strings.Cut(field, "@"); outline.InList("npm pnpm yarn bun", name) {
			return name
		}
		if file := p.first(above, "pnpm-lock.yaml pnpm-workspace.yaml yarn.lock bun.lock bun.lockb"); file != "" {
			return file[:strings.IndexAny(file, "-.")]
		}
		if p.has(above, "package-lock.json") {
			break
		}
	}
	return "npm"
}

// usesPlugAndPlay reports whether Yarn keeps the packages of dir in its own way, or may do so once they are installed.
func (p *project) usesPlugAndPlay(dir string) bool {
	return p.hasAbove(dir, ".pnp.cjs") || p.hasAbove(dir, ".yarnrc.yml") && p.missingPackages(dir) != ""
}

// missingPackages says so if dir or a folder above it has dependencies, and none are installed.
func (p *project) missingPackages(dir string) string {
	hasSome := func(above string) bool {
		m, _ := p.manifest(above) // nodeScripts says so if it is unreadable
		return len(m.Dependencies)+len(m.DevDependencies) > 0
	}
	if p.hasAbove(dir, ".pnp.cjs node_modules") || !slices.ContainsFunc(upward(dir), hasSome) {
		return ""
	}
	return "`" + p.packageManager(dir) + " install` has not been run"
}

// nodeBin holds the programs of installed packages.
const nodeBin = "node_modules/.bin"

// nodePath returns the assignment that puts the programs of dir and the folders above it first on PATH, as a package manager does for a script.
func (p *project) nodePath(dir string) []string {
	var folders []string
	for depth, above := range upward(dir) {
		if p.has(above, nodeBin) || p.has(above, "package.json") && p.missingPackages(dir) != "" {
			folders = append(folders, "$PWD/"+strings.Repeat("../", depth)+nodeBin)
		}
	}
	if folders == nil {
		return nil
	}
	return []string{`PATH="` + strings.Join(folders, ":") + `:$PATH"`}
}

// readsScriptVariables reports whether a package's code, or a config above it, names a variable that only a package manager sets.
func (p *project) readsScriptVariables(dir string) bool {
	if p.scriptVariableReaders == nil {
		variable := regexp.MustCompile(`\bnpm_(package_\w|lifecycle_)|\bINIT_CWD\b`)
		p.scriptVariableReaders = slices.DeleteFunc(append([]string{}, p.Match("**/*.{js,jsx,mjs,cjs,ts,tsx,mts,cts}")...), func(file string) bool {
			text := p.text(file)
			return strings.HasPrefix(file, ".yarn/") || !strings.Contains(text, "npm_") && !strings.Contains(text, "INIT_CWD") || !variable.MatchString(text)
		})
	}
	return slices.ContainsFunc(p.scriptVariableReaders, func(file string) bool {
		folder, _ := workspace.Split(file)
		return workspace.Within(file, dir) || slices.Contains(upward(dir), folder)
	})
}

// inEachMember lists the ways to run a script in all the members of a workspace that have it.
const inEachMember = "pnpm -r run,pnpm -r --parallel run,pnpm --recursive run,pnpm run -r,pnpm -r,pnpm --recursive,npm run --workspaces,npm run -ws,npm --workspaces run,npm --workspaces," +
	"yarn workspaces run,yarn workspaces foreach -A run,yarn workspaces foreach --all run,lerna run"

// scriptsCalled returns the steps of the scripts that a call runs, if it does nothing else.
func (p *project) scriptsCalled(dir string, c call) (steps []*step, ok bool) {
	if len(c.env) > 0 || c.covered || len(c.words) < 2 {
		return nil, false
	}
	c.words = without(c.words, "-s --silent --if-present --color --stream --print-label --continue-on-error --sequential --serial")
	m, _ := p.manifest(dir) // it has the script that makes the call
	dirs, wanted, manager := []string{dir}, []word(nil), c.words[0].value
	matches := func(pattern, name string) bool { return pattern == name }
	switch {
	case slices.ContainsFunc(strings.Split(inEachMember, ","), c.cut), manager == "npm" && hasFlag(c.words, "--workspaces -ws") && (c.cut("npm run") || c.cut("npm")):
		c.words = without(c.words, "--workspaces -ws")
		dirs = slices.DeleteFunc(slices.Clone(p.unignored), func(member string) bool { return !p.isMember(dir, member) })
		wanted, c.words = c.words[:1], c.words[1:]
	case c.cut("npm-run-all") || c.cut("run-s") || c.cut("run-p"):
		slashed := strings.NewReplacer(":", "/", "/", ":")
		wanted, c.words = without(c.words, "-p -l -c --parallel"), nil
		matches = func(pattern, name string) bool {
			return doublestar.MatchUnvalidated(slashed.Replace(pattern), slashed.Replace(name))
		}
	case outline.InList("npm pnpm yarn bun", manager) && (c.cut(manager+" run") || manager != "bun" && c.cut(manager)):
		if wanted, c.words = c.words[:1], c.words[1:]; manager == "pnpm" && strings.HasPrefix(wanted[0].value, "/") {
			matches = func(pattern, name string) bool {
				found, _ := regexp.MatchString(strings.Trim(pattern, "/"), name) // one that Go does not accept matches nothing
				return found
			}
		}
	}
	if len(c.words) > 0 && c.words[0].value == "--" {
		c.words = c.words[1:]
	} else if len(c.words) > 0 && (manager == "npm" || len(dirs) != 1 || dirs[0] != dir) { // those are the manager's own flags
		return nil, false
	}
	for _, pattern := range wanted {
		ok = false
		for _, member := range dirs {
			if member != dir {
				m, _ = p.manifest(member) // nodeScripts says so if it is unreadable
			}
			for _, name := range slices.Sorted(maps.Keys(m.Scripts)) {
				if matches(pattern.value, name) {
					steps, ok = append(steps, p.steps(p.script(member, name, c.words))...), true
				}
			}
		}
		if !ok {
			break
		}
	}
	// One member may need what another builds, and only the package manager knows the order.
	return steps, ok && (len(dirs) == 1 || !slices.ContainsFunc(steps, func(s *step) bool { return s.prepares }))
}

// isMember reports whether a folder is a package of the workspace whose top is dir.
func (p *project) isMember(dir, member string) (is bool) {
	rel, below := strings.CutPrefix(member, strings.TrimPrefix(dir+"/", "/"))
	if !below || member == dir || !p.has(member, "package.json") {
		return false
	}
	var layout struct{ Packages []string }
	m, _ := p.manifest(dir) // nodeScripts says so if it is unreadable
	if list, isList := m.Workspaces.([]any); isList {
		m.Workspaces = map[string]any{"packages": list}
	}
	declared, _ := json.Marshal(m.Workspaces) // it came from JSON
	_ = json.Unmarshal(declared, &layout)     // the package manager reports either if it is wrong
	_ = yaml.Unmarshal([]byte(p.text(path.Join(dir, "pnpm-workspace.yaml"))), &layout)
	for _, glob := range layout.Packages {
		if glob, excludes := strings.CutPrefix(glob, "!"); doublestar.MatchUnvalidated(path.Clean(glob), rel) {
			is = !excludes
		}
	}
	return is
}
