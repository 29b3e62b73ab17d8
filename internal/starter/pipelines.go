package starter

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	"mvdan.cc/sh/v3/syntax"

	"revalidate/internal/region/outline"
)

// pipelineCommand is a command of CI, tox or a justfile. Its call has no words unless it is a simple command that runs in the top folder.
type pipelineCommand struct {
	file, line string
	// elsewhere says that it may run in another folder.
	elsewhere bool
	call
}

// pipelineCommands returns them in the order of their files.
func (p *project) pipelineCommands() (commands []pipelineCommand) {
	for _, file := range p.Match(pipelineFiles, "{tox.ini,justfile,Justfile}") {
		add := func(script string, elsewhere bool) {
			elsewhere = elsewhere || says(script, `(?m)(^|[;&(])\s*(cd|pushd) `)
			for _, line := range statements(script) {
				c := pipelineCommand{file: file, line: line, elsewhere: elsewhere}
				found, simple := calls(line)
				if !simple || elsewhere {
					found = []call{{}}
				}
				for _, c.call = range found {
					commands = append(commands, c)
				}
			}
		}
		switch text := p.text(file); path.Ext(file) {
		case ".ini":
			p.toxScripts(text, add)
		case "":
			for _, recipe := range justRecipe.FindAllString(text, -1) {
				add(justSign.ReplaceAllString(recipe, ""), strings.Contains(text, "working-directory"))
			}
		default:
			var document yaml.Node
			if err := yaml.Unmarshal([]byte(text), &document); err != nil {
				p.note("%s is not YAML, so its commands are left out: %v", file, err)
			}
			yamlScripts(&document, false, add)
		}
	}
	return commands
}

var (
	justRecipe = regexp.MustCompile(`(?m)(^[ \t]+.*\n?)+`)
	justSign   = regexp.MustCompile(`(?m)^[ \t]+@?`)
	// template is a value that a CI service or just fills in.
	template = regexp.MustCompile(`\$?\{\{.*?\}\}`)
)

// statements splits a shell script. One in another language stays whole.
func statements(script string) (found []string) {
	masked := template.ReplaceAllStringFunc(script, func(value string) string { return strings.Repeat("x", len(value)) })
	file, err := syntax.NewParser().Parse(strings.NewReader(masked), "")
	if err != nil {
		return []string{strings.TrimSpace(script)}
	}
	for _, s := range file.Stmts {
		found = append(found, strings.TrimSuffix(script[s.Pos().Offset():s.End().Offset()], ";"))
	}
	return found
}

// yamlScripts visits the scripts below a node of a CI service's config.
func yamlScripts(node *yaml.Node, elsewhere bool, visit func(script string, elsewhere bool)) {
	elsewhere = elsewhere || setsFolder(node)
	for i, child := range node.Content {
		isScript := node.Kind == yaml.MappingNode && i%2 == 1 && outline.InList("run script command bash", node.Content[i-1].Value)
		if !isScript || child.Kind == yaml.MappingNode {
			yamlScripts(child, elsewhere, visit)
			continue
		}
		lines := []string{child.Value} // a script is one text, or a list of them
		for _, line := range child.Content {
			lines = append(lines, line.Value)
		}
		visit(strings.Join(lines, "\n"), elsewhere)
	}
}

// setsFolder reports whether a step, a job or a whole workflow names a working folder.
func setsFolder(node *yaml.Node) bool {
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		key := node.Content[i].Value
		if outline.InList("working-directory workingDirectory working_directory", key) || outline.InList("defaults run", key) && setsFolder(node.Content[i+1]) {
			return true
		}
	}
	return false
}

var (
	toxSection  = regexp.MustCompile(`(?m)^\[`)
	toxCommands = regexp.MustCompile(`(?m)^commands *=(.*(?:\n(?:[ \t#].*)?$)*)`)
	// toxFolder leaves out tox's own folders, which are empty. Projects go there to test the installed package.
	toxFolder    = regexp.MustCompile(`(?m)^change_?dir *= *([^.{\s]|\./|\{tox_?(inidir|root)\}/[^.])`)
	toxArguments = regexp.MustCompile(`\{posargs(?::([^{}]*))?\}`)
	toxRoot      = regexp.MustCompile(`\{tox_?(inidir|root)\}`)
	toxPackages  = regexp.MustCompile(`\{env_?site_?packages_?dir\}`)
	toxPython    = regexp.MustCompile(`\{env_?python\}`)
	toxValue     = regexp.MustCompile(`\{[^{}]*\}`)
)

// toxScripts visits the commands of each section of a tox.ini, with the project's source in place of the installed package.
func (p *project) toxScripts(text string, visit func(script string, elsewhere bool)) {
	source := "."
	if p.has("", "src") {
		source = "src"
	}
	sections := toxSection.Split(text, -1)
	inherited := slices.ContainsFunc(sections, func(s string) bool { return strings.HasPrefix(s, "testenv]") && toxFolder.MatchString(s) })
	for _, section := range sections {
		if m := toxCommands.FindStringSubmatch(section); m != nil {
			script := toxArguments.ReplaceAllString(toxPackages.ReplaceAllString(toxRoot.ReplaceAllString(m[1], "."), source), "$1")
			script = toxValue.ReplaceAllString(toxPython.ReplaceAllString(script, "python3"), "$$$0") // any other value is a variable
			visit(script, inherited || toxFolder.MatchString(section))
		}
	}
}
