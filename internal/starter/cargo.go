package starter

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"revalidate/checkers"
	"revalidate/checkers/cargotest"
)

// cargoRoots returns the folder of each package or workspace that no other one encloses.
func (p *project) cargoRoots() []string {
	return slices.DeleteFunc(slices.Clone(p.folders), func(dir string) bool {
		return !p.has(dir, "Cargo.toml") || slices.ContainsFunc(upward(dir)[1:], func(above string) bool { return p.has(above, "Cargo.toml") })
	})
}

func (p *project) cargoFlags(dir string) (flags string) {
	if p.says(dir, "Cargo.toml", `(?m)^\s*\[\s*workspace`) {
		flags += " --workspace"
	}
	if p.has(dir, "Cargo.lock") && !p.isIgnored(path.Join(dir, "Cargo.lock")) {
		flags += " --locked" // or cargo may rewrite it
	}
	return flags
}

// cargoTests keeps the flags of cargo test, unless the checker cannot honour them.
func cargoTests(s *step) bool {
	s.tests, s.args = true, without(s.args, "--verbose -v")
	if _, err := cargotest.New(checkers.Spec{Options: map[string]any{"flags": strings.Join(values(s.args), " ")}}); err == nil && !s.setsVariables() {
		s.Use, s.Run, s.Flags = "cargo-test", "", values(s.args)
	}
	return true
}

// cargoPlugin is for a subcommand that is a program of its own.
func cargoPlugin(s *step) bool {
	s.Missing = cmp.Or(s.Missing, missing(strings.ReplaceAll(s.tool, " ", "-")))
	return true
}

// cargoPackages adds their tests, and clippy and rustfmt where they are configured.
func cargoPackages(p *project) {
	for _, dir := range p.cargoRoots() {
		p.addDefault(dir, path.Join(dir, "Cargo.toml"), "cargo test"+p.cargoFlags(dir), "")
		if dir == "" {
			p.cargoFeatures()
		}
		if source := p.configures(dir, linter{files: "clippy.toml .clippy.toml", sections: "Cargo.toml=[lints.clippy Cargo.toml=[workspace.lints.clippy"}); source != "" {
			p.addLinter(dir, source, "cargo clippy"+p.cargoFlags(dir), "")
		}
		if source := p.configures(dir, linter{files: "rustfmt.toml .rustfmt.toml"}); source != "" {
			p.addLinter(dir, source, "cargo fmt --all --check", "")
		}
	}
}

// cargoFeatures adds the runs of the tests with other features that CI has. Code behind a feature is not even compiled without it.
func (p *project) cargoFeatures() {
	for _, c := range p.pipeline {
		s, known := p.toolStep("", c.file, c.call)
		if !known || s.Use != "cargo-test" || !hasFlag(s.args, "--features -F --all-features --no-default-features") || p.indexOf(s) >= 0 {
			continue
		}
		if s.Name = "cargo-test-features"; p.says("", c.file, `nightly|services:|apt(-get)? +install`) {
			s.Off = cmp.Or(s.Off, "CI may run it with another toolchain, or with services or libraries")
		}
		s.tests = false // it is no repeat of the other runs
		p.addSteps([]*step{s})
		// Each build puts its programs in the same place.
		for i := range p.checks {
			if p.checks[i].Use == "cargo-test" && p.checks[i].Dir == "" {
				p.checks[i].Lock = "cargo"
			}
		}
	}
}
