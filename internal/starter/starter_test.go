package starter

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"revalidate/internal/config"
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
	p, text, err := draft(root, func(root string) (dirs []string, err error) {
		err = fs.WalkDir(os.DirFS(root), ".", func(name string, e fs.DirEntry, err error) error {
			if err == nil && e.IsDir() && name != "." {
				dirs = append(dirs, name)
			}
			return err
		})
		return dirs, err
	})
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

func TestScriptsAreAnalyzedByTheirBodies(t *testing.T) {
	for body, off := range map[string]string{
		"eslint . --max-warnings 0":         "",
		"tsc --noEmit && vitest run":        "",
		"cross-env NODE_ENV=test jest 2>&1": "",
		"jest --watchAll=false >/dev/null":  "",
		"npx prettier --check .":            "",
		"npm run base -- --quiet":           "",
		"run-s 'bas*' && jest":              "",
		`pnpm run "/^bas/" && jest`:         "",
		`pnpm run "/hooked/"`:               "(in script posthooked)",
		`pnpm run "/^(?!test)/"`:            "cannot be found",
		"eslint --fix .":                    "may write",
		`eslint "--f"'ix' .`:                "may write",
		"npm run base -- --fix":             "may write",
		"yarn run base --fix":               "may write",
		"prettier -lw --check .":            "may write",
		"prettier .":                        "may write",
		"tsc":                               "may write",
		"tsc --noEmit false":                "may write",
		"jest -u":                           "may write",
		"jest --coverage":                   "may write",
		"vitest":                            "may watch",
		"jest --watchAll":                   "may watch",
		"UPDATE_SNAPSHOTS=1 jest":           "not known",
		"jest && rm -rf dist":               "not known",
		"jest $(rm x)":                      "only known when it runs",
		"echo $(rm x); jest":                "not known",
		"jest $ARGS":                        "only known when it runs",
		"jest > log":                        "writes to log",
		"jest &":                            "background",
		"while true; do jest; done":         "loop",
		"node test.js":                      "not known",
		"npm publish":                       "not known",
		"npm run base --workspaces":         "not known",
		"cd web && npm run base":            "cannot be found",
		"npm run hooked":                    "(in script posthooked)",
		"npm test":                          "calls itself",
		"jest '":                            "not a valid",
		"mocha":                             "mocha is not installed",
		`echo "no test specified"; exit 1`:  "checks nothing",
		"npm run base":                      "it repeats base",
	} {
		t.Run(body, func(t *testing.T) {
			expect(t, drafted(t, "npm pnpm yarn eslint tsc vitest jest cross-env prettier run-s", files{"package.json": packageJSON(files{
				"test": body, "base": "eslint src", "hooked": "jest a", "posthooked": "git push",
			})}), "test", off)
		})
	}
}

func TestPackageManagers(t *testing.T) {
	const scripts = `"scripts": {"lint": "eslint ."}`
	for want, content := range map[string]files{
		"npm":  {"package.json": "\ufeff{\r\n" + scripts + "\r\n}\r\n"},
		"pnpm": {"package.json": `{"packageManager": "pnpm@9.0.0", ` + scripts + "}", "yarn.lock": ""},
		"yarn": {"package.json": "{" + scripts + "}", "yarn.lock": ""},
		"bun":  {"package.json": "{" + scripts + "}", "bun.lockb": ""},
	} {
		content["node_modules/.bin/eslint"], content["eslint.config.js"] = "", ""
		c := drafted(t, want, content)
		if got := expect(t, c, "lint", "").Run; got != want+" run lint" || len(c.checks) != 1 {
			t.Errorf("with %s:\n%s", want, c.text)
		}
		expect(t, drafted(t, "", content), "lint", want+" is not installed")
	}
	expect(t, drafted(t, "npm eslint", files{"package.json": `{"devDependencies": {"eslint": "9"}, ` + scripts + "}"}), "lint", "run `npm install`")
}

