package jstest

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"revalidate/checkers"
	"revalidate/checkers/internal/runner"
	"revalidate/checkers/testsel"
	"revalidate/internal/secret"
	"revalidate/internal/shell"
)

//go:embed plugin/*.cjs plugin/*.mjs
var pluginFiles embed.FS

// pluginFolder makes the runners take the plugin for an installed package, which they load as it is.
const pluginFolder = "node_modules/revalidate"

func plugin() runner.Plugin { return runner.Plugin{Files: pluginFiles, Folder: pluginFolder} }

// Majors returns the versions of a runner that the plugin knows.
func Majors(name string) []int {
	return map[string][]int{vitest: {3, 4, 5}, jest: {29, 30}, nodeTest: {20, 21, 22, 23, 24, 25, 26}, mocha: {9, 10, 11, 12}}[name]
}

// request tells the plugin what to do. The runner finds the test files itself, and runs all but those in Skip.
type request struct {
	Root     string   `json:"root"`
	Runner   string   `json:"runner"`
	Native   bool     `json:"native"`
	Majors   []int    `json:"majors"`
	Skip     []string `json:"skip"`
	ListOnly bool     `json:"listOnly"`
	// WatchMemory has mocha's plugin report what each file leaves for later ones. Without it, all the files run.
	WatchMemory bool `json:"watchMemory"`
	// Untraced has the plugin report what is read beyond the project, and the modules that Node loads for the runner.
	Untraced bool `json:"untraced"`
	// Cache is where jest keeps compiled modules.
	Cache string `json:"cache"`
}

// prepare unpacks the plugin and returns the command that starts the runner with it. The caller calls remove, even after an error.
func (c *checker) prepare(w checkers.Workspace, r request) (command checkers.Command, remove func(), err error) {
	r.Root, r.Runner, r.Native, r.Majors = w.Files().Root(), c.runner, c.isNative(), Majors(c.runner)
	encoded, _ := json.Marshal(r) // it has only strings and numbers
	scratch, remove, err := plugin().Unpack(map[string][]byte{"request": encoded})
	file := func(name string) string { return filepath.Join(scratch, pluginFolder, name) }
	path := "PATH=" + c.searchPath(w)
	env, preload := w.Files().Env().With(path), " --require "+strconv.Quote(file("preload.cjs"))
	command = checkers.Command{Args: c.program(r.Root), Dir: c.dir, Scratch: scratch, Env: []string{"NODE_OPTIONS=" + env.Get("NODE_OPTIONS") + preload}}
	if node, missing := env.LookPath("node"); err == nil && missing == nil && c.command != "" {
		// The user's command may set NODE_OPTIONS anew. A script that comes before Node on PATH adds ours again.
		bin := filepath.Join(scratch, "bin")
		script := fmt.Sprintf("#!/bin/sh\ncase $NODE_OPTIONS in *%[1]s*) ;; *) export NODE_OPTIONS=\"$NODE_OPTIONS\"%[1]s ;; esac\nexec %[2]s \"$@\"\n", shell.Quote(preload), shell.Quote(node))
		err = errors.Join(os.Mkdir(bin, 0o700), os.WriteFile(filepath.Join(bin, "node"), []byte(script), 0o700))
		path = "PATH=" + bin + string(filepath.ListSeparator) + env.Get("PATH")
	}
	command.Env = append(command.Env, path)
	// The project's own coverage is turned off, since it would reset V8's counters.
	switch c.runner {
	case vitest:
		command.Args = append(command.Args, "--run", "--bail=0", "--reporter="+file("vitest-reporter.mjs"),
			"--coverage.enabled", "--coverage.provider=custom", "--coverage.customProviderModule="+file("vitest-coverage.mjs"))
		command.Env = append(command.Env, "VITEST_FS_MODULE_CACHE=false") // it would hide what a plugin reads, and read the lockfile
	case jest:
		command.Args = append(command.Args, "--watchman=false", "--coverage=false", "--bail=0", "--passWithNoTests", "--reporters="+file("jest-reporter.cjs"))
	}
	if r.Cache != "" {
		command.Args = append(command.Args, "--cacheDirectory="+r.Cache)
	}
	return command, remove, err
}

// searchPath returns PATH as `npm run` has it, with the programs of installed packages first.
func (c *checker) searchPath(w checkers.Workspace) string {
	var folders []string
	for _, bin := range runner.Upwards(filepath.ToSlash(w.Files().Absolute(c.dir)), "node_modules/.bin") {
		// One in the workspace is there even if it is missing, so that a trace shows what was looked for in it.
		bin = filepath.FromSlash(bin)
		_, inside := w.Files().Relative(bin)
		if _, err := os.Stat(bin); filepath.IsAbs(bin) && (inside || err == nil) {
			folders = append(folders, bin)
		}
	}
	return strings.Join(append(folders, w.Files().Env().Get("PATH")), string(filepath.ListSeparator))
}

