package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"
)

// Each of these, followed by the arguments of sh, makes any program that imports this package act as the shell.
const (
	runArgument = "--built-in-shell"
	// Background jobs are goroutines, which end with their process. So a shell whose jobs are to outlast it
	// has a child run the script. The child reports the exit code and stays, until the whole tree is ended.
	lingerArgument = "--built-in-shell-linger"
	stayArgument   = "--built-in-shell-stay"
)

// The exit codes of a shell that cannot run a command, and of one that cannot find it. Neither is a verdict.
const (
	exitCannotRun = 126
	exitNotFound  = 127
)

func init() {
	if len(os.Args) < 2 {
		return
	}
	switch args := os.Args[2:]; os.Args[1] {
	case runArgument:
		os.Exit(runOutermost(args, os.Stdin))
	case lingerArgument:
		os.Exit(runInChild(args))
	case stayArgument:
		_, _ = os.Stdin.Write([]byte{byte(runOutermost(args, nil))}) // if the parent is gone, so is the need
		time.Sleep(math.MaxInt64)
	}
}

// runInChild returns the exit code that a child reports. A check has no input, so the child's is the pipe for that.
func runInChild(args []string) int {
	self, err := os.Executable()
	report, sink, pipeErr := os.Pipe()
	child := exec.Command(self, append([]string{stayArgument}, args...)...)
	child.Stdin, child.Stdout, child.Stderr = sink, os.Stdout, os.Stderr
	if err = errors.Join(err, pipeErr); err == nil {
		err = child.Start()
	}
	if err != nil {
		abort(exitCannotRun, err.Error())
	}
	_ = sink.Close()
	var code [1]byte
	if _, err := report.Read(code[:]); err != nil { // it aborted
		_ = child.Wait()
		return child.ProcessState.ExitCode()
	}
	return int(code[0])
}

func runOutermost(args []string, stdin io.Reader) int {
	err := interpret(context.Background(), args, interp.HandlerContext{Env: expand.ListEnviron(os.Environ()...), Stdin: stdin, Stdout: os.Stdout, Stderr: os.Stderr})
	status, exited := errors.AsType[interp.ExitStatus](err)
	if err != nil && !exited {
		abort(exitCannotRun, err.Error())
	}
	return int(status)
}

// abort ends the whole script, even from a pipeline, a condition or a command whose errors are discarded.
func abort(code int, why string) {
	fmt.Fprintf(os.Stderr, "%s\nThere is no sh on PATH, so this ran in revalidate's built-in shell, which has no programs such as grep. "+
		"On Windows, Git for Windows has sh and those programs: put its usr\\bin folder on PATH.\n", why)
	os.Exit(code)
}

// interpret does what sh does with these arguments, in the folder and with the variables and streams of a caller.
func interpret(ctx context.Context, args []string, caller interp.HandlerContext) error {
	var options []string
	inline := false
	for ; len(args) > 0 && strings.HasPrefix(args[0], "-"); args = args[1:] {
		inline = inline || strings.Contains(args[0], "c")
		if option := strings.ReplaceAll(args[0], "c", ""); option != "-" {
			options = append(options, option)
		}
	}
	if len(args) == 0 {
		return errors.New("sh needs a script, as a file or after -c")
	}
	name, source, args := "sh", args[0], args[1:]
	if !inline {
		text, err := os.ReadFile(inFolder(caller.Dir, source))
		if err != nil {
			abort(exitNotFound, err.Error())
		}
		name, source = source, string(text)
	} else if len(args) > 0 {
		name, args = args[0], args[1:]
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(strings.TrimPrefix(source, "\ufeff")), name)
	if err != nil {
		abort(exitCannotRun, err.Error())
	}
	adapt(file)
	runner, err := interp.New(
		interp.Dir(caller.Dir), interp.Env(expand.ListEnviron(exported(caller.Env)...)), interp.StdIO(caller.Stdin, caller.Stdout, caller.Stderr),
		interp.Params(append(append(options, "--"), args...)...), interp.CallHandler(checkBuiltin), interp.AccessHandler(access),
		interp.ExecHandlers(func(interp.ExecHandlerFunc) interp.ExecHandlerFunc { return execute }))
	if err != nil {
		abort(exitCannotRun, err.Error())
	}
	runner.Dir = filepath.ToSlash(runner.Dir) // for $PWD
	return runner.Run(ctx, file)
}

// access takes any file for executable on Windows, which has no such permission.
func access(ctx context.Context, path string, mode interp.AccessMode) error {
	if runtime.GOOS == "windows" {
		mode &^= interp.AccessExec
	}
	return interp.DefaultAccessHandler()(ctx, path, mode)
}

// exported returns the variables that a child inherits.
func exported(env expand.Environ) []string {
	entries := []string{}
	for name := range env.Each { // this includes the values that later ones hide
		if v := env.Get(name); v.Exported && v.IsSet() {
			entries = append(entries, name+"="+v.String())
		}
	}
	return entries
}