func TestTargetsAreJudgedByTheirRecipes(t *testing.T) {
	for makefile, off := range map[string]string{
		"test:\n\tgo test -race ./...\n":                                     "",
		"\ufeffGO ?= go # which\ntest: ; @$(GO) vet \\\n  ./...\n":           "",
		"P := $(shell go list ./... | grep -v x)\ntest:\n\tgo test $(P)\n":   "",
		"test: a.go\n\ttest -z \"$$(gofmt -l .)\"\n":                         "",
		"test:\n\t$(MAKE) -s _v\n_v:\n\tgo vet\n":                            "",
		"test:\r\n\tgo vet\r\n":                                              "CRLF",
		"test:\n\tgofmt -l .\n":                                              "checks nothing",
		"test:\n\t-go vet\n":                                                 "ignores the failure",
		"test:\n\tgo test -coverprofile=c.out\n":                             "may write",
		"F = -update\ntest:\n\tgo test $(F)\n":                               "may write",
		"export GOFLAGS = -update\ntest:\n\tgo test\n":                       "not known",
		"test:\n\tgo test $(FLAGS)\n":                                        "not known",
		"ifdef X\nF = -update\nelse\nF = -v\nendif\ntest:\n\tgo test $(F)\n": "not known",
		"test:\nifdef X\n\trm x\nelse\n\tgo vet\nendif\n":                    "`rm x`",
		"test: | gen\n\tgo vet\ngen:\n\tgo generate\n":                       "(in target gen)",
		"test:\n\tgo vet\ntest: gen\ngen:\n\tgo generate\n":                  "(in target gen)",
		"test: a.go\n\tgo vet\n%.go: %.y\n\tyacc $<\n":                       "pattern rule",
		"test: prog\n\tgo vet\n":                                             "may have to build",
		"test: F = -update\nF = -v\ntest:\n\tgo test $(F)\n":                 "variables of its own",
		"X != touch x\ntest:\n\tgo vet\n":                                    "whenever make reads",
		"include $(D)/rules.mk\ntest:\n\tgo vet\n":                           "cannot be followed",
		"include more.mk\ntest:\n\tgo vet\n":                                 "`rm y`",
		"test: test\n\tgo vet\n":                                             "calls itself",
		"A = $(A) $(A) $(A)\ntest:\n\tgo vet $(A)\n":                         "not known",
		"define R\ntest: gen\nendef\n$(eval $(R))\ntest:\n\tgo vet\n":        "$(eval)",
	} {
		t.Run(makefile, func(t *testing.T) {
			expect(t, drafted(t, "make go gofmt", files{"Makefile": makefile, "a.go": "", "more.mk": "test: y\ny:\n\trm y\n"}), "make-test", off)
		})
	}
	expect(t, drafted(t, "make go", files{"Makefile": "test:\n\tgo vet\n", "test/a": ""}), "make-test", "not .PHONY")
}

func TestBadFilesAreNamed(t *testing.T) {
	c := drafted(t, "", files{
		"package.json": "{\n\"scripts\": {,\n}", "a/package.json": `{"scripts": []}`, "b/package.json": "",
		"Makefile": "test:\n    go vet\n",
	})
	for _, want := range []string{"package.json:2: invalid", "a/package.json: scripts is not an object", "b/package.json:1:", "Makefile:2: "} {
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

func TestCargo(t *testing.T) {
	c := drafted(t, "cargo", files{"Cargo.toml": "[workspace]\n", "Cargo.lock": "", "rustfmt.toml": "", "member/Cargo.toml": ""})
	if got := expect(t, c, "cargo-test", "").Run; got != "cargo test --workspace --locked" || len(c.checks) != 2 {
		t.Errorf("got:\n%s", c.text)
	}
	expect(t, c, "cargo-fmt", "cargo-fmt is not installed")
}

func TestOddNamesStayDataAlsoWhenUncommented(t *testing.T) {
	names := []string{"test:a", "test-a", "test a.b", `test"\`, "test'; rm x", "test\n[checks.x]", "test{file}", "testé\x7f"}
	scripts := files{}
	for _, name := range names {
		scripts[name] = "eslint " + shellWord(name)
	}
	for _, programs := range []string{"npm eslint", ""} {
		c := drafted(t, programs, files{"package.json": packageJSON(scripts)})
		text := regexp.MustCompile(`(?m)^# (\[checks|run =|tools =)`).ReplaceAllString(c.text, "$1")
		if parsed, err := config.Parse([]byte(text)); err != nil || len(parsed.Checks) != len(names) {
			t.Errorf("%v in:\n%s", err, text)
		}
	}
}

func FuzzAnyFileGivesAValidConfig(f *testing.F) {
	f.Add("A := $(shell ls)\ntest: a | b\n\t@go vet $(A) $@\n", `npm run x -- "$(a)" > b`)
	f.Add("$", "$(")
	f.Add("export \\#:;=", "a=([1]=b) c")
	f.Fuzz(func(t *testing.T, makefile, script string) {
		drafted(t, "make go npm", files{"Makefile": makefile, "package.json": packageJSON(files{"test": script, script: "go vet"})})
	})
}
