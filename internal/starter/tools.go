package starter

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"revalidate/internal/region/outline"
)

// A tool is a program whose exit code is a verdict. Its lists are separated by spaces.
type tool struct {
	// name is the program, with its subcommand if it has one.
	name string
	// needs lists flags without any of which it rewrites files, and rewrites those with which it does.
	needs, rewrites string
	// adapt, if set, gives the step its cheapest form. It reports false for a call that cannot be a check of its own.
	adapt func(*step) bool
}

// plainTools need nothing beyond what is said of all commands.
const plainTools = "go vet,go mod verify,staticcheck,cargo check,pyright,pylint,biome format,biome ci,oxlint,xo,standard," +
	"stylelint,tsd,yamllint,actionlint,revive,gosec,govulncheck,stubtest,codespell,knip,publint,attw,clang-tidy,cppcheck"

// unitTestCommands run tests with unittest. Those without a program come after `python -m`.
const unitTestCommands = "unittest,django test,django-admin test,python manage.py test,python3 manage.py test,./manage.py test,python runtests.py,python3 runtests.py,./runtests.py"

func tools() []tool {
	return []tool{
		{"go test", "", "-update -u", goTests},
		{"go build", "", "", builds},
		{"go mod tidy", "-diff", "", nil},
		{"go fmt", "never", "", nil},
		{"gofmt", "", "-w", printsOnly},
		{"gofumpt", "", "-w", printsOnly},
		{"goimports", "", "-w", printsOnly},
		{"golangci-lint run", "", "", golangci},
		{"cargo test", "", "", cargoTests},
		{"cargo clippy", "", "", cargoPlugin},
		{"cargo fmt", "--check", "", cargoPlugin},
		{"pytest", "", "--snapshot-update", pytestTests},
		{"ruff check", "", "--add-noqa", ruff},
		{"ruff format", "--check --diff", "", ruff},
		{"black", "--check", "", black},
		{"isort", "--check --check-only -c", "", nil},
		{"mypy", "", "--install-types", nil},
		{"flake8", "", "", flake8},
		{"vitest", "", "-u -w", nodeTests},
		{"jest", "", "-u", nodeTests},
		{"mocha", "", "-w", nodeTests},
		{"node", "", "", nodeTests},
		{"eslint", "", "--suppress-all --suppress-rule --prune-suppressions", eslint},
		{"prettier", "--check -c --list-different -l", "-w", prettier},
		{"tsc", "", "-w", typeScript},
		{"tsgo", "", "-w", typeScript},
		{"oxfmt", "--check --list-different", "", nil},
		{"vue-tsc", "", "-w", typeScript},
		{"biome check", "", "--apply --apply-unsafe", nil},
		{"biome lint", "", "--apply --apply-unsafe", nil},
		{"ava", "", "-u -w", savesSnapshots},
		{"shellcheck", "", "", shellcheck},
		{"shfmt", "-d", "-w", nil},
		{"clang-format", "--dry-run -n", "-i", nil},
		{"markdownlint", "", "-f", nil},
		{"rubocop", "", "-a -A -x --auto-correct --autocorrect", nil},
	}
}

// toolOf returns the tool that a call starts, and its arguments.
func toolOf(c call) (tool, []word, bool) {
	all := tools()
	for name := range strings.SplitSeq(plainTools, ",") {
		all = append(all, tool{name: name})
	}
	for name := range strings.SplitSeq(unitTestCommands, ",") {
		all = append(all, tool{name: name, adapt: unitTests})
	}
	for _, t := range all {
		if c.startsWith(t.name) {
			return t, c.words[len(strings.Fields(t.name)):], true
		}
	}
	return tool{}, nil, false
}

