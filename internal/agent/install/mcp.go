package install

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"revalidate/internal/config"
	"revalidate/internal/secret"
)

const serverName = "revalidate"

type server struct {
	Type    string   `json:"type,omitempty"`
	Command string   `json:"command"`
	Args    []string `json:"args"`
}

// servers registers the MCP server in .mcp.json, and with each other host that the project has a folder for.
func (p *plan) servers() {
	p.jsonServer(".mcp.json", false, "stdio")
	if p.uses(".cursor") {
		p.jsonServer(".cursor/mcp.json", true, "stdio")
	}
	if p.uses(".gemini") {
		p.jsonServer(".gemini/settings.json", true, "")
	}
	if p.uses(".codex") {
		p.codexServer()
	}
}

// uses reports whether a host's folder exists, or is going to.
func (p *plan) uses(folder string) bool {
	info, err := os.Stat(filepath.Join(p.root, folder))
	return err == nil && info.IsDir() || slices.ContainsFunc(p.files, func(f *file) bool { return filepath.Dir(f.name) == folder })
}

func (p *plan) jsonServer(path string, comments bool, transport string) {
	s := p.openSettings(path, comments)
	all := member(&s.root, "mcpServers")
	switch ours := member(all, serverName); {
	case p.remove && ours != nil:
		s.drop(all, ours)
		s.dropIfEmpty(&s.root, "mcpServers")
		s.markIfRemovable()
	case !p.remove && ours == nil:
		words := append(p.program.words(), "mcp")
		s.append(s.ensure('{', "mcpServers"), serverName, server{transport, words[0], words[1:]})
	}
}

func (p *plan) codexServer() {
	f := p.open(".codex/config.toml")
	var parsed struct {
		Servers map[string]map[string]any `toml:"mcp_servers"`
	}
	parse := func(cause string) {
		if err := toml.Unmarshal(f.text, &parsed); err != nil {
			line := 0
			if wrong, ok := errors.AsType[*toml.DecodeError](err); ok {
				line, _ = wrong.Position()
			}
			f.refuse(line, cause+": "+err.Error(), "correct it")
		}
	}
	parse("invalid TOML")
	words := append(p.program.words(), "mcp")
	passed, _ := parsed.Servers[serverName]["env_vars"].([]any)
	table := fmt.Sprintf("[mcp_servers.revalidate]\ncommand = %q\nargs = %s\nenv_vars = %s\n", words[0], tomlList(words[1:]), tomlList(p.variablesToPass(passed)))
	// Codex's default limit of two minutes for a call is less than a check may take.
	s := section{"# begin revalidate", table + "tool_timeout_sec = 900", "# end revalidate"}
	if ours, _ := s.find(f); p.remove {
		s.remove(f)
	} else if ours >= 0 || parsed.Servers[serverName] == nil {
		s.write(f, len(f.text))
		parse("mcp_servers is written inline, so no table can be added to it")
	}
}

func tomlList(items []string) string {
	return strings.ReplaceAll(fmt.Sprintf("%q", items), `" "`, `", "`)
}

var (
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	variableUse  = regexp.MustCompile(`\$\{?([A-Za-z_]\w*)`)
)

// variablesToPass names the variables that Codex is to give the server, which otherwise gets only a few: those
// that it already passes, those that the config names, and those that are set now and hold no secret.
func (p *plan) variablesToPass(passed []any) []string {
	names := []string{"REVALIDATE_CACHE"}
	for _, name := range passed {
		names = append(names, fmt.Sprint(name))
	}
	if cfg, err := config.Load(p.root); err == nil { // the hooks and the server say what is wrong with it
		for _, c := range cfg.Checks {
			names = append(names, c.Env...)
			for _, use := range variableUse.FindAllStringSubmatch(c.Scripts(), -1) {
				names = append(names, use[1])
			}
		}
	}
	for _, name := range p.env.Names() {
		if !secret.Is(name, p.env.Get(name)) {
			names = append(names, name)
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !variableName.MatchString(name) })
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
