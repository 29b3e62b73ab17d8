// Package cargo has cargo build a workspace's tests, and says how to start each and which files it was made from.
// It runs cargo and rustc, reads their files, and writes to a temporary folder and to cargo's target folder.
package cargo

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"revalidate/checkers"
	"revalidate/checkers/internal/runner"
	"revalidate/depgraph"
	"revalidate/internal/trace"
	"revalidate/internal/workspace"
)

// Request says what to build.
type Request struct {
	View  *workspace.View
	Dir   string
	Flags Flags
	Exec  func(checkers.Command) (*checkers.Process, error)
	// Original, if set, is the root of the workspace that this one is a copy of. Nothing is then probed.
	Original string
}

// Build is what cargo did. Its paths are absolute and physical.
type Build struct {
	// Process is the last that ran. Log and Findings are what the compiler said of the errors.
	Process  *checkers.Process
	Log      []byte
	Findings []depgraph.Finding
	Failed   bool
	// Root is that of cargo's workspace, which the paths in its messages are relative to.
	Root    string
	Targets []*Target
	// Probes are rustc's flags for them. Without any, Unprobed says why.
	Probes   []string
	Unprobed string
	Crates   Crates
	Sources

	request   Request
	metadata  metadata
	artifacts []*message
	scripts   []*message
}

type metadata struct {
	Root     string `json:"workspace_root"`
	Target   string `json:"target_directory"`
	Build    string `json:"build_directory"`
	Packages []*member
}

// message is a line of cargo's JSON.
type message struct {
	Reason   string
	ID       string `json:"package_id"`
	Manifest string `json:"manifest_path"`
	Target   struct {
		Name   string
		Kind   []string
		Source string `json:"src_path"`
	}
	Profile    struct{ Test bool }
	Filenames  []string
	Executable string
	Fresh      bool
	OutDir     string   `json:"out_dir"`
	LinkedLibs []string `json:"linked_libs"`
	Message    struct {
		Level, Message, Rendered string
		Spans                    []*span
	}
	// files are the sources of an artifact.
	files []string
}

// isLocal is false for a fetched package, which never changes.
func (m *message) isLocal() bool { return strings.Contains(m.ID, "path+file://") }

type span struct {
	File      string `json:"file_name"`
	Line      int    `json:"line_start"`
	Column    int    `json:"column_start"`
	Primary   bool   `json:"is_primary"`
	Label     string
	Expansion *struct{ Span *span }
}

// Run builds the tests. An error says that it is not known whether they compile.
func Run(r Request) (*Build, error) {
	b := &Build{request: r, Root: r.View.Absolute(r.Dir)}
	if _, err := r.View.Env().LookPath("cargo"); err != nil {
		return b, errors.New("cargo is not on PATH; install Rust, or add its folder to PATH")
	}
	if err := b.readMetadata(); err != nil || b.Failed {
		return b, err
	}
	env, err := b.probeEnv()
	if err == nil {
		err = b.test(env)
	}
	// The linker or the toolchain may not take the probes. Only a plain build can tell.
	if b.Probes != nil && len(b.Findings) == 0 && b.Process.ExitCode > 0 {
		b.Probes, b.Unprobed = nil, "its crates cannot be built with coverage counters"
		err = b.test(nil)
	}
	return b, err
}

func (b *Build) readMetadata() (err error) {
	args := []string{"cargo", "metadata", "--no-deps", "--format-version=1", "--color=never"}
	if b.Process, err = b.request.Exec(checkers.Command{Args: args, Dir: b.request.Dir, Verbose: true, Untraced: true}); err != nil {
		return err
	}
	for line := range bytes.Lines(b.Process.Output) {
		if b.Process.ExitCode == 0 && line[0] == '{' && json.Unmarshal(line, &b.metadata) == nil {
			b.Root = physical(b.metadata.Root)
			return nil
		}
	}
	// This one is traced, so that the failure lasts only until it is mended.
	if b.Process, err = b.request.Exec(checkers.Command{Args: args, Dir: b.request.Dir}); err != nil {
		return err
	}
	b.Log = b.Process.Output
	return b.failure()
}

// test runs `cargo test` without starting a test, and again if cargo has overlooked an edit.
func (b *Build) test(env []string) error {
	launches, err := b.invoke(env)
	if err != nil || b.Failed {
		return err
	}
	if b.readSources(); b.removeOutdated() {
		if launches, err = b.invoke(env); err != nil || b.Failed {
			return err
		}
		b.readSources()
	}
	return b.addTargets(launches)
}

func (b *Build) invoke(env []string) (launches []launch, err error) {
	r := b.request
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	scratch, remove, err := runner.Scratch()
	defer remove()
	if err != nil {
		return nil, err
	}
	program, _ := json.Marshal([]string{self, runnerArgument}) // a list of strings is the same in TOML
	args := append([]string{"cargo", "test", "--message-format=json", "--color=never", "--config", "target.'cfg(all())'.runner=" + string(program)}, r.Flags.Cargo...)
	if r.Original != "" {
		args = append(args, b.trialFolder()...)
	}
	env = append(slices.Clip(env), launchVariable+"="+scratch, "RUSTDOC="+self)
	b.Process, err = r.Exec(checkers.Command{Args: args, Dir: r.Dir, Env: env, Scratch: scratch, Verbose: true})
	b.Process.Trace = slices.DeleteFunc(b.Process.Trace, func(a trace.Access) bool { return a.Path == self || b.IsBuilt(a.Path) })
	if b.readMessages(); err == nil && (b.Process.ExitCode != 0 || b.Process.Signal != "") {
		err = b.failure()
	}
	launches = slices.Concat(runner.Records[launch](scratch)...)
	for i, l := range launches {
		launches[i].Env = l.added(r.View.Env().With(env...))
	}
	return launches, err
}

