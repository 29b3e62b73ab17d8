package starter

import (
	"cmp"
	"path"
	"slices"
)

// cargoPackages adds the tests of each package or workspace that no other one encloses, and clippy
// and rustfmt where they are configured.
func cargoPackages(p *project) {
	for _, dir := range p.folders {
		enclosed := slices.ContainsFunc(upward(dir)[1:], func(above string) bool { return p.has(above, "Cargo.toml") })
		if enclosed || !p.has(dir, "Cargo.toml") {
			continue
		}
		flags := ""
		if p.hasLine(dir, "Cargo.toml", "[workspace") {
			flags += " --workspace"
		}
		if p.has(dir, "Cargo.lock") {
			flags += " --locked" // or cargo may rewrite it
		}
		add := func(verb, flags, source, program, version string) {
			p.add(Check{
				Name: "cargo-" + verb, Source: path.Join(dir, source), Run: "cargo " + verb + flags, Dir: dir,
				Tools: []string{version}, Off: cmp.Or(missing("cargo"), missing(program)),
			}, command{dir: dir, tool: "cargo " + verb})
		}
		add("test", flags, "Cargo.toml", "cargo", "cargo --version")
		clippy := p.first(dir, "clippy.toml .clippy.toml")
		if p.hasLine(dir, "Cargo.toml", "[lints.clippy") || p.hasLine(dir, "Cargo.toml", "[workspace.lints.clippy") {
			clippy = "Cargo.toml"
		}
		if clippy != "" {
			add("clippy", flags, clippy, "cargo-clippy", "cargo clippy --version")
		}
		if rustfmt := p.first(dir, "rustfmt.toml .rustfmt.toml"); rustfmt != "" {
			add("fmt", " --all --check", rustfmt, "cargo-fmt", "cargo fmt --version")
		}
	}
}
