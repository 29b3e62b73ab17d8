// Command hooks plays the latest commits of a project through revalidate's hooks as one conversation with an agent.
// It measures how long the agent waits and what it is told, beside running the project's own commands.
//
//	go run ./bench/hooks -revalidate BIN -command 'go vet ./...' -command 'go test ./...' -out FILE CHECKOUT
//	go run ./bench/hooks -summary FILE...
//
// Each first-parent commit that touches code is a turn, with one edit for each hunk of git diff. There are three sides.
// Each has its own copy of the project, and one untimed run at the commit before the first. They take turns in going first.
//
//   - ours pipes Claude Code's payloads to "revalidate hook claude": SessionStart once, and in each turn UserPromptSubmit,
//     PostToolUse after each edit, and Stop. A Stop that blocks is sent again until the turn may end. Then the turn is
//     committed. The config is what "revalidate init" writes, or -config. No hooks are installed, and no agent is run.
//   - plain runs the project's commands once, at the end of the turn. If they pass, the commit is green.
//   - each runs them after each edit. On both of these sides, the first command that fails ends the run.
//
// The agent's wait is the wall time of the hook calls. An agent needs time to write, during which the hooks may work in
// the background, so -pause comes before each edit and before the turn's first Stop. It does not count as waiting.
// A process of the hooks that is still there a second after Stop is reported.
//
// A green commit that changes both code and tests is followed by a bug turn, which undoes the hunks of its code.
// If the project's commands fail on that, Stop has to block. They run in a further copy, to leave the caches of plain alone.
// The repair then restores the files, with one edit for each, and ends the turn.
//
// Commits that touch no code are committed between turns, as if the user had pulled them. The project's commands run
// with your rights, but without a network. The exit code is 1 if a green commit is blocked or a bug is not, and 2 on an error.
package main

import (
	"cmp"
	"flag"
	"os"
	"slices"
	"strings"
	"time"

	"revalidate/bench/harness"
)

var (
	project   = harness.ProjectFlags(2 * time.Minute)
	count     = flag.Int("commits", 17, "how many commits to play")
	last      = flag.String("to", "HEAD", "the last `commit`")
	config    = flag.String("config", "", "use this `file` as revalidate.toml (default: what revalidate init writes)")
	pause     = flag.Duration("pause", 3*time.Second, "the time that the agent takes to write an edit or its last message")
	skip      = flag.String("skip", "", "what to leave out, of ours, plain, each and bugs, with commas between; bugs need ours and plain")
	eachTurns = flag.Int("each-turns", 0, "run the commands after each edit only in the first `N` commits (default: in all)")
	summary   = flag.Bool("summary", false, "sum up the result files given as arguments, and run nothing")
	commands  [][]string
)

func main() {
	flag.Func("command", "a shell `command` with which the project checks itself; may be repeated (default: its test runner)", func(line string) error {
		commands = append(commands, []string{"sh", "-c", line})
		return nil
	})
	harness.Main(run)
}

func run(scratch string) {
	if *summary {
		if flag.NArg() == 0 {
			harness.Failf("give the files that -out wrote, after the flags")
		}
		harness.Check(summarize(os.Stdout, harness.ReadRecords[*turn](flag.Args()...)))
		return
	}
	checkFlags()
	sides := chosenSides()
	project.OpenArgument(scratch)
	commits := harness.Latest(project.History(*last), *count, project.TouchesCode)
	harness.Isolate(scratch, func() { project.DownloadModules(commits) })
	p := newPlayer(sides, commits[0].Parent)
	project.SeparateCaches(commits[0].Parent, p.allCopies()...)
	// A run that ends with an error still gives the figures that it has.
	err := harness.Catch(func() { p.play(commits) })
	harness.Check(cmp.Or(err, summarize(os.Stdout, p.turns)))
}

func checkFlags() {
	if *pause < 0 || *eachTurns < 0 {
		harness.Failf("-pause and -each-turns cannot be negative")
	}
	if *config != "" {
		harness.During("-config", func() { harness.Must(os.ReadFile(*config)) })
	}
	flag.Visit(func(f *flag.Flag) {
		if f.Name == "option" || f.Name == "peer-env" {
			harness.Failf("-%s is for other benchmarks; use -config or -env", f.Name)
		}
	})
}

func chosenSides() []string {
	all := []string{harness.Ours, harness.Plain, afterEach, bugs}
	skipped := strings.FieldsFunc(*skip, func(r rune) bool { return r == ',' })
	for _, side := range skipped {
		if !slices.Contains(all, side) {
			harness.Failf("-skip: there is no %q, only %s", side, strings.Join(all, ", "))
		}
	}
	if slices.Contains(skipped, harness.Ours) || slices.Contains(skipped, harness.Plain) {
		skipped = append(skipped, bugs)
	}
	sides := slices.DeleteFunc(all, func(side string) bool { return slices.Contains(skipped, side) })
	if len(sides) == 0 {
		harness.Failf("no side is left to run")
	}
	return sides
}