// trialFolder returns the flags that make a copy build in a folder of the original's target, so that its dependencies are there the next time.
func (b *Build) trialFolder() []string {
	target := b.metadata.Target
	if rel, inside := b.request.View.Relative(target); inside {
		target = filepath.Join(b.request.Original, rel)
	}
	if !workspace.IsTaggedCache(target) {
		return nil
	}
	b.metadata.Target = filepath.Join(target, "revalidate", "old-tests")
	return []string{"--target-dir", b.metadata.Target}
}

// IsBuilt reports whether a path is one that cargo makes.
func (b *Build) IsBuilt(abs string) bool {
	if b.built == nil {
		b.built = []string{physical(b.metadata.Target), physical(cmp.Or(b.metadata.Build, b.metadata.Target))}
	}
	return slices.ContainsFunc(b.built, func(dir string) bool { return within(abs, dir) })
}

// IsArtifact reports whether such a path is one that this build has brought up to date, or that only cargo uses.
func (b *Build) IsArtifact(abs string) bool {
	return slices.ContainsFunc(b.built, func(dir string) bool {
		return slices.ContainsFunc(strings.Split(filepath.ToSlash(strings.TrimPrefix(abs, dir)), "/"), func(name string) bool {
			return within(abs, dir) && (name == "deps" || name == "build" || name == "revalidate")
		})
	}) || slices.ContainsFunc(b.artifacts, func(a *message) bool {
		return slices.ContainsFunc(a.Filenames, func(file string) bool { return physical(file) == abs })
	})
}

func (b *Build) readMessages() {
	b.Log, b.Findings, b.Failed, b.artifacts, b.scripts, b.Crates = nil, nil, false, nil, nil, Crates{}
	for line := range bytes.Lines(b.Process.Output) {
		m := &message{}
		switch isJSON := line[0] == '{' && json.Unmarshal(line, m) == nil; {
		case !isJSON:
			b.Log = append(b.Log, line...)
		case m.Reason == "compiler-message" && strings.HasPrefix(m.Message.Level, "error") && !bytes.Contains(b.Log, []byte(m.Message.Rendered)):
			b.Log, b.Failed = append(b.Log, m.Message.Rendered...), true
			b.addFinding(m)
		case m.Reason == "compiler-artifact":
			if b.Crates.add(m, b.member(m.Manifest) != nil); m.isLocal() {
				b.artifacts = append(b.artifacts, m)
			}
		case m.Reason == "build-script-executed":
			if b.Crates.Native = b.Crates.Native || len(m.LinkedLibs) > 0; m.isLocal() {
				b.scripts = append(b.scripts, m)
			}
		}
	}
}

// addFinding places an error where it is in the workspace, which for one in a library's macro is where that is called.
func (b *Build) addFinding(m *message) {
	for _, s := range m.Message.Spans {
		text, isPrimary := strings.TrimSuffix(m.Message.Message+": "+s.Label, ": "), s.Primary
		for ; isPrimary && s != nil; s = s.Expansion.Span {
			if f, inside := b.Place(depgraph.Finding{File: s.File, Line: s.Line, Column: s.Column, Message: text}); inside {
				b.Findings = append(b.Findings, f)
				return
			} else if s.Expansion == nil {
				break
			}
		}
	}
}

// Place gives a finding the path in the workspace for one that the compiler printed, and reports whether there is such a file.
func (b *Build) Place(f depgraph.Finding) (depgraph.Finding, bool) {
	abs := b.absolute(f.File)
	rel, inside := b.request.View.Relative(abs)
	_, err := os.Stat(abs)
	f.File = rel
	return f, inside && err == nil
}

var manifestError = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`error: (.*)\n(?:.*\n)?? *--> (.*Cargo\.toml):(\d+):(\d+)`)
})

// failure returns an error unless it was the project's own files that cargo failed on, and not the network, say.
func (b *Build) failure() error {
	if m := manifestError().FindSubmatch(b.Log); m != nil {
		line, _ := strconv.Atoi(string(m[3])) // too many digits are no line
		if f, inside := b.Place(depgraph.Finding{File: filepath.Join(b.request.View.Absolute(b.request.Dir), string(m[2])), Line: line, Message: string(m[1])}); inside {
			b.Findings = append(b.Findings, f)
		}
	}
	if b.Failed = b.Process.Signal == "" && (b.Failed || len(b.Findings) > 0 || bytes.Contains(b.Log, []byte("failed to run custom build command"))); b.Failed {
		return nil
	}
	return runner.Failure("cargo", &checkers.Process{ExitCode: b.Process.ExitCode, Signal: b.Process.Signal, Output: b.Log})
}

func errUnsupported(what string) error {
	return fmt.Errorf("cargo's config sets %s, which cargo-test cannot honour; use run = \"cargo test\" in place of `use`", what)
}

func (b *Build) absolute(file string) string {
	if !filepath.IsAbs(file) {
		file = filepath.Join(b.Root, file)
	}
	return physical(file)
}

// physical resolves the links in a path, as far as it is there.
func physical(abs string) string {
	if resolved, err := filepath.EvalSymlinks(abs); err == nil {
		return resolved
	} else if dir := filepath.Dir(abs); dir != abs {
		return filepath.Join(physical(dir), filepath.Base(abs))
	}
	return abs
}

func within(abs, dir string) bool {
	return workspace.Within(filepath.ToSlash(abs), filepath.ToSlash(dir))
}
