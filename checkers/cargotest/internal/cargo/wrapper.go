package cargo

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"

	"revalidate/checkers"
	"revalidate/checkers/cargotest/internal/probe"
	"revalidate/checkers/internal/runner"
	"revalidate/depgraph"
	"revalidate/internal/atomicfile"
	"revalidate/internal/workspace"
)

// NoProfile keeps a macro that uses a probed library from leaving a profile in the compiler's working folder.
const NoProfile = "LLVM_PROFILE_FILE=/dev/null"

// wrapperScript adds the probes' flags. Where paths are remapped, the counters could not be traced to the source.
const wrapperScript = `#!/bin/sh
case " $* " in
*" --print"* | *" -vV "* | *" --crate-type proc-macro "* | *" --crate-name build_script_"*) exec "$@" ;;
*" --remap-path-prefix"*) exit 1 ;;
esac
exec "$@" '%s'
`

var (
	setsRustdoc = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^\s*(build\.)?rustdoc\s*=`) })
	setsWrapper = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^[^#\n]*rustc-workspace-wrapper`) })
)

// Settings returns the files that can configure cargo or choose the toolchain, whether they are there or not.
func Settings(view *workspace.View, dir string) []string {
	home := cmp.Or(view.Env().Get("HOME"), view.Env().Get("USERPROFILE"))
	cargoHome := cmp.Or(view.Env().Get("CARGO_HOME"), filepath.Join(home, ".cargo"))
	files := runner.Upwards(filepath.ToSlash(view.Absolute(dir)), ".cargo/config", ".cargo/config.toml", "rust-toolchain", "rust-toolchain.toml")
	return append(files, filepath.Join(cargoHome, "config"), filepath.Join(cargoHome, "config.toml"),
		filepath.Join(cmp.Or(view.Env().Get("RUSTUP_HOME"), filepath.Join(home, ".rustup")), "settings.toml"))
}

// probeEnv returns the variables that have cargo compile the workspace's own crates with probes. Cargo keeps what a
// wrapper compiles under other names, so the user's own artifacts stay as they are, and those of the dependencies serve both.
func (b *Build) probeEnv() ([]string, error) {
	r, config := b.request, ""
	for _, file := range Settings(r.View, r.Dir) {
		data, _ := os.ReadFile(file) // most are not there
		config += string(data) + "\n"
	}
	env := r.View.Env()
	switch {
	case setsRustdoc().MatchString(config) || env.Get("CARGO_BUILD_RUSTDOC") != "":
		return nil, errUnsupported("build.rustdoc")
	case r.Original != "":
		b.Unprobed = "nothing is recorded"
	case runtime.GOOS != "linux":
		b.Unprobed = "functions are counted only on Linux"
	case setsWrapper().MatchString(config) || env.Get("RUSTC_WORKSPACE_WRAPPER")+env.Get("CARGO_BUILD_RUSTC_WORKSPACE_WRAPPER") != "":
		b.Unprobed = "the project has a wrapper of its own for rustc"
	default:
		// Checkouts can share a target folder, and cargo would take the artifacts of one for another's.
		sum := depgraph.SumFields(b.Root, string(probe.Source), wrapperScript, strings.Join(probe.Flags(""), " "))
		wrapper := filepath.Join(b.metadata.Target, "revalidate", fmt.Sprintf("%x", sum[:6]), "rustc")
		if err := b.install(wrapper); err != nil {
			b.Unprobed = "the probes could not be built: " + err.Error()
			break
		}
		b.Probes = probe.Flags(wrapper + ".o")
		return []string{"RUSTC_WORKSPACE_WRAPPER=" + wrapper, NoProfile}, nil
	}
	return nil, nil
}

// install writes the wrapper and its object file, unless they are there.
func (b *Build) install(wrapper string) error {
	if _, err := os.Stat(wrapper); err == nil {
		return nil
	}
	_, absent := os.Stat(b.metadata.Target)
	err := errors.Join(os.MkdirAll(filepath.Dir(wrapper), 0o777), os.WriteFile(wrapper+".rs", probe.Source, 0o666))
	if err == nil && absent != nil { // cargo tags only a folder that it makes itself
		err = os.WriteFile(filepath.Join(b.metadata.Target, workspace.CacheTag), []byte("Signature: 8a477f597d28d172789f06886806bc55\n"), 0o666)
	}
	if err != nil {
		return err
	}
	p, err := b.request.Exec(checkers.Command{Dir: b.request.Dir, Untraced: true, Args: []string{
		cmp.Or(b.request.View.Env().Get("RUSTC"), "rustc"), "--edition=2021", "--crate-type=lib", "--crate-name=revalidate_probe", "--emit=obj",
		"-O", "-Cpanic=abort", "--cap-lints=allow", "-o", wrapper + ".o", wrapper + ".rs",
	}})
	if err != nil || p.ExitCode != 0 {
		return cmp.Or(err, runner.Failure("rustc", p))
	}
	flags := probe.Flags(strings.ReplaceAll(wrapper+".o", "'", `'\''`))
	return atomicfile.Write(wrapper, fmt.Appendf(nil, wrapperScript, strings.Join(flags, "' '")), 0o777)
}
