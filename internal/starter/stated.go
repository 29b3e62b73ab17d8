package starter

import (
	"path"
	"regexp"
	"strings"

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
		return says(text, `-m unittest|(manage\.py|django|django-admin) test|runtests\.py`)
	}
	return says(text, `\b`+strings.ReplaceAll(regexp.QuoteMeta(tool), " ", `[ -]+(\+\S+ +)?`)+`\b`)
}
