package starter

import (
	"cmp"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// useRunner has a built-in checker run the step's tests. It keeps the command if that has any settings of its own.
func (s *step) useRunner(checker string, args []word) {
	s.Name, s.Use, s.Run, s.tests, s.kept = checker, checker, "", true, args
	if s.setsVariables() || len(args) > 0 || len(s.launcher) > 0 && !strings.HasPrefix(path.Base(s.launcher[0]), "python") {
		s.Command = s.line(texts(args)...)
	}
}

const coverageConfigs = "package.json .nycrc .nycrc.json .nycrc.yml .c8rc .c8rc.json pyproject.toml setup.cfg tox.ini pytest.ini .coveragerc "

// addThreshold adds a check for the gate that runs a whole command, if that may fail for too little coverage. A part of the tests cannot judge that.
func (s *step) addThreshold(whole Check) {
	const signs = `(?i)threshold|fail.under|check.coverage|--100\b|--test-coverage-(lines|branches|functions)|mergeConfig|\bpreset\b`
	if s.more = []Check{}; says(s.textBehind(whole.Dir, whole.Run)+whole.Run, signs) || s.configSays(coverageConfigs+scriptConfigs("vite.config vitest.config jest.config nyc.config"), signs) {
		whole.Name, whole.Manual = "coverage", true
		s.more = append(s.more, whole)
	}
}

func nodeTests(s *step) bool {
	if s.tool == "node" && !hasFlag(s.args, "--test") || s.startsWith("vitest bench") {
		return false
	}
	if s.tool != "node" && s.hasOtherVersion() {
		return !s.covered && savesSnapshots(s)
	}
	s.covered = s.covered || hasFlag(s.args, "--coverage --coverage.enabled --collectCoverage --experimental-test-coverage") ||
		s.configSays("package.json "+scriptConfigs("vite.config vitest.config jest.config"), `collectCoverage"?\s*:\s*[^f\s]|coverage\s*:\s*\{[^}]*enabled\s*:\s*[^f\s]`)
	// These checkers extend PATH by themselves.
	defer func(nodePath []string) { s.nodePath = nodePath }(s.nodePath)
	if s.nodePath = nil; s.tool == "node" {
		if s.useRunner("node-test", s.args); s.Command == "node --test" {
			s.Command = ""
		}
		return true
	}
	args := without(s.args, "--coverageDirectory= --coverageReporters= --collectCoverageFrom= --coverage* --collectCoverage --no-coverage --run --watch --no-watch --watchAll")
	if len(args) > 0 && args[0].value == "run" && s.tool == "vitest" {
		args = args[1:]
	}
	s.useRunner(s.tool, args)
	return true
}

func pytestTests(s *step) bool {
	if s.tests = true; s.hasOtherVersion() {
		if s.isGuess && s.launcher == nil && s.words[0].value == "pytest" && !inDifferentFolders("pytest", "python3") {
			s.Run = "python3 -m " + s.Run // as the checker would
		}
		return !s.covered
	}
	s.covered = s.covered || hasFlag(s.args, "--cov") || s.configSays("pyproject.toml setup.cfg tox.ini pytest.ini pytest.toml", `--cov\b`)
	args := without(s.args, "--cov-report= --cov-config= --cov-fail-under= --junitxml= --junit-xml= --durations= --color= -v -vv -q --verbose --quiet")
	for i := 0; i < len(args)-1; i++ { // --cov may have a value, so it cannot be taken out alone
		if args[i].value == "--cov" && !strings.HasPrefix(args[i+1].value, "-") {
			args = slices.Delete(args, i+1, i+2)
		}
	}
	if s.useRunner("pytest", without(args, "--cov*")); s.Command == "" {
		// The checker would run `python3 -m pytest`. That also imports from the working
		// folder, and need not have a pytest that pipx or another environment installed.
		s.Missing = s.pytestMissing(s.Dir)
		if s.launcher == nil && (!s.isGuess || !s.hasAbove(s.Dir, environmentMarkers) && inDifferentFolders("pytest", "python3")) {
			s.Command = s.line()
		}
	}
	return true
}

// environmentMarkers are the files by which the checker finds a virtual environment.
const environmentMarkers = ".venv/pyvenv.cfg venv/pyvenv.cfg"

// inDifferentFolders reports whether two programs are on PATH, in different folders.
func inDifferentFolders(a, b string) bool {
	a, errA := exec.LookPath(a)
	b, errB := exec.LookPath(b)
	return errA == nil && errB == nil && filepath.Dir(a) != filepath.Dir(b)
}

func unitTests(s *step) bool {
	if strings.HasSuffix(s.tool, "runtests.py") && (!s.says(s.Dir, "runtests.py", `django|unittest`) || s.says(s.Dir, "runtests.py", `pytest`)) {
		return false
	}
	args := without(s.args, "-v -q --verbose --quiet")
	isDefault := strings.HasSuffix(s.tool, "manage.py test") || s.tool == "unittest" && !s.has(s.Dir, "manage.py")
	if s.useRunner("unittest", args); !isDefault {
		s.Command = s.line(texts(args)...)
	}
	s.tool = "unittest"
	return true
}

// testRunners adds the tests of each package that no task runs.
func testRunners(p *project) {
	for _, dir := range p.folders {
		p.pythonTests(dir)
	}
	// A package's own config goes before that of the workspace around it, which may only hold the dependency.
	for _, configured := range []bool{true, false} {
		for _, dir := range p.folders {
			m, _ := p.manifest(dir) // nodeScripts says so if it is unreadable
			for _, runner := range []string{"vitest", "jest", "mocha"} {
				hasConfig := p.first(dir, scriptConfigs(runner+".config "+runner+".workspace ."+runner+"rc")) != ""
				if hasConfig && p.has(dir, "package.json") || !configured && (m.Dependencies[runner] != nil || m.DevDependencies[runner] != nil) {
					p.addDefault(dir, path.Join(dir, "package.json"), runner, "")
				}
			}
		}
	}
}

// pythonTests picks the runner that a folder's tests are written for.
func (p *project) pythonTests(dir string) {
	if dir != "" && !p.isPythonProject(dir) || p.runs(dir, "pytest") || p.runs(dir, "unittest") {
		return
	}
	source := p.configures(dir, linter{files: "pytest.ini .pytest.ini pytest.toml conftest.py tests/conftest.py test/conftest.py", sections: "pyproject.toml=[tool.pytest setup.cfg=[tool:pytest tox.ini=[pytest"})
	files := p.pythonTestFiles(dir)
	needsPytest := slices.ContainsFunc(files, func(file string) bool {
		return !p.says("", file, `TestCase|unittest`) && p.says("", file, `def test`) || p.says("", file, `(?m)^(import pytest|from pytest|(async )?def test)`)
	})
	// unittest searches only packages, so it has to start in the folder that holds the outermost one.
	top := dir
	if len(files) > 0 {
		folders := upward(files[0])[1:]
		top = folders[slices.IndexFunc(folders, func(folder string) bool { return folder == dir || !p.isPythonPackage(folder) })]
	}
	switch {
	case source != "":
		p.addDefault(dir, source, "pytest", "")
	case p.has(dir, "manage.py") && !needsPytest:
		p.addDefault(dir, path.Join(dir, "manage.py"), "python3 manage.py test", "")
	case len(files) == 0:
	case needsPytest || names(p.stated(), "pytest") && p.pytestMissing(dir) == "":
		p.addDefault(dir, files[0], "pytest", "")
	case top == dir:
		p.addDefault(dir, files[0], "python3 -m unittest", "")
	default:
		p.addDefault(dir, files[0], cmp.Or(p.localBin(dir, "python"), "python3")+" -m unittest discover -s "+shellWord(strings.TrimPrefix(top, dir+"/")), "")
	}
}

func (p *project) isPythonProject(dir string) bool {
	return p.first(dir, "pyproject.toml setup.py setup.cfg pytest.ini manage.py") != ""
}

// pythonTestFiles returns those of the project in dir: at its top, in a folder for tests, or inside its packages.
func (p *project) pythonTestFiles(dir string) []string {
	inPackages := slices.DeleteFunc(p.Match(path.Join(dir, "*/**/{test_*,tests,*_test}.py")), func(file string) bool {
		folders := upward(file)[1:]
		owner := slices.IndexFunc(folders, p.isPythonProject)
		return !slices.Contains(p.folders, folders[0]) || owner < 0 || folders[owner] != dir ||
			!slices.ContainsFunc(folders[:owner], p.isPythonPackage) || !p.says("", file, `def test`)
	})
	return append(p.Match(path.Join(dir, "{,tests/**/,test/**/}{test*,*_test}.py")), inPackages...)
}

func (p *project) isPythonPackage(dir string) bool { return p.has(dir, "__init__.py") }

// pytestMissing says so if the Python that the checker will use has no pytest.
func (p *project) pytestMissing(dir string) string {
	for _, above := range upward(dir) {
		marker := p.first(above, environmentMarkers)
		switch environment := path.Dir(marker); {
		case marker == "":
		case p.first(above, environment+"/bin/pytest "+environment+"/Scripts/pytest.exe") != "":
			return ""
		case !p.says(above, marker, `include-system-site-packages *= *true`):
			return "pytest is not installed in " + environment
		}
	}
	return missing("pytest")
}
