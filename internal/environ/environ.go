// Package environ holds environment variables as a value, so that a command
// works with its caller's and not with those of the process that serves it.
//
// It reads no variable of this process. Only [Env.LookPath] touches files.
package environ

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Env is a list of "name=value" entries, as in os.Environ. Of two with the same name, the later counts.
type Env []string

// valueOf returns an entry's value if it has this name. Windows ignores the case of names.
func valueOf(entry, name string) (string, bool) {
	key, value, _ := strings.Cut(entry, "=")
	return value, key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name)
}

// Lookup returns a variable's value, and whether it is set.
func (e Env) Lookup(name string) (string, bool) {
	for _, entry := range slices.Backward(e) {
		if value, ok := valueOf(entry, name); ok {
			return value, true
		}
	}
	return "", false
}

// Get returns a variable's value, or "" if it is not set.
func (e Env) Get(name string) string {
	value, _ := e.Lookup(name)
	return value
}

// Names returns the names of the variables that do not only describe the session, sorted.
func (e Env) Names() (names []string) {
	for _, entry := range e {
		if name, _, _ := strings.Cut(entry, "="); name != "" && !DescribesSession(name) {
			names = append(names, name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// With returns a copy that also has these entries.
func (e Env) With(entries ...string) Env { return slices.Concat(e, entries) }

// Without returns a copy in which a variable is not set.
func (e Env) Without(name string) Env {
	return slices.DeleteFunc(slices.Clone(e), func(entry string) bool {
		_, ok := valueOf(entry, name)
		return ok
	})
}

// LookPath is exec.LookPath on this environment's PATH.
func (e Env) LookPath(name string) (string, error) {
	if filepath.Base(name) != name {
		return exec.LookPath(name)
	}
	for _, dir := range filepath.SplitList(e.Get("PATH")) {
		// With a separator in it, the name is tried as it is, and not searched for.
		if path, err := exec.LookPath(strings.TrimSuffix(filepath.Clean(dir), separator) + separator + name); err == nil {
			return path, nil
		}
	}
	return "", &exec.Error{Name: name, Err: exec.ErrNotFound}
}

const separator = string(filepath.Separator)
