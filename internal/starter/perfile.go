package starter

import (
	"path"
	"slices"
	"strings"
)

// byFile gives a step a unit for each file, if it is sure which files the tool would look at. known lists the flags that do not change that,
// as [without] takes them. The tool looks at the names in a folder, and with the added flags still obeys its ignore rules when it is given files.
func (s *step) byFile(known, names string, added ...string) {
	paths := without(s.args, known)
	flags := slices.DeleteFunc(slices.Clone(s.args), func(w word) bool { return slices.Contains(paths, w) })
	if len(paths) == 0 {
		paths = []word{{".", "."}}
	}
	var globs []string
	for _, w := range paths {
		full := path.Join(s.Dir, w.value)
		switch {
		case strings.HasPrefix(w.value, "-"), strings.HasPrefix(full, ".."), path.IsAbs(w.value), strings.ContainsAny(full, `!()#\`):
			return
		case strings.Contains(w.value, "**") && w.text == w.value: // the shell may expand it in its own way
			return
		case strings.ContainsAny(w.value, "*?[{") || s.isFile(full):
			globs = append(globs, full)
		case strings.Contains(full, ","):
			return
		default:
			globs = append(globs, path.Join(full, "**", names))
		}
	}
	each := globs[0]
	if len(globs) > 1 {
		each = "{" + strings.Join(globs, ",") + "}"
	}
	// A glob may match folders, which the tool would search, or files that git ignores.
	if matches := s.Match(each); len(matches) > 0 && !slices.ContainsFunc(globs, s.matchesFolder) && !slices.ContainsFunc(matches, s.isIgnored) {
		added = slices.DeleteFunc(added, func(flag string) bool { return hasFlag(flags, flag) })
		s.Each, s.Run = each, s.line(slices.Concat(texts(flags), added, []string{"{files}"})...)
	}
}

func (p *project) matchesFolder(glob string) bool {
	folders, _ := p.workspace.Files().Folders(glob) // what cannot be read has no files either
	return len(folders) > 0 && !strings.Contains(glob, "**")
}

func (p *project) isIgnored(file string) bool { return p.workspace.Files().Ignored(file, false) }

// ruff runs without its cache, which misses a change to an __init__.py.
func ruff(s *step) bool {
	s.args = append(without(s.args, "--no-cache -n"), word{"--no-cache", "--no-cache"})
	if s.tool == "ruff check" {
		s.Name, s.args = "ruff", append(without(s.args, "--no-fix"), word{"--no-fix", "--no-fix"})
	}
	s.Run = s.line(texts(s.args)...)
	if s.configSays(ruffFiles+" pyproject.toml", `(?ms)^\[tool\.ruff\][^\[]*^(extend-)?include\b`) || s.configSays(ruffFiles, `(?m)^(extend-)?include\b`) {
		return true
	}
	const flags = "--no-cache --no-fix --check --diff --force-exclude --preview --quiet -q --show-fixes --exit-non-zero-on-fix " +
		"--select= --ignore= --extend-select= --output-format= --config= --target-version= --line-length="
	whole := s.Check
	if s.tool == "ruff check" {
		s.byFile(flags, "{*.py,*.pyi,*.ipynb,pyproject.toml}", "--force-exclude")
		return true
	}
	// Some versions also format the code in Markdown, and the others would take such a file for Python.
	// So a second check has all but Python. Its setting replaces the project's own, and must be one that the project lacks.
	setting := "extend-exclude"
	if s.configSays(ruffFiles+" pyproject.toml", `(?m)^extend-exclude\b`) {
		if setting = "format.exclude"; s.configSays(ruffFiles+" pyproject.toml", `(?ms)^\[(tool\.ruff\.)?format\].*^exclude\b|format\.exclude`) {
			return true
		}
	}
	if s.byFile(flags, "*.{py,pyi,ipynb}", "--force-exclude"); s.Each != "" {
		whole.Name, whole.Run = "ruff-format-docs", whole.Run+` --config "`+setting+` = ['*.py', '*.pyi', '*.ipynb']"`
		s.more = append(s.more, whole)
	}
	return true
}

// black and flake8 do not apply their exclusions to files that they are given.
func black(s *step) bool {
	if len(without(s.args, "--check --diff")) > 0 && !s.configSays("pyproject.toml", `(?ms)^\[tool\.black\][^\[]*^[\w-]*(in|ex)clude\b`) {
		s.byFile("--check --diff --quiet -q --color -l= --line-length= -S", "*.{py,pyi}")
	}
	return true
}

func flake8(s *step) bool {
	if !s.configSays(".flake8 setup.cfg tox.ini", `(?m)^([\w-]*exclude|filename)\b`) {
		s.byFile("--count --statistics --show-source --select= --ignore= --max-line-length= --max-complexity=", "*.py")
	}
	return true
}

// eslint runs without its cache, which misses a change to an imported file. A flat config says itself which files it is for.
func eslint(s *step) bool {
	s.args = without(s.args, "--cache --cache-location= --cache-strategy=")
	s.Run = s.line(texts(s.args)...)
	flat := scriptConfigs("eslint.config")
	allowsSome := slices.ContainsFunc(s.args, func(w word) bool { return strings.HasPrefix(w.value, "--max-warnings") }) && !strings.Contains(s.Run+" ", "warnings 0 ") && !strings.Contains(s.Run+" ", "warnings=0 ")
	if s.configSays(flat, ".") && !allowsSome && !s.configSays(flat, `projectService|\bproject\s*:|[tT]ypeChecked|tsconfigPath|tsconfigRootDir`) {
		s.byFile("--quiet --color --no-color --no-warn-ignored --report-unused-disable-directives --max-warnings= --format= -f= --ignore-pattern=", "", "--no-warn-ignored")
	}
	return true
}

func prettier(s *step) bool {
	s.args = without(s.args, "--cache --cache-location= --cache-strategy=")
	s.Run = s.line(texts(s.args)...)
	s.byFile("--check -c --list-different -l --ignore-unknown -u --no-error-on-unmatched-pattern --config= --ignore-path= --log-level= --loglevel=", "",
		"--ignore-unknown", "--no-error-on-unmatched-pattern")
	return true
}

// shellcheck follows a script's sources only if it is given them too, or -x.
func shellcheck(s *step) bool {
	s.byFile("-x --external-sources -s= --shell= -e= --exclude= -S= --severity= -f= --format=", "*.sh", "-x")
	return true
}

// gofmtStep returns the step for a line that is one of the usual ways to fail if gofmt would change any file, or else nil.
func (p *project) gofmtStep(source, line string) *step {
	const lists, fails = `"?[$<]\(gofmt( -[sdle])+ \.`, ` \]; then\s[^|&]*exit 1[;\s]*fi`
	if !strings.Contains(line, "gofmt") ||
		!says(line, `^((test -z|\[ -z|diff -u <\(echo -n\)) `+lists+`\)"?( \])?|if \[ -n `+lists+`\)"?`+fails+`|if \[ `+lists+` \| wc -l\)"? -(gt|ne) 0`+fails+`)$`) {
		return nil
	}
	run := "! gofmt -l {files} 2>&1 | grep ."
	if strings.Contains(line, " -s") {
		run = strings.Replace(run, "-l", "-s -l", 1)
	}
	return &step{Check: Check{Name: "gofmt", Source: source, Each: "**/*.go", Run: run, Missing: missing("gofmt")}, project: p, tool: "gofmt"}
}
