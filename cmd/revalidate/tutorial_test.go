//go:build unix

package main

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"revalidate/internal/scripttest"
)

var updateManual = flag.Bool("manual.update", false, "write what the commands print into the tutorial and the guides")

var (
	// A sh block is a script that must succeed. In a console block, each line with a prompt is followed by its output.
	shellBlock = regexp.MustCompile("(?s)```(sh|console)\n(.*?)```")
	timesOrIDs = regexp.MustCompile(`\b\d+\.\ds\b|\b\d{4}-\d\d-\d\d\b|\b[0-9a-f]{12}\b`)
)

func masked(text string) string { return timesOrIDs.ReplaceAllString(text, "…") }

// newReader returns a sandbox without a config, as someone who follows the manual has it.
func newReader(t *testing.T) *sandbox {
	s := newSandbox(t, "")
	s.must(os.Remove(filepath.Join(s.root, "revalidate.toml")))
	s.env = append(s.env, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com")
	return s
}

// follow runs the shell blocks of a page in order, and compares what they print with what the page shows.
func (s *sandbox) follow(page string) {
	s.Helper()
	commands := 0
	updated := shellBlock.ReplaceAllStringFunc(readManual(s.T, page), func(block string) string {
		match := shellBlock.FindStringSubmatch(block)
		if match[1] == "sh" {
			s.shell(match[2] + "pwd > $OUTSIDE/folder")
			s.root = s.lines("folder")[0]
			return block
		}
		var session strings.Builder
		for line := range strings.Lines(match[2]) {
			if command, isCommand := strings.CutPrefix(line, "$ "); isCommand {
				out, _ := s.command("sh", "-c", command).CombinedOutput() // some are meant to fail, and their output says so
				session.WriteString(line + string(out))
				commands++
			}
		}
		got := "```console\n" + session.String() + "```"
		if masked(got) == masked(block) {
			return block
		} else if !*updateManual {
			s.Fatalf("%s shows\n%s\nbut this happens:\n%s\nIf that is right, run this test with -manual.update.", page, block, got)
		}
		return got
	})
	if commands == 0 {
		s.Errorf("%s has no commands", page)
	}
	if *updateManual {
		s.must(os.WriteFile(filepath.Join("../..", page), []byte(updated), 0o666))
	}
}

func TestTutorial(t *testing.T) {
	t.Parallel()
	scripttest.Requires(t, "python3", "git", "perl", "tracing", "cgo")
	tutorial := newReader(t)
	tutorial.follow("docs/tutorial.md")
	for _, guide := range []string{"slow-suite.md", "why.md", "ci.md"} {
		t.Run(guide, func(t *testing.T) {
			t.Parallel()
			s := newReader(t)
			s.env = append(s.env, "HOME="+tutorial.outside)
			s.root = filepath.Join(s.root, "shop")
			s.must(os.CopyFS(s.root, os.DirFS(tutorial.root)))
			s.follow("docs/" + guide)
			s.shell(`test -z "$(git status --porcelain)"`) // so the guides can be followed in any order
		})
	}
}

func TestDocumentsGuide(t *testing.T) {
	t.Parallel()
	scripttest.Requires(t, "perl")
	newReader(t).follow("docs/documents.md")
}

func TestTutorialWritesTheProjectInTestdata(t *testing.T) {
	page := readManual(t, "docs/tutorial.md")
	for _, name := range []string{"shop.py", "test_shop.py"} {
		if !strings.Contains(page, "cat > "+name+" <<'END'\n"+readManual(t, "testdata/tutorial/"+name)+"END\n") {
			t.Errorf("the tutorial does not write testdata/tutorial/%s", name)
		}
	}
}

func TestReadmeShowsTheFailureOfTheTutorial(t *testing.T) {
	shown := samples(t, "README.md", "console")[0]
	if !strings.Contains(shown, "\nFAIL ") || !strings.Contains(masked(readManual(t, "docs/tutorial.md")), masked(shown)+"```") {
		t.Errorf("the tutorial does not show this failure:\n%s", shown)
	}
}
