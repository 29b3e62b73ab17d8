package install

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"revalidate/internal/config"
	"revalidate/internal/shell"
)

// repository is where the git repository around a workspace keeps things.
type repository struct {
	top, common, hooks string
	// prefix is the workspace's folder within it, or "" at the top.
	prefix string
}

func findRepository(root string) (repository, error) {
	cmd := exec.Command("git", "rev-parse", "--show-toplevel", "--git-common-dir", "--git-path", "hooks", "--show-prefix")
	cmd.Dir = root
	out, err := cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		err = errors.New(strings.TrimPrefix(strings.TrimSpace(string(failed.Stderr)), "fatal: "))
	}
	lines := strings.Split(string(out), "\n")
	if err != nil || len(lines) != 5 {
		return repository{}, fmt.Errorf("cannot find the git repository of %s: %w\nif there is none yet, make one with: git init", root, err)
	}
	absolute := func(dir string) string {
		if filepath.IsAbs(dir) {
			return filepath.Clean(dir)
		}
		return filepath.Join(root, dir)
	}
	return repository{absolute(lines[0]), absolute(lines[1]), absolute(lines[2]), strings.TrimSuffix(lines[3], "/")}, nil
}

func within(path, dir string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

const shebang = "#!/bin/sh\n"

// preCommit keeps a section in git's pre-commit hook. It comes first, since a script may end with exec or exit.
func (p *plan) preCommit() {
	r, err := findRepository(p.root)
	if err == nil && !p.remove && !within(r.hooks, r.top) && !within(r.hooks, r.common) {
		err = fmt.Errorf("core.hooksPath names %s, which other repositories may use too\nadd `revalidate run` to the pre-commit hook there yourself", r.hooks)
	}
	if err != nil {
		p.fail(err)
		return
	}
	husky := strings.HasSuffix(filepath.ToSlash(r.hooks), "/.husky/_") // generated, and runs the scripts above it with sh
	if husky {
		r.hooks = filepath.Dir(r.hooks)
	}
	f := p.open(filepath.Join(r.hooks, "pre-commit"))
	s := preCommitSection(p.program, r.prefix)
	if p.remove {
		s.remove(f)
		f.removable = f.removable || string(f.text) == shebang
		return
	}
	if len(f.text) == 0 {
		f.text, f.mode = []byte(shebang), f.mode|0o111
	} else if f.mode&0o100 == 0 && !husky && runtime.GOOS != "windows" {
		f.refuse(0, "it is not executable, so git does not run it", "make it executable or remove it")
	}
	first, _, _ := bytes.Cut(f.text, []byte("\n"))
	interpreter, has := strings.CutPrefix(string(first), "#!")
	isShell := func(word string) bool {
		return slices.Contains([]string{"sh", "bash", "dash", "ash", "ksh", "zsh"}, path.Base(word))
	}
	switch {
	case !has:
		s.write(f, 0)
	case !slices.ContainsFunc(strings.Fields(interpreter), isShell):
		p.fail(fmt.Errorf("%s is not a shell script, and was left alone\nmake it call `revalidate run`, and fail if that does", f.name))
	default:
		s.write(f, min(len(first)+1, len(f.text)))
	}
}

// preCommitSection returns the lines that run the checks of the workspace in a folder, on branches that have one.
func preCommitSection(program program, folder string) section {
	label, file, run := "", config.FileName, program.inShell()+" run"
	if folder != "" {
		label, file, run = " in "+folder, shell.Quote("./"+folder+"/"+file), run+" -C "+shell.Quote("./"+folder)
	}
	body := "if [ -f " + file + " ]; then\n" +
		"\t" + run + " || exit 1\n" +
		"fi"
	return section{"# begin revalidate" + label, body, "# end revalidate" + label}
}
