//go:build unix

package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"revalidate/internal/scripttest"
)

// newEvidenceSandbox has 300 requirements and some files of 100 tests, with a change that gives one remark of most kinds.
func newEvidenceSandbox(t *testing.T, files int) *sandbox {
	scripttest.Requires(t, "git", "python:pytest")
	s := newSandbox(t, "[checks.tests]\nuse = \"pytest\"\n[commitments.spec]\nfrom = [\"REQUIREMENTS.md\"]\n")
	var spec, lib strings.Builder
	for i := 1; i <= 300; i++ {
		fmt.Fprintf(&spec, "- [ ] REQ-%03d: Part %[1]d `<i>works</i>`.\n", i)
		fmt.Fprintf(&lib, "def part_%d(x):\n    return x + %[1]d\n\n", i)
	}
	for i := 1; i <= files; i++ {
		var tests strings.Builder
		fmt.Fprintf(&tests, "from lib import part_%d\n", i)
		for n := range 100 {
			name := fmt.Sprint("other_", n)
			if n < 4 {
				name = fmt.Sprintf("req_%03d_%d", i, n)
			}
			fmt.Fprintf(&tests, "\ndef test_%s():\n    assert part_%d(%d) == %d\n", name, i, n, i+n)
		}
		s.write(fmt.Sprintf("test_%d.py", i), tests.String())
	}
	const tests = "import pytest\nfrom word import word\n\n%sdef test_silenced():\n    assert word() == 'old', '<i>'\n\ndef test_changed():\n    assert len(word()) == %d\n"
	s.write(".gitignore", "__pycache__\n")
	s.write("REQUIREMENTS.md", spec.String())
	s.write("lib.py", lib.String())
	s.write("word.py", "def word():\n    return 'old'\n")
	s.write("test_change.py", fmt.Sprintf(tests, "", 3))
	const commit = "git add -A && git -c user.name=a -c user.email=a@example.com commit -qm "
	s.shell("git init -q -b main && " + commit + "base")
	s.write("REQUIREMENTS.md", strings.Replace(spec.String(), "[ ] REQ-300", "[x] REQ-300", 1))
	s.write("word.py", "def word():\n    return 'newer'\n\ndef idle():\n    return 1  # noqa\n")
	s.write("test_change.py", fmt.Sprintf(tests, "@pytest.mark.skip\n", 5))
	s.shell(commit + "change")
	return s
}

func TestEvidenceReachesEveryReport(t *testing.T) {
	s := newEvidenceSandbox(t, 1)
	in := func(name string) string { return filepath.Join(s.outside, name) }
	s.env = append(s.env, "GITHUB_ACTIONS=true", "GITHUB_STEP_SUMMARY="+in("summary"))
	out := s.exits(1, "gate", "--base", "HEAD~", "--junit", in("junit"), "--sarif", in("sarif"))
	s.says(out, "::error file=test_change.py,line=4,title=unapproved change::", "::warning file=word.py,line=4,title=untested word.py#idle::", "::error file=REQUIREMENTS.md,line=300")
	for _, report := range []string{out, s.read("summary"), s.read("junit"), s.read("sarif")} {
		s.says(report, "test_silenced was silenced", "assert 5 == 3", "noqa", "word.py#idle", "REQ-300")
	}
	s.says(s.read("summary"), "1 skipped", "1 of 300 commitments verified")
	s.says(s.read("junit"), `name="revalidate" tests="406" failures="2" errors="0" skipped="302"`)
	s.json(s.read("sarif"), "runs.0.results.*.level", "error", "error", "warning", "warning", "warning")
	validate(t, testData(t, "sarif/sarif-schema-2.1.0.json"), s.read("sarif"))
}

func TestRequirementsInABrowser(t *testing.T) {
	scripttest.Requires(t, "node", "chromium", "npm:puppeteer-core")
	s := newEvidenceSandbox(t, 100)
	// On a busy machine, so many tests may take longer than the sandbox allows a command.
	run := exec.CommandContext(t.Context(), scripttest.Binary, "run")
	run.Dir, run.Env = s.root, s.env
	s.must(run.Run())
	page := filepath.Join(s.outside, "page.html")
	s.exits(1, "gate", "--base", "HEAD~", "--html", page)
	s.browse("requirements.mjs", page)
}
