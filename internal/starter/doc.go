// Package starter writes a first config for a project, from the files that it finds there.
// It reads the project's files, looks on PATH, and creates revalidate.toml.
//
// It runs no script, target or tool, so it is safe on a project that is not trusted yet. The config is to give the verdict of the
// project's own commands. One that is understood is split into its tools, each in its cheapest form. Any other is run as it is.
//
// It chooses the checks by the rules below.
//
// When two sources run the same tool, the earlier wins: scripts and make targets, go.mod, Python's tests in CI or tox,
// the configs of test runners, linters in CI or tox, Cargo.toml, CMakeLists.txt, and the configs of linters.
// A tool in node_modules or .venv is preferred. A check in a subfolder is named after it, as in web/lint.
//
//   - A script that runs in all members of a workspace becomes checks of those members, and what comes after a build
//     needs it.
//   - A script that is run as it is gets CI=true if it uses jest, vitest or ava.
//   - A linter that judges each file alone gets a unit for each, with its own cache off, unless a setting leaves in
//     doubt which files it would look at.
//   - A test runner of a version that its checker does not support is run as a plain command.
//   - tsc --noEmit gets --incremental. mypy, clippy, golangci-lint and tsc -b are incremental already.
//   - Links that are broken now go in known_broken, and a top folder with over ten of those is left out.
//   - A check is commented out if its name has other words, as in test:e2e, unless CI runs it and it is no test.
//   - A missing program changes nothing about a command that the project runs, or about its tests, since the config is
//     for other machines too. Only a linter that is merely configured is commented out for that.
package starter
