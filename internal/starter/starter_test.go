package starter

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"revalidate/internal/config"
	"revalidate/internal/engine"
)

type files = map[string]string

type testConfig struct {
	*project
	text string
}

// drafted returns the config for a project of these files, on a machine with just these programs.
func drafted(t *testing.T, programs string, content files) *testConfig {
	t.Helper()
	root, bin := t.TempDir(), t.TempDir()
	write := func(file, text string) {
		if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(text), 0o777); err != nil {
			t.Fatal(err)
		}
	}
	for program := range strings.FieldsSeq(programs) {
		if runtime.GOOS == "windows" {
			program += ".exe"
		}
		write(filepath.Join(bin, program), "")
	}
	t.Setenv("PATH", bin)
	for name, text := range content {
		write(filepath.Join(root, name), text)
	}
	p, text, err := draft(t.Context(), engine.Request{Env: os.Environ(), Now: time.Now}, root)
	if err != nil {
		t.Fatal(err)
	}
	return &testConfig{p, text}
}

// expect asserts that a check is in force, or else commented out for a reason that holds these words.
func expect(t *testing.T, c *testConfig, name, off string) Check {
	t.Helper()
	i := slices.IndexFunc(c.checks, func(c Check) bool { return c.Name == name })
	if i < 0 {
		t.Fatalf("no check %q in:\n%s", name, c.text)
	}
	if got := c.checks[i].Off; (got == "") != (off == "") || !strings.Contains(got, off) {
		t.Errorf("%s is off because %q, want %q", name, got, off)
	}
	parsed, err := config.Parse([]byte(c.text))
	if err != nil || (parsed.Check(name) != nil) != (off == "") {
		t.Errorf("the text disagrees about %s (%v):\n%s", name, err, c.text)
	}
	return c.checks[i]
}

func packageJSON(scripts files) string {
	text, _ := json.Marshal(map[string]any{"scripts": scripts})
	return string(text)
}

// summary has a line for each check: what it runs, with its other keys, or else why it is commented out.
func (c *testConfig) summary() string {
	var lines []string
	for _, check := range c.checks {
		line := strings.Join(slices.Concat([]string{check.Name + ":", check.Use, check.Command, check.Each, check.Run}, check.Flags, check.Packages), " ")
		if len(check.Needs) > 0 {
			line += " after " + strings.Join(check.Needs, " ")
		}
		if check.Manual {
			line += " in the gate"
		}
		if check.Missing != "" {
			line += " (" + check.Missing + ")"
		}
		if check.Off != "" {
			line = check.Name + " off: " + check.Off
		}
		lines = append(lines, strings.NewReplacer(`PATH="$PWD/node_modules/.bin:$PATH" `, "", "node_modules/.bin/", "").Replace(strings.Join(strings.Fields(line), " ")))
	}
	return strings.Join(lines, "; ")
}

