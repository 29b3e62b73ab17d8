package starter

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"revalidate/internal/region/outline"
	"revalidate/internal/scripts"
)

// pipelineFiles hold the commands of CI services, and otherRunners those of tools whose commands are not followed.
const (
	pipelineFiles = "{.github/workflows/*.{yml,yaml},.gitlab-ci.yml,.circleci/config.yml,azure-pipelines.yml,.travis.yml}"
	otherRunners  = "{tox.ini,noxfile.py,justfile,Justfile,Taskfile.yml,.pre-commit-config.yaml,lefthook.yml}"
)

var tableHeader = regexp.MustCompile(`(?m)^\[+tool\..*`)

// stated returns the text of all the files in which the project says what it runs.
func (p *project) stated() string {
	if p.statedText == "" {
		for _, file := range p.Match(pipelineFiles, otherRunners, "{GNUmakefile,makefile,Makefile,{scripts,ci,.ci}/*}") {
			p.statedText += p.text(file) + "\n"
		}
		p.statedText += tableHeader.ReplaceAllString(p.text("pyproject.toml"), "") // tox, hatch and others keep commands there
		for _, dir := range p.folders {
			m, _ := p.manifest(dir) // nodeScripts says so if it is unreadable
			for _, script := range m.Scripts {
				body, _ := script.(string)
				p.statedText += body + "\n"
			}
		}
	}
	return p.statedText
}

// textBehind returns the scripts and recipes that a command leads to.
func (p *project) textBehind(dir, command string) (text string) {
	for _, s := range scripts.Behind(command, dir, p) {
		if path.Base(s.File) == "package.json" {
			text += s.Text + "\n"
		} else {
			text += scripts.ReadMakefile(p.text(s.File)).Expand(s.Text) + "\n"
		}
	}
	return text
}

// names reports whether a text has the name of a tool.
func names(text, tool string) bool {
	if tool == "unittest" {
		return says(text, `-m unittest|manage\.py test|runtests\.py`)
	}
	return says(text, `\b`+strings.ReplaceAll(regexp.QuoteMeta(tool), " ", `[ -]+(\+\S+ +)?`)+`\b`)
}

var commandLine = regexp.MustCompile(`(?m)^[ \t]*(?:- +)?(?:run: +|commands *= *|script: +)?(.+)$`)

// pipelineCommand is a line of CI, tox or a justfile. Its call has no words unless the line is one simple command.
type pipelineCommand struct {
	file, line string
	call
}

// pipelineCommands returns those that are known to run in the top folder.
func (p *project) pipelineCommands() (commands []pipelineCommand) {
	for _, file := range p.Match(pipelineFiles, "{tox.ini,justfile,Justfile}") {
		text := p.text(file)
		if says(text, `working-directory:|(?m)^\s*cd |changedir`) {
			continue
		}
		for _, m := range commandLine.FindAllStringSubmatch(strings.ReplaceAll(text, " {posargs}", ""), -1) {
			c := pipelineCommand{file: file, line: m[1]}
			// A lone word may be a dependency or a name.
			isCommand := strings.Contains(m[0], "run:") || strings.Contains(m[0], "commands")
			if found, ok := calls(m[1]); ok && len(found) == 1 && (len(found[0].words) > 1 || isCommand) && !slices.ContainsFunc(found[0].words, isVersion) {
				c.call = found[0]
			}
			commands = append(commands, c)
		}
	}
	return commands
}

// pipelineLinters adds the linters that CI or tox runs, with the same arguments. Their runs of tests often need a matrix or services, and are left alone.
func pipelineLinters(p *project) {
	for _, c := range p.pipelineCommands() {
		if s := p.gofmtStep(c.file, c.line); s != nil && !p.runs("", "gofmt") {
			p.addSteps([]*step{s})
		}
		if s, known := p.toolStep("", c.file, c.call); known && !s.tests && !s.prepares && s.tool != "go build" && hazard(c.call) == "" && !p.runs("", s.tool) {
			p.addSteps([]*step{s})
		}
	}
}

// isVersion reports whether a word asks for a tool's version, or pins one.
func isVersion(w word) bool {
	return outline.InList("--version -V", w.value) || strings.ContainsAny(w.value[:min(1, len(w.value))], "=<>~:")
}
