package starter

import (
	"slices"
	"strings"
	"unicode"
)

// A usage is a way to call a program that only reports, and then ends. Its lists are separated by spaces.
type usage struct {
	// tool is the program, with its subcommand if it has one.
	tool string
	// needs lists flags of which one must be there; refuses lists those that must not, beyond the risky ones.
	needs, refuses string
}

// verifiers give a verdict by their exit code.
var verifiers = []usage{
	{"go test", "", "-c -o -exec -toolexec -trace -mod=mod -u"},
	{"go vet", "", "-vettool -toolexec -mod=mod"},
	{"go mod verify", "", ""},
	{"go mod tidy", "-diff", ""},
	{"golangci-lint run", "", ""},
	{"staticcheck", "", ""},
	{"revive", "", ""},
	{"cargo test", "", ""},
	{"cargo check", "", ""},
	{"cargo clippy", "", ""},
	{"cargo fmt", "--check", ""},
	{"ruff check", "", "-w -o --add-noqa"},
	{"ruff format", "--check --diff", ""},
	{"black", "--check", ""},
	{"isort", "--check --check-only -c", ""},
	{"mypy", "", ""},
	{"pyright", "", "-w --createstub"},
	{"flake8", "", ""},
	{"pylint", "", ""},
	{"pytest", "", "-f --looponfail --pdb --trace --html"},
	{"python -m unittest", "", ""},
	{"python3 -m unittest", "", ""},
	{"eslint", "", "-o --suppress-all --suppress-rule --prune-suppressions --mcp"},
	{"oxlint", "", "--lsp"},
	{"xo", "", ""},
	{"standard", "", ""},
	{"stylelint", "", "-o"},
	{"biome check", "", ""},
	{"biome lint", "", ""},
	{"biome ci", "", ""},
	{"prettier", "--check -c --list-different -l", "-w"},
	{"tsc", "--noEmit", "-w -b --build"},
	{"vue-tsc", "--noEmit", "-w -b --build"},
	{"tsd", "", ""},
	{"jest", "", "-u"},
	{"vitest run", "", "-u -w"},
	{"vitest", "--run --watch=false --no-watch", "-u -w dev watch bench init"},
	{"mocha", "", "-w -O init inspect"},
	{"ava", "", "-u -w debug reset-cache"},
	{"node --test", "", ""},
	{"bun test", "", "-u"},
	{"shellcheck", "", ""},
	{"shfmt", "-d", "-w"},
	{"yamllint", "", ""},
	{"markdownlint", "", "-f -o"},
	{"actionlint", "", ""},
	{"hadolint", "", ""},
	{"rubocop", "", "-a -A -x -o --auto-correct --auto-correct-all --lsp"},
}

// printingPrograms only print.
var printingPrograms = []usage{
	{"go list", "", "-mod=mod"},
	{"go env", "", "-w -u"},
	{"go version", "", ""},
	{"gofmt", "", "-w"},
	{"gofumpt", "", "-w"},
	{"goimports", "", "-w"},
	{"git diff", "", ""},
	{"git status", "", ""},
	{"git ls-files", "", ""},
	{"git rev-parse", "", ""},
	{"git describe", "", ""},
	{"git log", "", ""},
	{"find", "", "-delete -exec -execdir -ok -okdir -fprint -fprint0 -fprintf -fls"},
	{"sort", "", "-o"},
	{"date", "", "-s --set"},
}

// These programs are harmless whatever their arguments.
const (
	assertions = "test [ grep diff cmp"
	printers   = "echo printf true false : exit set pwd uname cat ls wc head tr cut basename dirname which"
)

// program analyzes the call of a program by the tables above.
func (a *analyzer) program(name string, args []string) {
	if listed(assertions, name) || listed(printers, name) {
		a.asserts = a.asserts || listed(assertions, name)
		return
	}
	words := append([]string{name}, args...)
	text := strings.Join(words, " ")
	for i, u := range slices.Concat(verifiers, printingPrograms) {
		tool := strings.Fields(u.tool)
		if len(words) < len(tool) || !slices.Equal(words[:len(tool)], tool) {
			continue
		}
		if why := a.misuse(u, words[len(tool):]); why != "" {
			a.reject("`%s` %s", brief(text), why)
			return
		}
		a.need(name)
		a.snapshots = a.snapshots || listed("jest vitest ava", name)
		if i < len(verifiers) {
			cmd := command{dir: a.dir, tool: u.tool, args: text}
			if a.moved {
				cmd.dir = strings.Join(a.stack, "/") // somewhere else, so it repeats no other check
			}
			a.commands = append(a.commands, cmd)
		}
		return
	}
	a.unknown(text)
}

// misuse says what is wrong with these arguments, if anything.
func (a *analyzer) misuse(u usage, args []string) string {
	const mayWrite, mayWatch = "may write files", "may watch for changes instead of ending"
	met := u.needs == ""
	for i, arg := range args {
		flag, _, _ := strings.Cut(arg, "=")
		switch {
		case strings.Contains(arg, unknownWord):
			return "has an argument that is only known when it runs"
		case listed(u.needs, arg):
			met = i+1 == len(args) || args[i+1] != "false"
		case strings.HasPrefix(flag, "--no-") || strings.HasSuffix(arg, "=false"):
		case strings.HasPrefix(flag, "-") && strings.Contains(strings.ToLower(flag), "watch"):
			return mayWatch
		case listed(u.refuses, arg) || listed(u.refuses, flag) || bundles(arg, u.refuses):
			return "may write files, or not end"
		case strings.HasPrefix(flag, "-") && risky(flag):
			return mayWrite
		}
	}
	if u.tool == "tsc" && len(args) == 0 && !a.moved {
		met = a.hasLine(a.dir, "tsconfig.json", `"noEmit":true`)
	}
	switch {
	case !met && u.tool == "vitest":
		return mayWatch
	case !met:
		return mayWrite
	case a.fixesByDefault(a.dir, u.tool) && !slices.Contains(args, "--no-fix") && !slices.Contains(args, "--fix=false"):
		return "is configured to rewrite files"
	}
	return ""
}

// bundles reports whether arg may be a few one-letter flags in one, such as -lw, with one that is refused.
func bundles(arg, refused string) bool {
	letters, ok := strings.CutPrefix(arg, "-")
	return ok && len(letters) <= 3 && only(letters, "") && !listed("cpu run mod", letters) &&
		strings.ContainsFunc(letters, func(r rune) bool { return listed(refused, "-"+string(r)) })
}

// risky reports whether the name of a flag or variable suggests writing files or staying on.
func risky(name string) bool {
	name = strings.ToLower(name)
	if listed("--output-format --show-fixes --exit-non-zero-on-fix -cover -covermode -coverpkg --reporter --reporters --test-reporter", name) ||
		strings.HasPrefix(name, "--report-unused") {
		return false
	}
	for stem := range strings.FieldsSeq("write update watch output outfile outdir coverage profile snapshot golden regen rewrite junit autocorrect autofix inspect debug") {
		if strings.Contains(name, stem) {
			return true
		}
	}
	words := strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) })
	return slices.ContainsFunc(words, func(w string) bool {
		return listed("fix apply out cov report destination fuzz bless accept record generate gen init install serve server ui open stdin", w)
	})
}