func expectSummary(t *testing.T, c *testConfig, want string) {
	t.Helper()
	if got := c.summary(); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func withPackages(content files, programs string) files {
	for program := range strings.FieldsSeq(programs) {
		content["node_modules/.bin/"+program] = ""
	}
	return content
}

func TestScriptsAreSplitOrRunAsTheyAre(t *testing.T) {
	const whole, wholeInCI = "test: npm run test", "test: CI=true npm run test"
	for body, want := range map[string]string{
		"vitest":                                "vitest: vitest",
		"vitest run --typecheck":                "vitest: vitest vitest --typecheck",
		"vitest run --coverage":                 "vitest: vitest",
		"cross-env TZ=UTC jest -c 'a b.js'":     "jest: jest TZ=UTC jest -c 'a b.js'",
		"node --test":                           "node-test: node-test",
		"node --import=tsx --test test/*.ts":    "node-test: node-test node --import=tsx --test test/*.ts",
		"nyc --check-coverage mocha -R dot":     "mocha: mocha mocha -R dot; coverage: npm run test in the gate",
		"jest --watchAll=false":                 "jest: jest",
		"jest --coverage --coverageThreshold=x": "jest: jest; coverage: CI=true npm run test in the gate",
		"pnpm vitest && npx eslint src":         "vitest: vitest; eslint: eslint src",
		"npm run base -- --quiet && jest":       "base: eslint src --quiet; jest: jest",
		"run-s 'bas*' && jest":                  "base: eslint src; jest: jest",
		`pnpm run "/^bas/" && jest`:             "base: eslint src; jest: jest",
		"npm run build && jest":                 "build: npm run build; jest: jest after build",
		"tsc -b && jest":                        "tsc: tsc -b; jest: jest after tsc",
		"tsc --noEmit":                          "test: tsc --noEmit --incremental --tsBuildInfoFile node_modules/.cache/revalidate/tsc-noEmit.tsbuildinfo",
		"prettier --check src 'src/*.js'":       "test: {src/**,src/*.js} prettier --check --ignore-unknown --no-error-on-unmatched-pattern {files}",
		"prettier --check src/**/*.js":          "test: prettier --check src/**/*.js",
		"prettier --check --odd src":            "test: prettier --check --odd src",
		"prettier --check . '!src'":             "test: prettier --check . '!src'",
		"jest && npm run build":                 wholeInCI,
		"jest $ARGS":                            wholeInCI,
		"jest || true":                          wholeInCI,
		"jest; true":                            wholeInCI,
		"jest > log":                            wholeInCI,
		"A=1 npm run base":                      whole,
		"node test.js":                          whole,
		"cd web && npm run base":                whole,
		"npm run base --workspaces":             whole,
		"eslint '":                              whole,
		`pnpm run "/^(?!test)/"`:                whole,
		"eslint --fix . && jest":                "eslint off: `eslint --fix .` may rewrite files; jest: jest",
		`eslint "--f"'ix' .`:                    "test off: `eslint \"--f\"'ix' .` may rewrite files",
		"prettier .":                            "test off: `prettier .` may rewrite files",
		"jest -u":                               "test off: `jest -u` may rewrite files",
		"UPDATE_SNAPSHOTS=1 jest":               "test off: `UPDATE_SNAPSHOTS=1 jest` may rewrite files",
		"jest --watchAll":                       "test off: `jest --watchAll` may not end",
		"node a.js; npm run ship":               "test off: `git push` does more than check the project (in ship)",
		"npm run ship && jest":                  "ship off: `git push` does more than check the project (in ship); jest off: it comes after ship, which is commented out",
		"./fix.sh":                              "test off: `sed -i s/a/b/ x` does more than check the project (in fix.sh)",
		"npm test":                              "test off: it calls itself, or too many others to follow",
		"xo":                                    "test: xo (xo is not installed)",
		`echo "no test specified" && exit 1`:    "",
	} {
		t.Run(body, func(t *testing.T) {
			expectSummary(t, drafted(t, "npm pnpm node", withPackages(files{"src/a.js": "", "fix.sh": "if true; then sed -i s/a/b/ x; fi", "package.json": packageJSON(files{
				"test": body, "base": "eslint src", "build": "node build.js", "ship": "git push",
			})}, "eslint tsc vitest jest mocha prettier")), want)
		})
	}
}

func TestLayoutsOfNodeProjects(t *testing.T) {
	member := `{"scripts": {"test": "vitest run"}}`
	for name, c := range map[string]struct {
		files
		want string
	}{
		"each member has its own tests": {
			files{"package.json": `{"workspaces": ["p/*"], "scripts": {"test": "npm test --workspaces"}, "devDependencies": {"vitest": "*"}}`, "p/a/package.json": member, "p/b/package.json": member},
			"p/a/vitest: vitest; p/b/vitest: vitest",
		},
		"the top has only the dependency": {
			files{"package.json": `{"devDependencies": {"vitest": "*"}}`, "pnpm-workspace.yaml": "packages:\n  - p/*\n", "p/a/package.json": "{}", "p/a/vitest.config.ts": ""},
			"p/a/vitest: vitest",
		},
		"the top runs them all": {
			files{"package.json": `{"workspaces": {"packages": ["p/*"]}, "scripts": {"test": "vitest"}}`, "p/a/package.json": member, "p/a/vitest.config.ts": "", "web/package.json": member},
			"vitest: vitest; web/vitest: vitest",
		},
		"a threshold in the config": {
			files{"package.json": member, "vitest.config.ts": "{coverage: {enabled: true, thresholds: {lines: 90}}}"}, "vitest: vitest; coverage: CI=true npm run test in the gate",
		},
		"a member's tool sees the programs of both folders": {
			files{"package.json": `{"workspaces": ["a"]}`, "a/package.json": packageJSON(files{"lint": "eslint"}), "a/node_modules/.bin/x": ""},
			`a/lint: PATH="$PWD/node_modules/.bin:$PWD/../node_modules/.bin:$PATH" ../eslint`,
		},
		"a config reads what npm sets":  {files{"package.json": member, "vitest.config.ts": "process.env.npm_package_version"}, "test: CI=true npm run test"},
		"a flat config":                 {files{"eslint.config.js": "[]"}, "eslint: ** eslint --no-warn-ignored {files}"},
		"type information":              {files{"eslint.config.js": "{projectService: true}"}, "eslint: eslint ."},
		"a total of warnings":           {files{"eslint.config.js": "[]", "package.json": packageJSON(files{"lint": "eslint --cache --max-warnings 9"})}, "lint: eslint --max-warnings 9"},
		"references":                    {files{"tsconfig.json": `{"references": [{"path": "a"}]}`, "a/tsconfig.json": `{"noEmit": true}`}, "tsc: tsc -b"},
		"a config that CI does not use": {files{".prettierrc": "", ".github/workflows/a.yml": "- run: make"}, "prettier off: it is configured, but no script or CI job runs it"},
		"other scripts": {
			files{"package.json": packageJSON(files{"test:e2e": "node e2e.js", "start": "node ."})}, "test-e2e off: its name does not say that it is to run after every edit",
		},
	} {
		t.Run(name, func(t *testing.T) {
			expectSummary(t, drafted(t, "npm pnpm", withPackages(c.files, "vitest eslint tsc prettier")), c.want)
		})
	}
}

func TestLayoutsOfPythonProjects(t *testing.T) {
	const testCase = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n"
	for name, c := range map[string]struct {
		files
		want string
	}{
		"mypy knows its files": {files{"pyproject.toml": "[tool.mypy]\nfiles = ['src']\n"}, "mypy: mypy"},
		"CI names them":        {files{"mypy.ini": "", ".gitlab-ci.yml": "a:\n  script:\n    - pip install mypy\n    - mypy --strict src\n"}, "mypy: mypy --strict src"},
		"a threshold":          {files{"pytest.ini": "[pytest]\naddopts = --cov --cov-fail-under=90\n"}, "pytest: pytest; coverage: pytest in the gate"},
		"flags":                {files{"Makefile": "test:\n\tuv run pytest --cov src -W error\n"}, "pytest: pytest uv run pytest -W error"},
		"functions":            {files{"tests/test_a.py": "def test_a(): pass\n"}, "pytest: pytest"},
		"Django":               {files{"manage.py": "", "shop/tests.py": testCase}, "unittest: unittest"},
		"a package of tests":   {files{"tests/__init__.py": "", "tests/test_a.py": testCase}, "unittest: unittest"},
		"a folder of tests":    {files{"tests/test_a.py": testCase}, "unittest: unittest python3 -m unittest discover -s tests"},
		"in an environment":    {files{".venv/bin/python": "", "tests/test_a.py": testCase}, "unittest: unittest .venv/bin/python -m unittest discover -s tests"},
		"a script for Django":  {files{"Makefile": "test:\n\t./runtests.py\n", "runtests.py": "import django"}, "unittest: unittest ./runtests.py"},
		"black excludes some":  {files{"a.py": "", "pyproject.toml": "[tool.black]\nextend-exclude = 'gen'\n"}, "black: black --check ."},
	} {
		t.Run(name, func(t *testing.T) { expectSummary(t, drafted(t, "python3 pytest mypy black make uv", c.files), c.want) })
	}
}

func TestWhatOnlyCIOrToxRuns(t *testing.T) {
	const ci, test, testCase = ".github/workflows/a.yml", "def test_a(): pass\n", "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n"
	const notFollowed, otherArguments = " off: CI or tox runs it in another folder, or in a way that init does not follow",
		" off: CI or tox runs tests with these arguments too, and they may need more than is here"
	python := func(file, text string) files {
		return files{"tests/test_a.py": test, "src/a/__init__.py": "", file: text}
	}
	goModule := func(text string) files { return files{"go.mod": "", "a_test.go": "", ci: text} }
	for name, c := range map[string]struct {
		files
		want string
	}{
		"doc tests of the installed package": {
			python("tox.ini", "[testenv]\nchangedir = .tox\ncommands = pytest --doctest-modules {env_site_packages_dir}/a {tox_root}/tests {posargs}\n"),
			"pytest: pytest python3 -m pytest --doctest-modules src/a ./tests",
		},
		"default arguments": {python("tox.ini", "[testenv]\ncommands =\n  # all\n\n  py.test -W error \\\n    {posargs:tests}\ndeps = black\n"), "pytest: pytest python3 -m pytest -W error tests"},
		"only reports":      {python(ci, "- run: uv run --group dev pytest -v --junitxml=a.xml"), "pytest: pytest"},
		"a threshold":       {python(ci, "- run: pytest --cov=a --cov-fail-under=90"), "pytest: pytest; coverage: pytest --cov=a --cov-fail-under=90 in the gate"},
		"another folder":    {python(ci, "- run: pytest src"), "pytest: pytest; ci-pytest" + otherArguments},
		"some marks":        {python(ci, "- run: pytest -m slow"), "pytest: pytest; ci-pytest" + otherArguments},
		"a matrix":          {python(ci, "- run: pytest ${{ matrix.flags }}"), "pytest: pytest; ci-pytest" + notFollowed},
		"a value of tox":    {python("tox.ini", "[testenv]\ncommands = pytest {env:FLAGS}\n"), "pytest: pytest; ci-pytest" + notFollowed},
		"a target has it":   {files{"Makefile": "test:\n\tpytest -W error || exit 1\n", ci: "- run: pytest -W error"}, "make-test: make test"},
		"Django's settings": {files{"manage.py": "", ci: "- run: python manage.py test --settings=ci"}, "unittest: unittest python3 manage.py test --settings=ci"},
		"one app":           {files{"manage.py": "", ci: "- run: python manage.py test shop.tests"}, "unittest: unittest; ci-unittest" + otherArguments},
		"tests in a package": {
			files{"setup.py": "", "a/__init__.py": "", "a/tests/test_a.py": test}, "pytest: pytest",
		},
		"helpers for tests":    {files{"setup.py": "", "a/__init__.py": "", "a/test_utils.py": "def mock(): pass"}, ""},
		"tests below src":      {files{"setup.py": "", "src/a/__init__.py": "", "src/a/test_a.py": testCase}, "unittest: unittest python3 -m unittest discover -s src"},
		"tests of a member":    {files{"b/setup.py": "", "b/b/__init__.py": "", "b/b/test_b.py": test, "scripts/test_x.py": test}, "b/pytest: pytest"},
		"one section moves":    {files{"tox.ini": "[testenv:a]\nchangedir = docs\ncommands = mypy .\n[testenv:b]\ncommands = black --check a\n"}, "black: black --check a; ci-mypy" + notFollowed},
		"one step moves":       {files{ci: "- {run: mypy ., working-directory: a}\n- run: black --check a\n"}, "black: black --check a; ci-mypy" + notFollowed},
		"a job moves":          {files{ci: "a: {defaults: {run: {working-directory: a}}, steps: [run: mypy .]}"}, "ci-mypy" + notFollowed},
		"a script moves":       {files{ci: "- run: |\n    cd a\n    mypy .\n"}, "ci-mypy" + notFollowed},
		"no verdict":           {files{ci: "- run: |\n    pip install mypy black\n    mypy --version\n    echo mypy\n    black .\n"}, ""},
		"a file from Windows":  {files{ci: "\ufeff- run: |\r\n    mypy a\r\n    black --check a\r\n"}, "mypy: mypy a; black: black --check a"},
		"two commands":         {goModule("- run: go vet ./... && go test -race -v ./..."), "go-test: go-test -race; go-vet: go vet ./..."},
		"tags":                 {goModule("- run: go test -tags=db ./..."), "go-test: go-test; ci-go-test" + otherArguments},
		"gofmt on a few lines": {goModule("- run: |\n    if [ \"$(gofmt -l . | wc -l)\" -gt 0 ]; then\n      gofmt -l .\n      exit 1\n    fi\n"), "go-test: go-test; gofmt: **/*.go ! gofmt -l {files} 2>&1 | grep ."},
		"gofmt in another way": {goModule("- run: gofmt -l . | tee bad"), "go-test: go-test; ci-gofmt" + notFollowed},
		"a script of its own":  {files{ci: "- run: ./ci.sh", "ci.sh": "#!/bin/sh\ngo vet ./...\n"}, "ci-go-vet" + notFollowed},
		"a linter by any name": {
			files{ci: "- run: make check-cycles\n- run: make test-db\n- run: make lint-fix\n", "Makefile": "check-cycles:\n\t./a\ntest-db:\n\t./b\nlint-fix:\n\t./c\n"},
			"make-test-db off: its name does not say that it is to run after every edit; make-lint-fix off: its name does not say that it is to run after every edit; " +
				"make-check-cycles: make check-cycles",
		},
		"Django as a module": {files{"tox.ini": "[testenv]\ncommands = coverage run -m django test --settings=t.s {posargs}"}, "unittest: unittest python3 -m django test --settings=t.s"},
		"the parts of all":   {files{"Makefile": "all: testcpp prog\ntestcpp:\n\t./a\nprog:\n\tcc a.c\n"}, "make-testcpp: make testcpp"},
	} {
		t.Run(name, func(t *testing.T) {
			expectSummary(t, drafted(t, "python3 pytest mypy black make go gofmt", c.files), c.want)
		})
	}
	if c := drafted(t, "", files{ci: "- a\nb: c\n"}); len(c.notes) != 1 || !strings.HasPrefix(c.notes[0], ci+" is not YAML") {
		t.Errorf("the notes are %q", c.notes)
	}
}

func TestRunnersOfOtherVersionsRunPlainly(t *testing.T) {
	script := func(body, version string) string {
		return `{"scripts": {"test": "` + body + `"}, "devDependencies": {"mocha": "` + version + `"}}`
	}
	for _, c := range []struct {
		files
		want string
	}{
		{files{"package.json": script("mocha a", "^8.0.1")}, "mocha: CI=true mocha a"},
		{files{"package.json": script("nyc mocha", "^8.0.1")}, "test: npm run test"},
		{files{"package.json": script("mocha", "^9")}, "mocha: mocha"},
		{files{"package.json": script("mocha", ">=8")}, "mocha: mocha"},
		{files{"package.json": script("mocha", "^8"), "node_modules/mocha/package.json": `{"version": "10.0.0"}`}, "mocha: mocha"},
		{files{"package.json": packageJSON(files{"test": "vitest"}), "node_modules/vitest/package.json": `{"version": "2.1.0-beta.1"}`}, "vitest: CI=true vitest"},
		{files{"pytest.ini": "", ".venv/bin/pytest": "", ".venv/lib/python3.9/site-packages/pytest-6.2.5.dist-info/a": ""}, "pytest: .venv/bin/pytest"},
		{files{"pytest.ini": "", ".venv/bin/pytest": "", ".venv/lib/python3.9/site-packages/pytest-8.0.0.dist-info/a": ""}, "pytest: pytest"},
	} {
		expectSummary(t, drafted(t, "npm python3 pytest", withPackages(c.files, "mocha vitest")), c.want)
	}
}

func TestPackageManagers(t *testing.T) {
	const scripts = `"scripts": {"lint": "node lint.js"}`
	for want, content := range map[string]files{
		"npm":  {"package.json": "\ufeff{\r\n" + scripts + "\r\n}\r\n"},
		"pnpm": {"package.json": `{"packageManager": "pnpm@9.0.0", ` + scripts + "}", "yarn.lock": ""},
		"yarn": {"package.json": "{" + scripts + "}", "yarn.lock": ""},
		"bun":  {"package.json": "{" + scripts + "}", "bun.lockb": ""},
	} {
		expectSummary(t, drafted(t, want, content), "lint: "+want+" run lint")
		expectSummary(t, drafted(t, "", content), "lint: "+want+" run lint ("+want+" is not installed)")
	}
}

func TestWhatTheProjectRunsIsInForceWithoutItsProgram(t *testing.T) {
	const ci, uninstalled = ".github/workflows/a.yml", " (`npm install` has not been run)"
	const manifest = `{"devDependencies": {"eslint": "9"}, "scripts": {"lint": "eslint src", "test": "jest"}}`
	for _, c := range []struct {
		files
		want string
	}{
		{files{"package.json": manifest}, "jest: jest" + uninstalled + "; lint: eslint src" + uninstalled},
		{files{"go.mod": "", "a_test.go": "", ci: "run: go test -race ./..."}, "go-test: go-test -race (go is not installed)"},
		{files{"Cargo.toml": "", ci: "run: cargo clippy"}, "cargo-clippy: cargo clippy (cargo is not installed); cargo-test: cargo-test (cargo is not installed)"},
		{files{"pytest.ini": ""}, "pytest: pytest (pytest is not installed)"},
		{files{"mypy.ini": "", "noxfile.py": "session.run('mypy')"}, "mypy: mypy . (mypy is not installed)"},
		{files{"mypy.ini": ""}, "mypy off: mypy is not installed, and no script runs it"},
	} {
		expectSummary(t, drafted(t, "npm", c.files), c.want)
	}
	if got := expect(t, drafted(t, "", files{"package.json": manifest}), "lint", "").Run; !strings.Contains(got, nodeBin) {
		t.Errorf("%s will not find what is installed later", got)
	}
}

func TestTargetsAreSplitOrRunAsTheyAre(t *testing.T) {
	const whole = "make-test: make test"
	for makefile, want := range map[string]string{
		"test:\n\tgo test -race -v -coverprofile c.out -tags=x $(ARGS) ./...\n": "go-test: go-test -race -tags=x",
		"\ufeffGO ?= go # which\r\ntest:\r\n\t@$(GO) vet \\\r\n  ./...\r\n":     "make-test: go vet ./...",
		"P := $(shell go list ./...)\ntest:\n\tgo test $(P)\n":                  "go-test: go-test",
		"test: vet\n\t$(MAKE) unit\nvet:\n\tgo vet\nunit:\n\tgo test ./a\n":     "make-vet: go vet; go-test: go-test ./a",
		"test: gen\n\tgo test\ngen:\n\t./gen\n":                                 "make-gen: make gen; go-test: go-test . after make-gen",
		"test:\n\ttest -z \"$$(gofmt -s -l .)\"\n":                              "make-test: **/*.go ! gofmt -s -l {files} 2>&1 | grep .",
		"test:\n\tgo test -run A\n":                                             "go-test: go test -run A",
		"test:\n\tCGO_ENABLED=0 go test\n":                                      "go-test: CGO_ENABLED=0 go test",
		"test: prog\n\t./prog\nprog: a.c\n\tcc -o $@ a.c\n":                     whole,
		"test: tests\n\t./a\ntests:\n\tcc a.c\n":                                whole,
		"test:\n\t-go vet\n":                                                    whole,
		"test:\n\tgofmt -l .\n":                                                 whole,
		"test:\n\tgo test $(PKG)\n":                                             whole,
		"export GOFLAGS = -race\ntest:\n\tgo test\n":                            whole,
		"ifdef X\nF = -race\nendif\ntest:\n\tgo test $(F)\n":                    whole,
		"test:\n\tgo vet\nifdef X\n\tgo test\nendif\n":                          whole,
		"test:\n\tgo vet\ntest: more\n":                                         whole,
		"test: F = -race\ntest:\n\tgo test $(F)\n":                              whole,
		"test: a.go\n\tgo vet\n":                                                whole,
		"include $(D)/rules.mk\ntest:\n\tgo vet\n":                              whole,
		"A = $(A) $(A) $(A)\ntest:\n\tgo vet $(A)\n":                            whole,
		"F = -update\ntest:\n\tgo test $(F)\n":                                  "make-test off: `go test -update` may rewrite files",
		"R = uvx ruff@1\ntest:\n\t$(R) format .\n":                              "make-test off: `uvx ruff@1 format .` may rewrite files (in test)",
		"test:\n\tuvx ruff@1 format --check .\n":                                whole,
		"test:\n\tuv run -p 3.12 black .\n":                                     "make-test off: `uv run -p 3.12 black .` may rewrite files (in test)",
		"test:\n\t.venv/bin/black .\n":                                          "make-test off: `.venv/bin/black .` may rewrite files (in test)",
		"test:\n\tgo tool gofumpt -w .\n":                                       "make-test off: `go tool gofumpt -w .` may rewrite files (in test)",
		"test:\n\twhich black\n":                                                whole,
		"test:\n\t$(info testing)\n\tgo vet\n":                                  "make-test: go vet",
		"T = bin/t\ntest: $(T)\n\t$(T)\n$(T):\n\tcurl -O x\n":                   "make-test off: `curl -O x` does more than check the project (in $(T))",
		"include more.mk\ntest: y\n\tgo vet\n":                                  "make-test off: `docker run y` does more than check the project (in y)",
		"export GO111MODULE := on\ntest:\n\tgo test -failfast ./... -run .\n":   "go-test: go-test",
		"-include $(D)\nlint:\n\tclang-tidy a.c\n":                              "make-lint: make lint (clang-tidy is not installed)",
		"export A = 1\nlint: tidy-lint license-lint\ntidy-lint:\n\tgo mod tidy\nlicense-lint:\n\t./licenses\n": "make-lint off: `go mod tidy` may rewrite files (in tidy-lint); " +
			"make-tidy-lint off: `go mod tidy` may rewrite files (in tidy-lint); make-license-lint: make license-lint",
		"test: test\n\tgo vet\n": "make-test off: it calls itself, or too many others to follow; go-vet: go vet",
	} {
		t.Run(makefile, func(t *testing.T) {
			expectSummary(t, drafted(t, "make go gofmt", files{"Makefile": makefile, "a.go": "", "more.mk": "y:\n\tdocker run y\n"}), want)
		})
	}
	expect(t, drafted(t, "make go", files{"Makefile": "test:\n\t./run\n", "test/a": ""}), "make-test", "not .PHONY")
}

func TestBadFilesAreNamed(t *testing.T) {
	c := drafted(t, "", files{
		"package.json": "{\n\"scripts\": {,\n}", "a/package.json": `{"scripts": []}`, "b/package.json": "",
	})
	for _, want := range []string{"package.json:2: invalid", "a/package.json: scripts is not an object", "b/package.json:1:"} {
		if !slices.ContainsFunc(c.notes, func(note string) bool { return strings.HasPrefix(note, want) }) {
			t.Errorf("no note %q in %q", want, c.notes)
		}
	}
}

func TestGoWorkAndLinters(t *testing.T) {
	c := drafted(t, "go golangci-lint make", files{
		"go.work": "go 1.24\nuse ./a // first\nuse (\n\t\"./_b\"\n\t./users\n\t../outside\n)\n", ".golangci.yml": "issues:\n  fix: true\n",
		"a/go.mod": "", "a/a_test.go": "", "_b/go.mod": "", "_b/b.go": "", "c/go.mod": "", "c/c_test.go": "",
		"users/go.mod": "", "users/u_test.go": "", "pyproject.toml": "[tool.ruff.lint]\n",
	})
	if got := expect(t, c, "go-test", "").Packages; !slices.Equal(got, []string{"./...", "./_b/..."}) {
		t.Errorf("packages are %q", got)
	}
	expect(t, c, "users/golangci-lint", "")
	expect(t, c, "c/golangci-lint", "go.work does not use")
	expect(t, drafted(t, "go", files{"a/go.mod": "", "a/a.go": ""}), "a/go-vet", "")
	expect(t, drafted(t, "go", files{"go.work": "go 1.24\nuses ./a\n", "a/go.mod": "", "a/a.go": ""}), "a/go-vet", "go.work:2: unknown directive")
	expect(t, c, "ruff", "ruff is not installed")
	if got := expect(t, c, "a/golangci-lint", ""); got.Run != "golangci-lint run --fix=false" || got.Dir != "a" {
		t.Errorf("got %+v", got)
	}
}

func TestRacesAreLookedForIfCIDoes(t *testing.T) {
	for line, want := range map[string]string{"run: go test -v -race ./...": "go-test: go-test -race", "# run: go test -race ./...": "go-test: go-test"} {
		expectSummary(t, drafted(t, "go gcc", files{"go.mod": "", "a_test.go": "", ".github/workflows/a.yml": line}), want)
	}
}

func TestRuffKeepsTheProjectsExclusionsForMarkdown(t *testing.T) {
	const own = "extend-exclude = ['examples']\n"
	for settings, want := range map[string]string{"": `"extend-exclude = [`, own: `"format.exclude = [`, own + "[format]\nexclude = ['a']\n": "ruff-format: ruff format --check --no-cache;"} {
		got := drafted(t, "ruff", files{"a.py": "", "ruff.toml": settings, "justfile": "a:\n  ruff format --check\n"}).summary()
		if !strings.Contains(got, want) {
			t.Errorf("%q gives %s", settings, got)
		}
	}
}

func TestCargo(t *testing.T) {
	c := drafted(t, "cargo", files{"Cargo.toml": "[workspace]\n", "Cargo.lock": "", "rustfmt.toml": "", "member/Cargo.toml": ""})
	if got := strings.Join(expect(t, c, "cargo-test", "").Flags, " "); got != "--workspace --locked" || len(c.checks) != 2 {
		t.Errorf("got:\n%s", c.text)
	}
	expect(t, c, "cargo-fmt", "cargo-fmt is not installed")
}

func TestCargoFeaturesThatCITests(t *testing.T) {
	const steps = "- run: cargo test\n- run: cargo test --all-features\n- run: cargo test --all-features\n- run: cargo test --features ${{ matrix.f }}\n"
	c := drafted(t, "cargo", files{"Cargo.toml": "", ".github/workflows/a.yml": steps})
	expectSummary(t, c, "cargo-test: cargo-test; cargo-test-features: cargo-test --all-features")
	if c.checks[0].Lock == "" || c.checks[0].Lock != c.checks[1].Lock {
		t.Errorf("they may build at once:\n%s", c.text)
	}
	expect(t, drafted(t, "cargo", files{"Cargo.toml": "", ".github/workflows/a.yml": steps + "- toolchain: nightly\n"}), "cargo-test-features", "another toolchain")
}

func TestOddNamesStayDataAlsoWhenUncommented(t *testing.T) {
	names := []string{"test:unit", "test-unit", "test a.b", `test"\`, "test'; rm x", "test\n[checks.x]", "test{file}", "test é\x7f"}
	scripts := files{}
	for _, name := range names {
		scripts[name] = "node " + shellWord(name)
	}
	for _, programs := range []string{"npm eslint", ""} {
		c := drafted(t, programs, files{"package.json": packageJSON(scripts)})
		text := regexp.MustCompile(`(?m)^# (\[checks|run =)`).ReplaceAllString(c.text, "$1")
		if parsed, err := config.Parse([]byte(text)); err != nil || len(parsed.Checks) != len(names) {
			t.Errorf("%v in:\n%s", err, text)
		}
	}
}

func FuzzAnyFileGivesAValidConfig(f *testing.F) {
	f.Add("A := $(shell ls)\ntest: a | b\n\t@go vet $(A) $@\n", `npm run x -- "$(a)" > b`)
	f.Add("$", "$(")
	f.Add("a:\n  pytest {{b}} {file}\n", "X=1 pytest '' {posargs:a} && python -m unittest")
	f.Add("export \\#:;=", "a=([1]=b) c")
	f.Fuzz(func(t *testing.T, makefile, script string) {
		drafted(t, "make go npm", files{
			"Makefile": makefile, "package.json": packageJSON(files{"test": script, script: "go vet"}),
			"tox.ini": "[testenv]\ncommands = " + script, ".gitlab-ci.yml": "a:\n  script: " + script, "justfile": makefile,
		})
	})
}
