package starter

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

// A linter is configured by one of its files, or by a section of a shared one.
type linter struct {
	// command only reports.
	command string
	files   string
	// sections has entries of the form FILE=START, for a file with a line that starts so.
	sections string
}

const (
	golangciFiles = ".golangci.yml .golangci.yaml .golangci.toml .golangci.json"
	ruffFiles     = "ruff.toml .ruff.toml"
)

// scriptConfigs returns the names that the config of a tool for JavaScript can have, for each of some stems.
func scriptConfigs(stems string) (names string) {
	for stem := range strings.FieldsSeq(stems) {
		names += strings.ReplaceAll("@.js @.mjs @.cjs @.ts @.mts @.cts @.json @.yml @.yaml ", "@", stem)
	}
	return names
}

func knownLinters() []linter {
	return []linter{
		{"golangci-lint run", golangciFiles, ""},
		{"staticcheck ./...", "staticcheck.conf", ""},
		{"ruff check", ruffFiles, "pyproject.toml=[tool.ruff"},
		{"mypy .", "mypy.ini .mypy.ini", "pyproject.toml=[tool.mypy setup.cfg=[mypy"},
		{"pyright", "pyrightconfig.json", "pyproject.toml=[tool.pyright"},
		{"flake8", ".flake8", "setup.cfg=[flake8 tox.ini=[flake8"},
		{"black --check .", "", "pyproject.toml=[tool.black"},
		{"eslint .", scriptConfigs("eslint.config .eslintrc") + ".eslintrc", `package.json="eslintConfig"`},
		{"tsc --noEmit", "tsconfig.json", ""},
		{"biome check .", "biome.json biome.jsonc", ""},
		{"oxlint", ".oxlintrc.json", ""},
		{"prettier --check .", scriptConfigs("prettier.config .prettierrc") + ".prettierrc", ""},
		{"yamllint .", ".yamllint .yamllint.yml .yamllint.yaml", ""},
		{"rubocop", ".rubocop.yml", ""},
	}
}

// linters adds each configured linter that no check runs already.
func linters(p *project) {
	for _, l := range knownLinters() {
		for _, place := range p.linterPlaces(l) {
			dir, source, command, off := place[0], place[1], l.command, ""
			switch {
			case command == "mypy ." && p.says("", source, `(?m)^(files|packages|modules)\s*=`):
				command = "mypy"
			case command == "tsc --noEmit" && p.says("", source, `"references"\s*:\s*\[\s*\{`):
				if command = "tsc -b"; !slices.ContainsFunc(p.Match(path.Join(dir, "**/tsconfig*.json")), func(file string) bool { return p.says("", file, `"(noEmit|outDir)"`) }) {
					off = "it would write JavaScript beside the source"
				}
			case command == "ruff check" && names(p.stated(), "ruff format"):
				p.addLinter(dir, source, "ruff format --check", "")
			}
			p.addLinter(dir, source, command, off)
		}
	}
}

// addLinter leaves one commented out if no script or CI job names it, and the project has CI or the linter is missing. Its config may be for editors alone.
func (p *project) addLinter(dir, source, command, off string) {
	if program := strings.Fields(strings.Replace(command, "cargo ", "cargo-", 1))[0]; !says(p.stated(), strings.TrimPrefix(program, "cargo-")+`\b`) {
		if len(p.Match(pipelineFiles)) > 0 {
			off = cmp.Or(off, "it is configured, but no script or CI job runs it")
		} else if lacks := missing(program); lacks != "" && p.localBin(dir, program) == "" && p.missingPackages(dir) == "" {
			off = cmp.Or(off, lacks+", and no script runs it")
		}
	}
	p.addDefault(dir, source, command, off)
}

// linterPlaces returns the folders to run a linter in, each with the file that configures it.
func (p *project) linterPlaces(l linter) (places [][2]string) {
	if l.files == golangciFiles || l.files == "staticcheck.conf" {
		// These see one module at a time, and look upward for their config.
		for _, module := range p.goModuleFolders() {
			if code, tests := p.goFiles(module); !code && !tests {
				continue
			}
			for _, dir := range upward(module) {
				if file := p.configures(dir, l); file != "" {
					places = append(places, [2]string{module, file})
					break
				}
			}
		}
		return places
	}
	for _, dir := range p.folders {
		enclosed := slices.ContainsFunc(places, func(place [2]string) bool { return slices.Contains(upward(dir), place[0]) })
		if enclosed || dir != "" && p.first(dir, "package.json pyproject.toml Gemfile") == "" {
			continue
		}
		if file := p.configures(dir, l); file != "" {
			places = append(places, [2]string{dir, file})
		}
	}
	return places
}

func (p *project) configures(dir string, l linter) string {
	if file := p.first(dir, l.files); file != "" {
		return path.Join(dir, file)
	}
	for section := range strings.FieldsSeq(l.sections) {
		if file, start, _ := strings.Cut(section, "="); p.says(dir, file, `(?m)^\s*`+regexp.QuoteMeta(start)) {
			return path.Join(dir, file)
		}
	}
	return ""
}

// localBin returns the path from dir to a program that is installed inside the project, if it is.
func (p *project) localBin(dir, program string) string {
	for depth, above := range upward(dir) {
		if bin := p.first(above, strings.ReplaceAll("node_modules/.bin/X .venv/bin/X venv/bin/X .venv/Scripts/X.exe venv/Scripts/X.exe", "X", program)); bin != "" {
			return strings.Repeat("../", depth) + bin
		}
	}
	return ""
}