// step is one command of the project, on its way to becoming a check.
type step struct {
	Check
	*project
	call
	// tool is empty for a script or a target that is run as it is. args follow the tool's name.
	tool string
	args []word
	// kept are those of args that a test runner's command keeps.
	kept []word
	// nodePath is the assignment, if any, that lets it find the programs of installed packages.
	nodePath []string
	// tests says that it runs tests, and prepares that later steps may need what it makes.
	tests, prepares bool
	// more are checks that belong with it.
	more []Check
}

// toolStep returns the step for a call, if that is of a known tool.
func (p *project) toolStep(dir, source string, c call) (*step, bool) {
	if len(c.words) > 1 && outline.InList("pnpm yarn", c.words[0].value) && !p.hasScript(dir, c.words[1].value) && p.localBin(dir, c.words[1].value) != "" {
		c.words = c.words[1:]
	}
	t, args, known := toolOf(c)
	if !known {
		return nil, false
	}
	s := &step{Check: Check{Name: strings.TrimSuffix(strings.ReplaceAll(t.name, " ", "-"), "-run"), Source: source, Dir: dir}, project: p, call: c, tool: t.name, args: args}
	program := c.words[0].value
	if len(c.launcher) > 0 {
		if !strings.Contains(c.launcher[0], "/") {
			s.Missing = missing(c.launcher[0])
		}
	} else if bin := p.localBin(dir, program); bin != "" {
		s.words = slices.Concat([]word{{bin, bin}}, c.words[1:])
	} else if p.usesPlugAndPlay(dir) {
		return nil, false
	} else if !strings.Contains(program, "/") {
		s.Missing = missing(program)
	}
	if path.Base(source) == "package.json" || strings.Contains(s.words[0].value, nodeBin) || s.Missing != "" && p.missingPackages(dir) != "" {
		s.nodePath, s.Missing = p.nodePath(dir), cmp.Or(p.missingPackages(dir), s.Missing)
	}
	s.Run = s.line(texts(args)...)
	if why := hazard(c); why != "" {
		s.Off = why
		return s, true
	}
	return s, t.adapt == nil || t.adapt(s)
}

// line returns the step's command with other arguments.
func (s *step) line(args ...string) string {
	return strings.Join(slices.Concat(s.nodePath, s.env, s.launcher, texts(s.words[:len(strings.Fields(s.tool))]), args), " ")
}

// setsVariables reports whether the step's command begins with any assignments.
func (s *step) setsVariables() bool { return len(s.nodePath)+len(s.env) > 0 }

func builds(s *step) bool {
	s.prepares = hasFlag(s.args, "-o")
	return true
}

// printsOnly is for a formatter whose exit code does not tell whether it found anything.
func printsOnly(*step) bool { return false }

func savesSnapshots(s *step) bool {
	s.tests, s.Run = true, "CI=true "+s.Run
	return true
}

func golangci(s *step) bool {
	if s.configSays(golangciFiles, `(?m)^\s*"?fix"?\s*[:=]\s*true`) {
		s.Run += " --fix=false"
	}
	s.Off = cmp.Or(s.goUnusable(s.Dir), s.Off)
	return true
}

// typeScript has the compiler keep its state between runs, if it only checks. With -b it does so by itself.
func typeScript(s *step) bool {
	switch checksOnly := hasFlag(s.args, "--noEmit") || len(s.args) == 0 && s.says(s.Dir, "tsconfig.json", `(?m)^[^/]*"noEmit"\s*:\s*true`); {
	case !checksOnly || hasFlag(s.args, "-b --build"):
		s.prepares = true
	case !hasFlag(s.args, "--tsBuildInfoFile --incremental -i") && strings.Contains(s.words[0].value, nodeBin):
		packages, _, _ := strings.Cut(s.words[0].value, ".bin/")
		state := strings.Join(strings.FieldsFunc(s.Dir+" "+s.tool+" "+strings.Join(values(s.args), " "), func(r rune) bool { return !only(string(r), "") }), "-")
		s.Run += " --incremental --tsBuildInfoFile " + packages + ".cache/revalidate/" + state + ".tsbuildinfo"
	}
	return true
}
