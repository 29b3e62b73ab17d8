// Package scripttest runs tests through the real binary, and scripts of them. It builds that binary, and writes temporary folders.
package scripttest

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"revalidate/internal/trace"
)

// Binary is the real command, built once for all tests.
var Binary string

// unseen holds the folders whose files are no inputs, as nothing under /dev is. They stand in for the clock and the network.
var unseen string

// UnseenBeside returns the one of those that goes with a test's folder outside the workspace.
func UnseenBeside(outside string) string {
	dir := filepath.Join(unseen, outside[len(filepath.VolumeName(outside)):])
	_ = os.MkdirAll(dir, 0o777) // its first use fails too
	return dir
}

// root is the folder of this module.
var root string

// Main builds the binary and runs a package's tests. Its TestMain calls this.
func Main(m *testing.M) {
	for root, _ = os.Getwd(); root != filepath.Dir(root); root = filepath.Dir(root) {
		if _, err := os.Stat(filepath.Join(root, "go.mod")); err == nil {
			break
		}
	}
	dir, err := os.MkdirTemp("", "revalidate-test-")
	if err != nil {
		panic(err)
	}
	// This folder has the python3 that the tests are to use, with pytest.
	if python := os.Getenv("REVALIDATE_TEST_PYTHON"); python != "" {
		_ = os.Setenv("PATH", python+string(filepath.ListSeparator)+os.Getenv("PATH")) // the name is valid
	}
	if unseen, err = os.MkdirTemp("/dev/shm", "revalidate-test-"); err != nil || runtime.GOOS != "linux" { // such a system traces nothing
		_ = os.Remove(unseen)
		unseen = filepath.Join(dir, "unseen")
	}
	code := 1
	if err := makePrograms(filepath.Join(dir, "bin")); err != nil {
		fmt.Fprintln(os.Stderr, err)
	} else {
		code = m.Run()
	}
	_ = errors.Join(os.RemoveAll(dir), os.RemoveAll(unseen))
	os.Exit(code)
}

// makePrograms puts the binary in a folder, with the programs that the scripts' checks use.
// Where there is no go command, as under Wine, REVALIDATE_TEST_BUILT names a folder with what it would build.
func makePrograms(bin string) (err error) {
	packages := []string{"revalidate/cmd/revalidate"}
	if Binary = filepath.Join(bin, "revalidate"); runtime.GOOS == "windows" {
		Binary, packages = Binary+".exe", append(packages, "revalidate/internal/scripttest/unixtools")
	}
	if built := os.Getenv("REVALIDATE_TEST_BUILT"); built != "" {
		err = os.CopyFS(bin, os.DirFS(built))
	} else if out, err := exec.Command("go", append([]string{"build", "-o", bin + string(filepath.Separator)}, packages...)...).CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, out)
	}
	if runtime.GOOS != "windows" {
		return errors.Join(err, os.WriteFile(filepath.Join(bin, "pause"), []byte(pauseProgram), 0o700))
	}
	for name := range strings.FieldsSeq("cat grep cp mkdir rm rmdir touch sleep pause env tee cmp tr wc") {
		err = errors.Join(err, os.Link(filepath.Join(bin, "unixtools.exe"), filepath.Join(bin, name+".exe")))
	}
	return err
}

