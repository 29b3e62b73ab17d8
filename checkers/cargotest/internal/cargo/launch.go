package cargo

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"revalidate/internal/environ"
)

// Cargo is given this program as the runner of its tests, and in place of rustdoc. That way it says just how it would start each, and starts none.
const (
	launchVariable = "REVALIDATE_CARGO_LAUNCHES"
	runnerArgument = "--revalidate-cargo-runner"
)

// launch is how cargo started this program.
type launch struct {
	Args []string
	Dir  string
	Env  environ.Env
}

func init() {
	if len(os.Args) > 2 && (os.Args[1] == runnerArgument || slices.Contains(os.Args, "--crate-name")) && os.Getenv(launchVariable) != "" {
		if err := recordLaunch(); err != nil {
			fmt.Fprintln(os.Stderr, "revalidate:", err)
			os.Exit(2)
		}
		os.Exit(0)
	}
}

func recordLaunch() error {
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	f, err := os.OpenFile(filepath.Join(os.Getenv(launchVariable), "launches.jsonl"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(f).Encode(launch{os.Args[1:], dir, os.Environ()}), f.Close())
}

// added returns the variables that cargo set, given those that it was started with.
func (l launch) added(given environ.Env) []string {
	// JSON alters a value that is not UTF-8, and such a one is inherited as it is.
	return slices.DeleteFunc(slices.Clone(l.Env), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		old, wasSet := given.Lookup(name)
		return name == "PWD" || wasSet && string([]rune(old)) == value
	})
}

// rustdocArgs returns the arguments without those that name this program or are for the harness.
func (l launch) rustdocArgs() (args []string) {
	for i := 0; i < len(l.Args); i++ {
		if slices.Contains([]string{"--test-runtool", "--test-runtool-arg", "--test-args", "--color", "--error-format"}, l.Args[i]) {
			i++
		} else if !strings.HasPrefix(l.Args[i], "--json=") {
			args = append(args, l.Args[i])
		}
	}
	return args
}
