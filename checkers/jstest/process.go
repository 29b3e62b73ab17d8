package jstest

import (
	"context"
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"revalidate/checkers"
	"revalidate/checkers/internal/runner"
	"revalidate/depgraph"
)

//go:embed plugin/*.cjs plugin/*.mjs
var plugin embed.FS

// pluginFolder makes both runners take the plugin for an installed package, which they load as it is.
const pluginFolder = "node_modules/revalidate"

func (c *checker) inScratch(root string, do func(scratch string) error) error {
	scratch, err := runner.Unpack(plugin, "plugin", pluginFolder)
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	if err := os.WriteFile(filepath.Join(scratch, "root"), []byte(root), 0o600); err != nil {
		return err
	}
	return do(scratch)
}

// program returns the arguments that start the runner: the user's command, or the nearest one that is installed.
func (c *checker) program(root string) []string {
	if c.command != "" {
		return runner.Shell(c.command)
	}
	for dir := filepath.Join(root, c.dir); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if program, err := exec.LookPath(filepath.Join(dir, "node_modules", ".bin", c.runner)); err == nil {
			return []string{program}
		}
	}
	return runner.Shell(c.runner)
}

// invocation returns the command that runs some test files. It turns off the project's own coverage, which would reset V8's counters.
// Jest keys its compiled modules by its config, which names the scratch folder. So it takes none from
// an earlier run, and the tracer sees all that a compiler reads.
func (c *checker) invocation(root, scratch string, units []depgraph.Unit) checkers.Command {
	file := func(name string) string { return filepath.Join(scratch, pluginFolder, name) }
	args := c.program(root)
	if c.runner == vitest {
		args = append(args, "--run", "--bail=0", "--reporter="+file("vitest-reporter.mjs"),
			"--coverage.enabled", "--coverage.provider=custom", "--coverage.customProviderModule="+file("vitest-coverage.mjs"))
	} else {
		args = append(args, "--watchman=false", "--coverage=false", "--bail=0", "--reporters="+file("jest-reporter.cjs"), "--testRunner="+file("jest-runner.cjs"), "--runTestsByPath")
	}
	for _, u := range units {
		args = append(args, filepath.Join(root, u.Name))
	}
	return checkers.Command{Args: args, Dir: c.dir, Scratch: scratch}
}

// list asks the runner for its test files.
func (c *checker) list(ctx context.Context, w checkers.Workspace) (files []string, err error) {
	err = c.inScratch(w.Files().Root(), func(scratch string) error {
		command := checkers.Command{Dir: c.dir, Args: append(c.program(w.Files().Root()), "--watchman=false", "--listTests")}
		if c.runner == vitest {
			command.Args = append(c.program(w.Files().Root()), "--run", "--passWithNoTests", "--coverage.enabled=false", "--reporter="+filepath.Join(scratch, pluginFolder, "vitest-reporter.mjs"))
			command.Env = []string{"REVALIDATE_LIST=1"}
		}
		p, err := runner.List(ctx, w, command)
		if err != nil {
			return err
		} else if p.ExitCode != 0 || p.Signal != "" {
			return c.failure(p)
		}
		files = readReport(p, scratch).listed
		for line := range strings.Lines(string(p.Output)) {
			if line = strings.TrimRight(line, "\r\n"); c.runner == jest && filepath.IsAbs(line) {
				if file, inside := runner.Within(w.Files().Root(), line); inside {
					files = append(files, file)
				} else {
					return fmt.Errorf("jest has a test outside the workspace, %s; move revalidate.toml up to a folder that holds it", line)
				}
			}
		}
		return nil
	})
	slices.Sort(files)
	return slices.Compact(files), err
}

func (c *checker) failure(p *checkers.Process) error {
	if p.ExitCode == runner.NotFound {
		return fmt.Errorf("%s was not found (%.200s); install it with `npm install --save-dev %[1]s`, or set `command`", c.runner, strings.TrimSpace(string(p.Output)))
	}
	return runner.Failure(c.runner, p)
}

func (c *checker) parserCommand(w checkers.Workspace) (*exec.Cmd, func(), error) {
	scratch, err := runner.Unpack(plugin, "plugin", pluginFolder)
	args := []string{"node", "--experimental-vm-modules", filepath.Join(scratch, pluginFolder, "parser.cjs"), c.runner, w.Files().Root()}
	cmd := runner.Cmd(context.Background(), w, w.Files().Absolute(c.dir), args, nil)
	return cmd, func() { _ = os.RemoveAll(scratch) }, err
}