// Unavailable returns why a test cannot have a program, "npm:PACKAGE", "python:MODULE", "server", "links", "cgo" or "tracing", and whether that must fail it.
// On Windows it never does: the tests that run there are those that need no program of Linux.
func Unavailable(what string) (why string, fatal bool) {
	inCI := os.Getenv("CI") != "" && runtime.GOOS != "windows"
	if what == "tracing" {
		if why := trace.Unavailable(); why != "" {
			return "tracing is unavailable: " + why, inCI && os.Getenv("REVALIDATE_NESTED") == ""
		}
	} else if what == "links" {
		link := filepath.Join(filepath.Dir(Binary), "link")
		_ = os.Symlink("target", link) // Wine reports success and makes none
		if _, err := os.Readlink(link); err != nil {
			return "symbolic links cannot be made here", inCI
		}
	} else if what == "cgo" {
		if info, _ := debug.ReadBuildInfo(); !slices.Contains(info.Settings, debug.BuildSetting{Key: "CGO_ENABLED", Value: "1"}) {
			return "this build has no cgo, and so no grammars", inCI
		}
	} else if what == "server" {
		if os.Getenv("REVALIDATE_TEST_REMOTE") == "" {
			return "REVALIDATE_TEST_REMOTE does not give the address of a Remote Execution server on this machine", inCI
		}
	} else if name, ok := strings.CutPrefix(what, "npm:"); ok {
		if _, err := os.Stat(filepath.Join(NodeModules(), name)); err != nil {
			return name + " is not in the node_modules folder that REVALIDATE_TEST_NODE_MODULES names", inCI
		}
	} else if name, ok := strings.CutPrefix(what, "python:"); ok {
		if exec.Command("python3", "-c", "import "+name).Run() != nil {
			return "python3 cannot import " + name, inCI
		}
	} else if _, err := exec.LookPath(what); err != nil {
		return what + " is not installed", inCI
	}
	return "", false
}

// NodeModules returns the folder that has the npm packages for tests.
func NodeModules() string { return os.Getenv("REVALIDATE_TEST_NODE_MODULES") }

// Requires skips a test that cannot have these programs, or "tracing". In CI it fails instead.
func Requires(t interface {
	Skip(...any)
	Fatal(...any)
}, what ...string,
) {
	for _, w := range what {
		if why, fatal := Unavailable(w); fatal {
			t.Fatal(why)
		} else if why != "" {
			t.Skip(why)
		}
	}
}

// Run runs the scripts in each folder that a glob matches. Beyond testscript's own commands, they have:
//
//	requires WHAT...     as the function of that name
//	exits CODE ARGS...   runs revalidate with ARGS, and asserts its exit code
//	ran [LINE...]        asserts that checks appended just these lines, in any order, to $RAN since the last `ran`
//	may-run-more         lets `ran` accept further lines on a system without a tracer, where checks rest on more
//	write FILE TEXT      writes a file and makes its folders; both take Go's escapes
//	edit FILE OLD NEW    replaces the one occurrence of OLD, in place
//	json PATH [VALUE...] asserts just these values, in order, at a path of stdout; see JSONValues
//	keep VARIABLE PATH   sets a variable, which `exits` does not pass on, to the value at a path of stdout
//	arm NAME...          makes the next `pause NAME` in a check wait
//	untraced             has the system refuse the tracer from here on
//	paused NAME          waits until a check is there
//	resume NAME          lets it go on
//
// On Windows, checks have the built-in shell and the programs in unixtools. A script that needs more of Unix says `requires sh`.
//
// $RAN lies outside the workspace, so it shows what ran independently of the report.
// $OUTSIDE is its folder. Checks do not depend on what is in $UNSEEN.
// $TESTDATA is the testdata folder, for files that are not text.
func Run(t *testing.T, glob string) {
	folders, err := filepath.Glob(glob)
	if err != nil || len(folders) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	goEnv, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE").Output()
	if err != nil && !errors.Is(err, exec.ErrNotFound) {
		t.Fatal(err)
	}
	caches := strings.Split(string(goEnv)+"\n", "\n")
	for _, dir := range folders {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			t.Parallel()
			testscript.Run(t, testscript.Params{
				Dir:                 dir,
				RequireExplicitExec: true,
				Setup: func(env *testscript.Env) error {
					outside, err := OutsideFolder()
					outside = filepath.ToSlash(outside) // scripts put it into TOML, JSON and shell commands
					env.Setenv("OUTSIDE", outside)
					env.Setenv("UNSEEN", filepath.ToSlash(UnseenBeside(outside)))
					env.Setenv("HOME", outside)
					env.Setenv("TMPDIR", outside)
					if runtime.GOOS == "windows" {
						for _, name := range []string{"USERPROFILE", "LOCALAPPDATA", "TMP", "TEMP"} {
							env.Setenv(name, outside)
						}
					}
					env.Setenv("RAN", filepath.Join(outside, "ran"))
					env.Setenv("PATH", filepath.Dir(Binary)+string(filepath.ListSeparator)+env.Getenv("PATH"))
					env.Setenv("GOCACHE", caches[0])
					env.Setenv("GOMODCACHE", caches[1])
					env.Setenv("RUSTUP_HOME", cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(os.Getenv("HOME"), ".rustup")))
					env.Setenv("TESTDATA", filepath.Join(root, "testdata"))
					env.Setenv("NODE_MODULES", NodeModules())
					env.Setenv("GOTOOLCHAIN", "local")
					env.Setenv("GIT_CONFIG_NOSYSTEM", "1")
					for _, who := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
						env.Setenv(who+"_NAME", "Test")
						env.Setenv(who+"_EMAIL", "test@example.com")
					}
					env.Values["t"], env.Values["kept"], env.Values["more"] = env.T(), new([]string), new(bool)
					return err
				},
				Cmds: map[string]func(*testscript.TestScript, bool, []string){
					"requires": func(ts *testscript.TestScript, _ bool, args []string) {
						Requires(ts.Value("t").(testscript.T), args...)
					},
					"may-run-more": func(ts *testscript.TestScript, _ bool, _ []string) {
						*ts.Value("more").(*bool) = runtime.GOOS != "linux"
					},
					"exits":  exits,
					"ran":    ran,
					"write":  writeStep,
					"edit":   editStep,
					"json":   jsonStep,
					"keep":   keepStep,
					"arm":    armStep,
					"paused": pausedStep,
					"resume": resumeStep,

					"untraced": untracedStep,
				},
			})
		})
	}
}

