package install

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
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
		Servers map[string]any `toml:"mcp_servers"`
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
	command := fmt.Sprintf("command = %q\nargs = %s", words[0], strings.ReplaceAll(fmt.Sprintf("%q", words[1:]), `" "`, `", "`))
	// Codex's default limit of two minutes for a call is less than a check may take.
	s := section{"# begin revalidate", "[mcp_servers.revalidate]\n" + command + "\ntool_timeout_sec = 900", "# end revalidate"}
	if p.remove {
		s.remove(f)
	} else if parsed.Servers[serverName] == nil {
		s.write(f, len(f.text))
		parse("mcp_servers is written inline, so no table can be added to it")
	}
}
