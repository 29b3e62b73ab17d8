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
)

// manifest is what matters of a package.json.
type manifest struct {
	Scripts         map[string]any `json:"scripts"`
	PackageManager  any            `json:"packageManager"`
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

// nodeScripts adds the scripts of each package.json.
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
		manager := p.packageManager(dir)
		off := missing(manager)
		if off == "" && len(m.Dependencies)+len(m.DevDependencies) > 0 && p.nodeInstall(dir) == "" {
			off = "dependencies are not installed; run `" + manager + " install`"
		}
		runtime := "node"
		if manager == "bun" {
			runtime = "bun"
		}
		var tasks []task
		for _, name := range slices.Sorted(maps.Keys(m.Scripts)) {
			if m.isHook(name) || name == "" || name[0] == '-' {
				continue
			}
			body := &analyzer{project: p, dir: dir}
			body.script(name)
			tasks = append(tasks, task{name: name, body: body, check: Check{
				Name: name, Source: path.Join(dir, "package.json"), Dir: dir, Off: off,
				Run: manager + " run " + shellWord(name), Tools: []string{runtime + " --version"},
			}})
		}
		p.addTasks(tasks)
	}
}

// isHook reports whether the package manager runs the script of its own accord.
func (m manifest) isHook(name string) bool {
	for _, prefix := range []string{"", "pre", "post"} {
		base, ok := strings.CutPrefix(name, prefix)
		if ok && (prefix != "" && m.Scripts[base] != nil || listed("install prepare publish publishOnly pack version", base)) {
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
		if name, _, _ := strings.Cut(field, "@"); listed("npm pnpm yarn bun", name) {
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

// plugAndPlay is the file that Yarn writes instead of node_modules.
const plugAndPlay = ".pnp.cjs"

// nodeInstall returns the name of what holds the dependencies of dir, if they are installed.
func (p *project) nodeInstall(dir string) string {
	for _, above := range upward(dir) {
		if name := p.first(above, plugAndPlay+" node_modules"); name != "" {
			return name
		}
	}
	return ""
}

// script analyzes a script together with those that run before and after it.
func (a *analyzer) script(name string, args ...string) {
	m, err := a.manifest(a.dir)
	if _, ok := m.Scripts[name].(string); !ok || err != nil || a.moved {
		a.reject("it runs the script %q, which cannot be found", name)
		return
	}
	outer := a.inScript
	a.inScript = true
	for _, part := range []string{"pre" + name, name, "post" + name} {
		body, ok := m.Scripts[part].(string)
		if !ok {
			continue
		}
		if part == name {
			for _, arg := range args {
				body += " " + shellWord(arg)
			}
		}
		a.enter("script", part, func() { a.shell(body) })
	}
	a.inScript = outer
}

// packageManagerCall analyzes `npm run NAME`, `yarn NAME`, `pnpm exec PROGRAM` and the like.
func (a *analyzer) packageManagerCall(manager string, args []string) {
	a.need(manager)
	args = slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return listed("-s --silent", arg) })
	m, _ := a.manifest(a.dir) // script says so if it is unreadable
	switch {
	case len(args) > 1 && args[0] == "exec":
		a.localCall(args[1:])
		return
	case len(args) > 1 && listed("run run-script", args[0]):
		args = args[1:]
	case len(args) > 0 && manager == "bun" && args[0] == "test":
		a.program("bun", args)
		return
	case len(args) > 0 && args[0] == "test":
	case len(args) > 0 && manager != "npm" && m.Scripts[args[0]] != nil && namedLikeCheck(args[0]) && args[0] != "ci":
		// Any other name may be one of the manager's own commands, which win over scripts.
	default:
		a.unknown(strings.Join(append([]string{manager}, args[:min(1, len(args))]...), " "))
		return
	}
	name, rest := args[0], args[1:]
	if len(rest) > 0 && rest[0] == "--" {
		rest = rest[1:]
	} else if len(rest) > 0 && manager == "npm" {
		a.unknown("npm " + strings.Join(args, " ")) // such as --workspaces, which runs other scripts
		return
	}
	for _, script := range scriptsMeant(manager, name, m.Scripts) {
		a.script(script, rest...)
	}
}

// scriptsMeant returns the scripts that pnpm would run for a "/pattern/", and otherwise the name.
func scriptsMeant(manager, name string, scripts map[string]any) []string {
	if manager != "pnpm" || len(name) < 3 || name[0] != '/' || name[len(name)-1] != '/' || scripts[name] != nil {
		return []string{name}
	}
	if pattern, err := regexp.Compile(name[1 : len(name)-1]); err == nil {
		if names := slices.DeleteFunc(slices.Sorted(maps.Keys(scripts)), func(s string) bool { return !pattern.MatchString(s) }); len(names) > 0 {
			return names
		}
	}
	return []string{name}
}

// localCall analyzes a program that npx or the like starts. It would download one that is missing.
func (a *analyzer) localCall(args []string) {
	outer := a.inScript
	a.inScript = true
	a.call(args)
	a.inScript = outer
}

// runAll analyzes a call of npm-run-all, whose arguments are patterns for scripts.
func (a *analyzer) runAll(program string, args []string) {
	a.need(program)
	m, _ := a.manifest(a.dir) // script says so if it is unreadable
	slashed := strings.NewReplacer(":", "/", "/", ":")
	for _, arg := range args {
		if listed("-s -p -l -c --serial --sequential --parallel --silent --print-label --continue-on-error", arg) {
			continue
		}
		found := false
		for _, name := range slices.Sorted(maps.Keys(m.Scripts)) {
			if ok, _ := path.Match(slashed.Replace(arg), slashed.Replace(name)); ok && !strings.Contains(arg, "**") {
				found = true
				a.script(name)
			}
		}
		if !found {
			a.unknown(program + " " + arg)
		}
	}
}