// OutsideFolder makes a folder with a path short enough for a socket. Main removes it.
func OutsideFolder() (string, error) {
	return os.MkdirTemp(filepath.Dir(filepath.Dir(Binary)), "outside-")
}

func envProgram() string {
	if runtime.GOOS == "windows" {
		return filepath.Join(filepath.Dir(Binary), "env.exe")
	}
	return "/usr/bin/env"
}

func exits(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) == 0 {
		ts.Fatalf("usage: exits CODE ARGS...")
	}
	code := 0
	command := append([]string{Binary}, args[1:]...)
	if kept := *ts.Value("kept").(*[]string); len(kept) > 0 {
		command = slices.Concat([]string{envProgram()}, kept, command)
	}
	if err := ts.Exec(command[0], command[1:]...); err != nil {
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			ts.Fatalf("%v", err)
		}
		code = exit.ExitCode()
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
	if slices.Contains(args, "--json") {
		if err := FitsOutputSchema(ts.ReadFile("stdout")); err != nil {
			ts.Fatalf("%.3000v", err)
		}
	}
}

func ran(ts *testscript.TestScript, negated bool, want []string) {
	if negated {
		ts.Fatalf("usage: ran [LINE...]")
	}
	data, _ := os.ReadFile(ts.Getenv("RAN")) // it is missing if nothing has run
	ts.Check(os.WriteFile(ts.Getenv("RAN"), nil, 0o600))
	got := strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
	if *ts.Value("more").(*bool) && containsAll(got, want) {
		return
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		ts.Fatalf("ran %q, want %q", got, want)
	}
}

// containsAll reports whether got has each line at least as often as want has.
func containsAll(got, want []string) bool {
	count := map[string]int{}
	for _, line := range got {
		count[line]++
	}
	return !slices.ContainsFunc(want, func(line string) bool {
		count[line]--
		return count[line] < 0
	})
}

// TempDir is t.TempDir, except on Windows: Wine 8 cannot remove such a folder, which would fail the test. Main removes these.
func TempDir(t *testing.T) string {
	if runtime.GOOS != "windows" {
		return t.TempDir()
	}
	dir, err := OutsideFolder()
	if err != nil {
		t.Fatal(err)
	}
	return dir
}
