// Package shell starts the commands that users write for sh. On a system that has no sh, this
// program starts itself as one, around the interpreter of mvdan.cc/sh.
//
// It looks on PATH. As a shell, it opens the files and starts the programs that a script names.
package shell

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"revalidate/internal/environ"
)

// Finder finds the programs of commands on the PATH of one environment.
type Finder struct {
	env environ.Env
	// sh is searched for once, so that no command pays for that.
	sh func() (string, error)
}

// NewFinder returns the finder for an environment.
func NewFinder(env environ.Env) Finder {
	return Finder{env, sync.OnceValues(func() (string, error) { return env.LookPath("sh") })}
}

// Resolve returns a command's arguments with the path of its program, and the variables that it needs in addition.
// A command for the shell has the form: sh -c SCRIPT [NAME ARGUMENT...]. linger says that its background jobs are to outlast it.
func (f Finder) Resolve(args []string, linger bool) (resolved, env []string, err error) {
	if filepath.Base(args[0]) != args[0] {
		return args, nil, nil
	}
	if args[0] != "sh" {
		program, err := f.env.LookPath(args[0])
		return append([]string{program}, args[1:]...), nil, err
	}
	switch sh, missing := f.sh(); {
	case missing != nil:
		self, err := os.Executable()
		mode := runArgument
		if linger {
			mode = lingerArgument
		}
		return append([]string{self, mode}, args[1:]...), nil, err
	case runtime.GOOS == "windows":
		// The sh of Git for Windows splits its command line by rules of its own, and expands the globs in it. A variable arrives unchanged.
		words := []string{"unset REVALIDATE_SCRIPT; set --"}
		for _, arg := range args[min(4, len(args)):] {
			words = append(words, Quote(arg))
		}
		return []string{sh, "-c", `eval "$REVALIDATE_SCRIPT"`}, []string{"REVALIDATE_SCRIPT=" + strings.Join(words, " ") + "; " + args[2]}, nil
	default:
		return slices.Concat([]string{sh}, args[1:]), nil, nil
	}
}

// Quote returns a word for sh that stands for the text.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
