package starter

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// testRunners adds a built-in checker for each project that uses pytest, vitest or jest. One in a folder above stands for those below it.
func testRunners(p *project) {
	for _, runner := range []struct {
		name string
		find func(dir, name string) (source, off string)
	}{{"pytest", p.findPytest}, {"vitest", p.findNodeRunner}, {"jest", p.findNodeRunner}} {
		var taken []string
		for _, dir := range p.folders {
			if slices.ContainsFunc(upward(dir), func(above string) bool { return slices.Contains(taken, above) }) {
				continue
			}
			if source, off := runner.find(dir, runner.name); source != "" {
				taken = append(taken, dir)
				p.add(Check{Name: runner.name, Use: runner.name, Source: source, Dir: dir, Off: off}, command{dir: dir, tool: runner.name}, command{dir: dir, tool: runner.name + " run"})
			}
		}
	}
}

func (p *project) findPytest(dir, _ string) (source, off string) {
	if dir != "" && p.first(dir, "pyproject.toml setup.py setup.cfg pytest.ini") == "" {
		return "", ""
	}
	source = p.configures(dir, linter{files: "pytest.ini .pytest.ini pytest.toml conftest.py", sections: "pyproject.toml=[tool.pytest setup.cfg=[tool:pytest tox.ini=[pytest"})
	for _, folder := range []string{"tests", "test", ""} {
		entries, _ := os.ReadDir(p.path(dir, folder)) // most projects lack one or the other
		for _, e := range entries {
			if name := e.Name(); name == "conftest.py" || strings.HasSuffix(name, "_test.py") || strings.HasPrefix(name, "test_") && path.Ext(name) == ".py" {
				source = cmp.Or(source, path.Join(dir, folder, name))
			}
		}
	}
	for _, above := range upward(dir) {
		if marker := p.first(above, ".venv/pyvenv.cfg venv/pyvenv.cfg"); marker != "" {
			if environment := filepath.Dir(marker); p.first(above, environment+"/bin/pytest "+environment+"/Scripts/pytest.exe") == "" && !inheritsPytest(p.path(above, marker)) {
				return source, "pytest is not installed in " + environment
			}
			return source, ""
		}
	}
	return source, missing("pytest")
}

// inheritsPytest says whether a virtual environment sees the packages of its interpreter, and pytest is among them.
func inheritsPytest(pyvenv string) bool {
	text, _ := os.ReadFile(pyvenv) // one that cannot be read inherits nothing
	settings := map[string]string{}
	for line := range strings.Lines(string(text)) {
		key, value, _ := strings.Cut(line, "=")
		settings[strings.TrimSpace(key)] = strings.TrimSpace(value)
	}
	return settings["include-system-site-packages"] == "true" && (missing(filepath.Join(settings["home"], "pytest")) == "" || missing("pytest") == "")
}

func (p *project) findNodeRunner(dir, name string) (source, off string) {
	m, _ := p.manifest(dir) // nodeScripts says so if it is unreadable
	if m.Dependencies[name] == nil && m.DevDependencies[name] == nil {
		return "", ""
	}
	script, _ := m.Scripts["test"].(string)
	for call := range strings.SplitSeq(script, "&&") {
		words := strings.Fields(call)
		sets := func(word string) bool {
			flag, _, assigns := strings.Cut(word, "=")
			return listed("-c --config --root --rootDir --dir --env --environment", flag) || assigns && word[0] != '-' || strings.HasPrefix(word, "--experimental")
		}
		if strings.Contains(call, name) && slices.ContainsFunc(words, sets) {
			off = "the test script starts it with settings of its own; give those as `command`"
		}
	}
	if p.localBin(dir, name) == "" {
		off = name + " is not installed; run `" + p.packageManager(dir) + " install`"
	}
	return path.Join(dir, "package.json"), off
}
