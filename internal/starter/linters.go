package starter

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// A linter is configured by one of its files, or by a section of a shared one.
type linter struct {
	// tool is its name in the table of programs; run is a command that only reports.
	tool, run string
	files     string
	// sections has entries of the form FILE=START, for a file with a line that starts so.
	sections string
}

const (
	golangciFiles = ".golangci.yml .golangci.yaml .golangci.toml .golangci.json"
	ruffFiles     = "ruff.toml .ruff.toml"
)

func knownLinters() []linter {
	js := func(stem string) string {
		return strings.ReplaceAll("@.js @.mjs @.cjs @.ts @.mts @.json @.yml @.yaml ", "@", stem)
	}
	return []linter{
		{"golangci-lint run", "golangci-lint run", golangciFiles, ""},
		{"staticcheck", "staticcheck ./...", "staticcheck.conf", ""},
		{"ruff check", "ruff check --no-fix", ruffFiles, "pyproject.toml=[tool.ruff"},
		{"mypy", "mypy .", "mypy.ini .mypy.ini", "pyproject.toml=[tool.mypy setup.cfg=[mypy"},
		{"pyright", "pyright", "pyrightconfig.json", "pyproject.toml=[tool.pyright"},
		{"flake8", "flake8", ".flake8", "setup.cfg=[flake8 tox.ini=[flake8"},
		{"black", "black --check .", "", "pyproject.toml=[tool.black"},
		{"eslint", "eslint .", js("eslint.config") + js(".eslintrc") + ".eslintrc", `package.json="eslintConfig":`},
		{"biome check", "biome check .", "biome.json biome.jsonc", ""},
		{"oxlint", "oxlint", ".oxlintrc.json", ""},
		{"prettier", "prettier --check .", js("prettier.config") + js(".prettierrc") + ".prettierrc", ""},
		{"yamllint", "yamllint .", ".yamllint .yamllint.yml .yamllint.yaml", ""},
		{"rubocop", "rubocop", ".rubocop.yml", ""},
	}
}

// linters adds each configured linter that no script or target runs already.
func linters(p *project) {
	for _, l := range knownLinters() {
		program, _, _ := strings.Cut(l.run, " ")
		for _, place := range p.linterPlaces(l) {
			dir, source := place[0], place[1]
			if p.runner(dir, l.tool) != "" {
				continue
			}
			c := Check{Name: program, Source: source, Run: l.run, Dir: dir}
			if l.files == golangciFiles && p.fixesByDefault(dir, l.tool) {
				c.Run += " --fix=false"
			}
			if bin := p.localBin(dir, program); bin != "" {
				// Its version is among the files that it reads.
				c.Run = bin + strings.TrimPrefix(c.Run, program)
			} else {
				c.Tools, c.Off = []string{program + " --version"}, missing(program)
			}
			if strings.HasPrefix(program, "golangci") || program == "staticcheck" {
				c.Off = cmp.Or(c.Off, p.goUnusable(dir))
			}
			p.add(c, command{dir: dir, tool: l.tool})
		}
	}
}

// linterPlaces returns the folders to run a linter in, each with the file that configures it.
func (p *project) linterPlaces(l linter) (places [][2]string) {
	if l.files == golangciFiles || l.tool == "staticcheck" {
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
		if file, start, _ := strings.Cut(section, "="); p.hasLine(dir, file, start) {
			return path.Join(dir, file)
		}
	}
	return ""
}

// fixesByDefault reports whether the tool's own config tells it to rewrite files.
func (p *project) fixesByDefault(dir, tool string) bool {
	files := map[string]string{"golangci-lint run": golangciFiles, "ruff check": ruffFiles + " pyproject.toml"}[tool]
	for _, above := range upward(dir) {
		for file := range strings.FieldsSeq(files) {
			for start := range strings.FieldsSeq(`fix:true fix=true "fix":true fix-only=true`) {
				if p.hasLine(above, file, start) {
					return true
				}
			}
		}
	}
	return false
}

// localBin returns the path from dir to a program that is installed inside the project, if it is.
func (p *project) localBin(dir, program string) string {
	for depth, above := range upward(dir) {
		if bin := p.first(above, "node_modules/.bin/"+program+" .venv/bin/"+program); bin != "" {
			return strings.Repeat("../", depth) + bin
		}
	}
	return ""
}
