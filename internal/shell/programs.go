package shell

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
)

// execute runs a program for the built-in shell. One that is missing ends the script: a system without sh
// lacks most of what scripts take for granted, and `! grep TODO notes.txt` must not pass for want of grep.
func execute(ctx context.Context, args []string) error {
	caller := interp.HandlerCtx(ctx)
	if args[0] == "sh" || args[0] == "/bin/sh" {
		return interpret(ctx, args[1:], caller)
	}
	if interpreter := shebang(caller.Dir, args[0]); interpreter != nil {
		return execute(ctx, append(interpreter, args...))
	}
	if runtime.GOOS == "windows" {
		caller.Env = expand.ListEnviron(append(exported(caller.Env), "PATH="+withSemicolons(caller.Env.Get("PATH").String()))...)
	}
	program, err := interp.LookPathDir(caller.Dir, caller.Env, args[0])
	if err != nil || isNamesake(args[0], program) {
		abort(exitNotFound, args[0]+": not found")
	}
	cmd := exec.Command(program, args[1:]...)
	cmd.Dir, cmd.Env = caller.Dir, exported(caller.Env)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = caller.Stdin, caller.Stdout, caller.Stderr
	if _, isFile := caller.Stdout.(*os.File); !isFile && runtime.GOOS == "windows" { // as in $(program), where a line must not end in CR
		var output bytes.Buffer
		if cmd.Stdout = &output; cmd.Stderr == caller.Stdout {
			cmd.Stderr = &output
		}
		defer func() { _, _ = caller.Stdout.Write(bytes.ReplaceAll(output.Bytes(), []byte("\r\n"), []byte("\n"))) }() // it is a buffer
	}
	QuoteForBatch(cmd)
	if err := cmd.Run(); cmd.ProcessState == nil {
		abort(exitCannotRun, fmt.Sprintf("%s: %v", args[0], err))
	}
	return exitStatus(cmd.ProcessState)
}

// withSemicolons returns a PATH for Windows, given one that a script may have extended with colons.
func withSemicolons(path string) string {
	list, start := []byte(path), 0
	for i, c := range list {
		if isDrive := len(strings.TrimLeft(path[start:i], `"\?`)) == 1; c == ';' || c == ':' && !isDrive {
			list[i], start = ';', i+1
		}
	}
	return string(list)
}

// exitStatus returns how a program ended, in the one byte that a shell has for that.
func exitStatus(state *os.ProcessState) error {
	switch status := state.Sys().(syscall.WaitStatus); {
	case state.Success():
		return nil
	case status.Signaled():
		return interp.ExitStatus(128 + status.Signal())
	default: // codes on Windows have 32 bits, and 256 must not become 0
		return interp.ExitStatus(min(uint32(state.ExitCode()), 255))
	}
}

// shebang returns the command in the first line of a script that is given by its path, or nil.
// Windows does not read that line, and no system without sh has /bin/sh.
func shebang(dir, script string) []string {
	if filepath.Base(script) == script {
		return nil
	}
	if _, err := exec.LookPath(inFolder(dir, script)); err == nil && runtime.GOOS == "windows" {
		return nil // there is a program or a batch file beside it, as in node_modules/.bin
	}
	f, err := os.Open(inFolder(dir, script))
	if err != nil {
		return nil
	}
	defer func() { _ = f.Close() }()
	first, _, _ := bufio.NewReader(f).ReadLine()
	line, has := strings.CutPrefix(strings.TrimPrefix(string(first), "\ufeff"), "#!")
	words := strings.Fields(line)
	if len(words) > 1 && path.Base(words[0]) == "env" {
		words = words[1:]
	}
	if !has || len(words) == 0 || runtime.GOOS != "windows" && path.Base(words[0]) != "sh" {
		return nil
	}
	return append([]string{path.Base(words[0])}, words[1:]...)
}

// isNamesake reports whether a Unix program's name has led to a program of Windows that does something else.
func isNamesake(name, program string) bool {
	return runtime.GOOS == "windows" && slices.Contains([]string{"find", "sort", "timeout", "expand", "convert"}, name) &&
		strings.EqualFold(filepath.Dir(program), filepath.Join(os.Getenv("SystemRoot"), "System32"))
}

func inFolder(dir, file string) string {
	if filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(dir, file)
}
