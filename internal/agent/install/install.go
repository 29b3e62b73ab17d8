// Package install adds revalidate to the settings of agents and of git, and takes it out again.
// It edits those files in the project and its repository, looks on PATH, and runs git to find the repository.
package install

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"revalidate/internal/agent/host"
	"revalidate/internal/config"
	"revalidate/internal/environ"
	"revalidate/internal/result"
	"revalidate/internal/suggest"
)

// Targets returns what can be installed.
func Targets() []string { return append(host.Names(), "git", "mcp", "agents-md") }

// plan is the changes that one command makes. Nothing is written until all of them are known to be possible.
type plan struct {
	root    string
	env     environ.Env
	remove  bool
	files   []*file
	notes   []string
	program program
	// err is the first reason why the changes are impossible. Steps after it may still run, since they only edit texts in memory.
	err error
}

// Install adds each target to the workspace at or above dir. What is already there stays as it is.
func Install(dir string, env environ.Env, targets []string) (*result.Installation, error) {
	root, err := config.Find(dir)
	if err != nil {
		return nil, err
	}
	p := &plan{root: root, env: env}
	p.program = p.findProgram()
	return p.apply(targets)
}

// Uninstall undoes Install. If the config is gone, it works on dir itself.
func Uninstall(dir string, targets []string) (*result.Installation, error) {
	root, err := config.Find(dir)
	if errors.Is(err, config.ErrNotFound) {
		root, err = filepath.Abs(dir)
	}
	if err != nil {
		return nil, err
	}
	return (&plan{root: root, remove: true}).apply(targets)
}

func (p *plan) apply(targets []string) (*result.Installation, error) {
	for _, target := range targets {
		p.add(target)
	}
	done := &result.Installation{Removed: p.remove, Notes: p.notes}
	for _, f := range p.files {
		// A rename would replace a read-only file without an error.
		if f.changed() && f.existed && f.mode&0o200 == 0 {
			f.refuse(0, "it is read-only", "make it writable")
		}
	}
	if p.err != nil {
		return nil, p.err
	}
	for _, f := range p.files {
		action, err := f.save()
		if err != nil {
			return nil, fmt.Errorf("cannot write %s: %w", f.name, err)
		}
		if f.existed || f.changed() {
			done.Files = append(done.Files, result.InstalledFile{Path: f.name, Action: action})
		}
	}
	return done, nil
}

func (p *plan) add(target string) {
	switch h := host.Named(target); {
	case h != nil:
		p.hooks(h)
	case target == "git":
		p.preCommit()
	case target == "mcp":
		p.servers()
	case target == "agents-md":
		p.agentsFile()
	default:
		hint := "the targets are: " + strings.Join(Targets(), ", ")
		if meant, ok := suggest.Typo(target, Targets()); ok {
			hint = fmt.Sprintf("did you mean %q?", meant)
		}
		p.fail(fmt.Errorf("unknown target %q\n%s", target, hint))
	}
}

func (p *plan) fail(err error) { p.err = cmp.Or(p.err, err) }

func (p *plan) note(format string, args ...any) {
	p.notes = append(p.notes, fmt.Sprintf(format, args...))
}