// program returns the arguments that start the runner: the user's command, or the nearest one that is installed.
func (c *checker) program(root string) []string {
	if c.command != "" {
		return runner.Shell(c.command)
	} else if c.runner == nodeTest {
		return runner.Shell("node --test")
	}
	for dir := filepath.Join(root, c.dir); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if program, err := exec.LookPath(filepath.Join(dir, "node_modules", ".bin", c.runner)); err == nil {
			return []string{program}
		}
	}
	return runner.Shell(c.runner)
}

// list asks the runner for its test files, and saves them.
func (c *checker) list(ctx context.Context, w checkers.Workspace) error {
	inputs := c.listInputs(w)
	command, remove, err := c.prepare(w, request{ListOnly: true})
	defer remove()
	if err != nil {
		return err
	}
	p, err := runner.List(ctx, w, command)
	if err != nil {
		return err
	}
	r := readReport(p, command.Scratch)
	if err = c.unexplained(r); err == nil {
		c.saveList(w, r, inputs)
	}
	return err
}

// run runs all the test files but some, and saves the list of them.
func (c *checker) run(ctx context.Context, g *attribution, skip []string) *testsel.Report {
	inputs := c.listInputs(g.job)
	cache, err := c.takeCache(g.job)
	if err != nil {
		return &testsel.Report{Err: err}
	}
	command, remove, err := c.prepare(g.job, request{Skip: skip, WatchMemory: c.runner == mocha, Cache: cache.dir, Untraced: g.job.Untraced})
	defer remove()
	if err != nil {
		return &testsel.Report{Err: err}
	}
	p, err := g.job.Exec(ctx, command)
	r := readReport(p, command.Scratch)
	report := g.attribute(r)
	cache.keep(report, g.compilerInputs(report), g.untraced && c.isDirect() && r.finished && !report.Common.Spawns)
	if report.Err = err; err == nil {
		report.Err = c.unexplained(r)
	}
	if r.searched && !slices.ContainsFunc(r.listed, filepath.IsAbs) {
		c.saveList(g.job, r, inputs)
		if report.Tests = unitsOf(r.listed, r.entangled); len(r.listed) == 0 {
			report.Err = c.errNoTests()
		}
	}
	return report
}

// unexplained returns an error if something failed that belongs to no test file. No pass can then be trusted.
func (c *checker) unexplained(r *report) error {
	p, outside := r.ended, slices.IndexFunc(r.listed, filepath.IsAbs)
	switch majors := Majors(c.runner); {
	case r.unsupported != "":
		return fmt.Errorf("%s %s is not supported; use a version from %d to %d, or a check with `run` in place of `use`", c.runner, r.unsupported, majors[0], majors[len(majors)-1])
	case r.refused != "":
		return errors.New(r.refused)
	case outside >= 0:
		return fmt.Errorf("%s has a test outside the workspace, %s; move revalidate.toml up to a folder that holds it", c.runner, r.listed[outside])
	case len(r.runErrors) > 0:
		return fmt.Errorf("%s failed outside any test file: %s", c.runner, secret.Cut(strings.Join(r.runErrors, "; "), 500))
	case p.ExitCode == runner.NotFound && c.runner != nodeTest:
		return fmt.Errorf("%s was not found (%s); install it with `npm install --save-dev %[1]s`, or set `command`", c.runner, secret.Cut(strings.TrimSpace(string(p.Output)), 200))
	case p.Signal == "" && r.searched && (r.finished && r.someFailed() || p.ExitCode == 0 && (r.finished || len(r.tests) == 0)):
		return nil
	case p.Signal == "" && p.ExitCode == 0 && !r.searched && c.runner == nodeTest:
		return errors.New("`command` did not start `node --test`; add that flag before the files, or use a check with `run` in place of `use`")
	case p.Signal == "" && p.ExitCode == 0 && !r.searched:
		return fmt.Errorf("%s did not load revalidate's plugin; `command` has to start it with the `node` on PATH, and pass on further arguments", c.runner)
	}
	return runner.Failure(c.runner, p)
}

func (c *checker) parserCommand(w checkers.Workspace, scratch string) checkers.Command {
	return checkers.Command{Dir: c.dir, Args: []string{"node", "--experimental-vm-modules", filepath.Join(scratch, pluginFolder, "parser.cjs"), c.runner, w.Files().Root(), c.loaderInCommand()}}
}

var loaderName = regexp.MustCompile(`\b(tsx|ts-node)\b`)

// loaderInCommand returns the loader of TypeScript that takes the place of Node's own, if the command names one.
func (c *checker) loaderInCommand() string {
	if !c.isNative() {
		return ""
	}
	return loaderName.FindString(strings.ReplaceAll(c.command, ".tsx", ""))
}
