package install

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/pelletier/go-toml/v2"
)

const serverName = "revalidate"

type server struct {
	Type    string   `json:"type,omitempty"`
	Command string   `json:"command"`
	Args    []string `json:"args"`
}

// servers registers the MCP server in .mcp.json, and with each other host that the project has a folder for.
func (p *plan) servers() error {
	err := p.jsonServer(".mcp.json", false, "stdio")
	if err == nil && p.uses(".cursor") {
		err = p.jsonServer(".cursor/mcp.json", true, "stdio")
	}
	if err == nil && p.uses(".gemini") {
		err = p.jsonServer(".gemini/settings.json", true, "")
	}
	if err == nil && p.uses(".codex") {
		err = p.codexServer()
	}
	return err
}

// uses reports whether a host's folder exists, or is going to.
func (p *plan) uses(folder string) bool {
	info, err := os.Stat(filepath.Join(p.root, folder))
	return err == nil && info.IsDir() || slices.ContainsFunc(p.files, func(f *file) bool { return filepath.Dir(f.name) == folder })
}

func (p *plan) jsonServer(path string, comments bool, transport string) error {
	s, err := p.openSettings(path, comments)
	if err != nil {
		return err
	}
	if p.remove {
		all := member(&s.root, "mcpServers")
		if member(all, serverName) == nil {
			return nil
		}
		if err = s.drop(all, member(all, serverName)); err == nil {
			err = s.dropIfEmpty(&s.root, "mcpServers")
		}
		s.markIfRemovable()
		return err
	}
	all, err := s.ensure('{', "mcpServers")
	if err != nil || member(all, serverName) != nil {
		return err
	}
	return s.append(all, serverName, server{transport, "revalidate", []string{"mcp"}})
}

func (p *plan) codexServer() error {
	f, err := p.open(".codex/config.toml")
	if err != nil {
		return err
	}
	var parsed struct {
		Servers map[string]any `toml:"mcp_servers"`
	}
	parse := func(cause string) error {
		err := toml.Unmarshal(f.text, &parsed)
		if err == nil {
			return nil
		}
		line := 0
		if wrong, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ = wrong.Position()
		}
		return f.refuse(line, cause+": "+err.Error(), "correct it")
	}
	if err := parse("invalid TOML"); err != nil {
		return err
	}
	// Codex's default limit of two minutes for a call is less than a check may take.
	s := section{"# begin revalidate", "[mcp_servers.revalidate]\ncommand = \"revalidate\"\nargs = [\"mcp\"]\ntool_timeout_sec = 900", "# end revalidate"}
	switch {
	case p.remove:
		return s.remove(f)
	case parsed.Servers[serverName] != nil:
		return nil
	}
	if err := s.write(f, len(f.text)); err != nil {
		return err
	}
	return parse("mcp_servers is written inline, so no table can be added to it")
}
