package cargo

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"revalidate/checkers"
	"revalidate/internal/environ"
)

// Target is a process that `cargo test` would start: a test program, or rustdoc for the doc tests of a library.
type Target struct {
	// Source is the crate's root file.
	Source  string
	Command checkers.Command
	// Doc is set for rustdoc, and OwnHarness for a program that is not libtest's.
	Doc, OwnHarness bool
	// Own are the files of the crate, and Linked those of the workspace's libraries that it can use.
	Own, Linked []string
}

// member is a package of cargo's workspace.
type member struct {
	Name         string
	Manifest     string `json:"manifest_path"`
	Dependencies []struct{ Name, Kind string }
	Targets      []struct{ Kind []string }
}

func (b *Build) member(manifest string) *member {
	if i := slices.IndexFunc(b.metadata.Packages, func(m *member) bool { return m.Manifest == manifest }); i >= 0 {
		return b.metadata.Packages[i]
	}
	return nil
}

// addNamed adds to a set the members that have a name, and all that those are linked with.
func (b *Build) addNamed(set map[*member]bool, name string) {
	for _, m := range b.metadata.Packages {
		if m.Name == name && !set[m] {
			set[m] = true
			b.addDependencies(set, m, "")
		}
	}
}

// addDependencies adds those of one kind: "dev", "build", or "" for the ordinary ones.
func (b *Build) addDependencies(set map[*member]bool, m *member, kind string) {
	for _, d := range m.Dependencies {
		if d.Kind == kind {
			b.addNamed(set, d.Name)
		}
	}
}

// opaqueMembers returns those whose code may run uncounted: during the build, or as part of a package that is no member.
func (b *Build) opaqueMembers() map[*member]bool {
	set := map[*member]bool{}
	for _, m := range b.metadata.Packages {
		if b.addDependencies(set, m, "build"); slices.ContainsFunc(m.Targets, func(t struct{ Kind []string }) bool { return slices.Contains(t.Kind, "proc-macro") }) {
			b.addNamed(set, m.Name)
		}
	}
	var lock struct {
		Package []struct {
			Name, Source string
			Dependencies []string
		}
	}
	readTOML(filepath.Join(b.Root, "Cargo.lock"), &lock)
	for _, p := range lock.Package {
		for _, d := range p.Dependencies {
			// One that names its source is a fetched namesake of the member.
			if name, _, _ := strings.Cut(d, " "); !strings.Contains(d, "(") && (p.Source != "" || !slices.ContainsFunc(b.metadata.Packages, func(m *member) bool { return m.Name == p.Name })) {
				b.addNamed(set, name)
			}
		}
	}
	return set
}

// readTOML reads a file that cargo has just accepted.
func readTOML(file string, into any) {
	data, _ := os.ReadFile(file)
	_ = toml.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), into)
}

// addTargets makes one of each launch.
func (b *Build) addTargets(launches []launch) error {
	b.Targets = nil
	for _, l := range launches {
		t, err := b.targetOf(l)
		if err != nil {
			return err
		}
		b.Targets = append(b.Targets, t)
	}
	// A runner for the target's own name takes the place of ours.
	if slices.ContainsFunc(b.artifacts, func(a *message) bool {
		return a.Profile.Test && a.Executable != "" && !slices.ContainsFunc(b.Targets, func(t *Target) bool { return t.Command.Args[0] == a.Executable })
	}) || slices.ContainsFunc(launches, func(l launch) bool {
		return slices.Contains(l.Args, "--test-runtool") && !slices.Contains(l.Args, runnerArgument)
	}) {
		return errUnsupported("a runner")
	}
	return nil
}

func (b *Build) targetOf(l launch) (*Target, error) {
	env := b.request.View.Env().With(l.Env...)
	dir, inside := b.request.View.Relative(physical(l.Dir))
	t := &Target{Doc: l.Args[0] != runnerArgument, Command: checkers.Command{Args: l.Args[1:2], Dir: dir, Env: l.Env, Verbose: true}}
	i := slices.IndexFunc(b.artifacts, func(a *message) bool {
		if t.Doc {
			return a.isLibrary() && physical(filepath.Dir(a.Manifest)) == physical(env.Get("CARGO_MANIFEST_DIR"))
		}
		return a.Executable == l.Args[1]
	})
	if !inside || i < 0 {
		return nil, fmt.Errorf("cargo has tests outside the workspace, in %s; move revalidate.toml up to a folder that holds them", l.Dir)
	}
	a := b.artifacts[i]
	if t.Source, t.Own = physical(a.Target.Source), a.files; t.Doc {
		t.Command.Args, t.Command.Env = append([]string{cmp.Or(env.Get("RUSTDOC"), rustdoc(env))}, l.rustdocArgs()...), slices.Concat(l.Env, []string{NoProfile})
	} else {
		t.OwnHarness = hasOwnHarness(a)
	}
	linked := map[*member]bool{}
	if m := b.member(a.Manifest); m != nil {
		b.addNamed(linked, m.Name)
		b.addDependencies(linked, m, "dev")
	}
	for _, other := range b.artifacts {
		if other.isLibrary() && linked[b.member(other.Manifest)] {
			t.Linked = append(t.Linked, other.files...)
		}
	}
	return t, nil
}

// rustdoc returns the one that cargo would start. Under rustup that is the toolchain's own, which spares a start of rustup.
func rustdoc(env environ.Env) string {
	if beside, err := exec.LookPath(filepath.Join(filepath.Dir(env.Get("CARGO")), "rustdoc")); err == nil && env.Get("RUSTUP_TOOLCHAIN") != "" && filepath.IsAbs(beside) {
		return beside
	}
	return "rustdoc"
}

func (m *message) isLibrary() bool {
	return !m.Profile.Test && !m.is("bin", "example", "test", "bench", "custom-build")
}

// hasOwnHarness reads the manifest, since nothing that cargo prints says so.
func hasOwnHarness(a *message) bool {
	type target struct {
		Name    string
		Harness *bool
	}
	var manifest struct {
		Lib                       target
		Bin, Test, Bench, Example []target
	}
	readTOML(a.Manifest, &manifest)
	manifest.Lib.Name = a.Target.Name
	targets, known := map[string][]target{"bin": manifest.Bin, "test": manifest.Test, "bench": manifest.Bench, "example": manifest.Example}[a.Target.Kind[0]]
	if !known {
		targets = []target{manifest.Lib}
	}
	return slices.ContainsFunc(targets, func(t target) bool { return t.Name == a.Target.Name && t.Harness != nil && !*t.Harness })
}
