package python

import (
	"cmp"
	"embed"
	"encoding/json"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"revalidate/checkers"
	"revalidate/checkers/internal/runner"
)

//go:embed plugin/*.py plugin/startup/*.py
var pluginFiles embed.FS

//go:embed plugin/revalidate_parser.py
var parserFile embed.FS

func plugin() runner.Plugin { return runner.Plugin{Files: pluginFiles, Folder: "plugin"} }

// request tells the plugin what to collect and to run.
type request struct {
	Root string `json:"root"`
	// The files in Skip need not be collected, and the tests in Leave do not run. If Only is set, nor do those of other functions.
	Skip  []string `json:"skip"`
	Leave []string `json:"leave"`
	Only  []string `json:"only"`
	// WholeIfNew has the tests in Leave run too, if any other does.
	WholeIfNew bool `json:"whole_if_new"`
	// Untraced has the plugin report the paths that are not the project's too.
	Untraced bool `json:"untraced"`
	// Original is set if Root is a copy of that folder. Nothing is then recorded but the verdicts.
	Original string `json:"original"`
	// ListOnly says that no test is to run.
	ListOnly bool `json:"list_only"`
	// Versions are the major ones of pytest that are supported.
	Versions []int `json:"versions"`
	// confirming says that nobody will read the tracebacks.
	confirming bool
}

// environments returns the files that mark a virtual environment of the project, the nearest first.
func (c *checker) environments() []string {
	return runner.Upwards(c.dir, ".venv/pyvenv.cfg", "venv/pyvenv.cfg")
}

// python returns the interpreter of the project's virtual environment, or else the one on PATH.
func (c *checker) python(root string) string {
	for _, marker := range c.environments() {
		for _, name := range []string{"bin/python", "Scripts/python.exe"} {
			if program, err := exec.LookPath(filepath.Join(root, path.Dir(marker), name)); err == nil {
				return program
			}
		}
	}
	return systemPython()
}

// systemPython returns the interpreter's name on PATH. On Windows, python3 is usually a stub that opens the Microsoft Store.
func systemPython() string {
	if runtime.GOOS == "windows" {
		return "python"
	}
	return "python3"
}

// withPlugin returns the check's command, or else one with the given arguments, with a folder of the plugin on Python's path.
func (c *checker) withPlugin(w checkers.Workspace, scratch, folder string, args ...string) checkers.Command {
	folder = filepath.Join(scratch, "plugin", folder)
	search := folder
	if inherited := w.Files().Env().Get("PYTHONPATH"); inherited != "" {
		search += string(filepath.ListSeparator) + inherited
	}
	if args = append([]string{c.python(w.Files().Root())}, args...); c.command != "" {
		args = runner.Shell(c.command)
		// A command that sets PYTHONPATH would hide the plugin.
		if before, after, sets := strings.Cut(c.command, "PYTHONPATH="); sets {
			args = runner.Shell(before + `PYTHONPATH="$REVALIDATE_PLUGIN":` + after)
		}
	}
	// tox passes on only the variables that it is told to.
	toxOverride := strings.TrimPrefix(w.Files().Env().Get("TOX_OVERRIDE")+";testenv.pass_env+=PYTHONPATH;env_run_base.pass_env+=PYTHONPATH", ";")
	return checkers.Command{
		Args: args, Dir: c.dir, Scratch: scratch,
		Env: []string{"PYTHONPATH=" + search, "REVALIDATE_PLUGIN=" + folder, "TOX_OVERRIDE=" + toxOverride},
	}
}

// bareParser returns the command that has an interpreter run the parser and load nothing else.
func (c *checker) bareParser(python, scratch string) checkers.Command {
	return checkers.Command{Args: []string{python, "-I", "-S", filepath.Join(scratch, "plugin", "revalidate_parser.py")}, Dir: c.dir}
}

// start runs the tests through run, and returns what their processes reported, even with an error.
func (c *checker) start(w checkers.Workspace, r request, run func(checkers.Command) (*checkers.Process, error)) (*transcript, error) {
	r.Root, r.Versions = w.Files().Root(), PytestMajors()
	data, _ := json.Marshal(r) // it holds only strings
	scratch, remove, err := plugin().Unpack(map[string][]byte{"plugin/request.json": data})
	defer remove()
	if err != nil {
		return readTranscript(r, &checkers.Process{}, nil), err
	}
	keep := restoreBytecode(w, filepath.Join(scratch, "plugin"))
	p, err := run(c.framework.invocation(w, scratch, r))
	keep()
	t := readTranscript(r, p, runner.Records[record](scratch))
	if t.python != "" {
		w.Memos().Save(c.interpreterName(), []byte(t.python))
	}
	if err = cmp.Or(c.framework.diagnose(w, t, err), err); err == nil && !t.listed && !t.fatal {
		err = c.failure(t)
	}
	return t, err
}

// interpreterName is that of the memo with the Python that last ran the tests.
func (c *checker) interpreterName() string { return "interpreter of " + c.facts.Check }

func (c *checker) failure(t *transcript) error { return runner.Failure(c.framework.String(), t.ended) }
