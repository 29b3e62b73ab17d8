package harness

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// A Commit has the files in which it differs from its first parent.
type Commit struct {
	ID, Parent string
	Files      []string
}

// History lists the commits that lead to the last one by first parents, latest first.
func (p *Project) History(last string) []Commit {
	return ParseLog(Side{Dir: p.Checkout}.Output("git", "-c", "core.quotePath=false", "log", "--first-parent", "--diff-merges=first-parent",
		"--no-renames", "--name-only", "--abbrev=12", "--format=%x00%h %p", last, "--"))
}

// ParseLog leaves out a commit that has no parent.
func ParseLog(log string) (commits []Commit) {
	for entry := range strings.SplitSeq(log, "\x00") {
		head, files, _ := strings.Cut(entry, "\n")
		if ids := strings.Fields(head); len(ids) > 1 {
			commits = append(commits, Commit{ids[0], ids[1], strings.FieldsFunc(files, func(r rune) bool { return r == '\n' })})
		}
	}
	return commits
}

// Latest returns the last n commits of a history that are wanted, oldest first.
func Latest(history []Commit, n int, wanted func(Commit) bool) []Commit {
	commits := slices.DeleteFunc(history, func(c Commit) bool { return !wanted(c) })
	if n < 1 || n > len(commits) {
		Failf("-commits is %d, but the checkout has %d that fit", n, len(commits))
	}
	slices.Reverse(commits[:n])
	return commits[:n]
}

// TouchesCode says whether a commit changes code or tests.
func (p *Project) TouchesCode(c Commit) bool { return slices.ContainsFunc(c.Files, p.IsSource) }

// DownloadModules fetches what the commits of a Go module need, while there is a network.
func (p *Project) DownloadModules(commits []Commit) {
	if !p.IsGo() {
		return
	}
	side := p.NewCopy("download")
	for _, c := range append([]Commit{{ID: commits[0].Parent}}, commits...) {
		side.Switch(c.ID)
		if side.Run(io.Discard, "go", "mod", "download").Code == 0 {
			continue
		}
		// A module that cannot be had does no harm if the tests do not import it. Listing fetches just what they do.
		if o := side.Run(io.Discard, "go", "list", "-test", "-deps", "./..."); o.Code != 0 {
			fmt.Fprintf(os.Stderr, "%s: the tests may not build: %.500s\n", c.ID, o.Stderr)
		}
	}
}

// Adopt commits the files of another commit on top of HEAD, together with revalidate's config.
// The gate sees the same config in two commits that were made in this way.
func (c *Copy) Adopt(commit string) {
	changed := c.differingFrom(commit)
	c.Output("git", "read-tree", "-u", "--reset", commit)
	c.Date(changed...)
	c.Configure().Commit(commit, configName)
}

// Commit commits the changes to the files that git tracks, and some new files.
func (c *Copy) Commit(message string, added ...string) {
	c.Output(append([]string{"git", "--literal-pathspecs", "add", "--force", "--"}, added...)...)
	c.Output("git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "commit", "--quiet", "--all", "--allow-empty", "-m", message)
}
