//go:build unix

package main

import (
	"revalidate/internal/scripttest"

	"encoding/xml"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// hostile is output that would mean something in each format, were it not kept as text.
const hostile = "</script><img src=x onerror=document.title='taken'> ]]> & ``` {0} [a](b) 100% \x1b[31m\x01"

// newReportSandbox has a workspace in a subfolder of a repository, with failures in files of odd names.
func newReportSandbox(t *testing.T, files int) *sandbox {
	scripttest.Requires(t, "git")
	s := newSandbox(t, "")
	s.write("app/revalidate.toml", `[checks."<b>lint</b>"]
each = "src/*"
run = "! grep -Hn . {files}"
[checks.noisy]
run = "echo '::set-env name=X::1'; echo 'a ##[error]b'; exit 1"
[commitments.clean]
statement = "It is <i>clean</i> | tidy."
about = ["src/ok-0"]
checks = ["<b>lint</b>:src/ok-0"]
`)
	s.write("app/src/a,b #1.txt", hostile+"\n")
	s.write("app/src/many.txt", strings.Repeat("finding\n", 30))
	for i := range files {
		s.write(fmt.Sprint("app/src/ok-", i), "")
	}
	s.shell("git init -q")
	return s
}

func (s *sandbox) read(name string) string {
	s.Helper()
	data, err := os.ReadFile(filepath.Join(s.outside, name))
	s.must(err)
	return string(data)
}

func TestJUnit(t *testing.T) {
	s := newReportSandbox(t, 1)
	s.exits(1, "-C", "app", "gate", "--junit", filepath.Join(s.outside, "new/junit.xml"))
	var all struct {
		Tests    int `xml:"tests,attr"`
		Failures int `xml:"failures,attr"`
		Cases    []struct {
			Class   string `xml:"classname,attr"`
			File    string `xml:"file,attr"`
			Failure string `xml:"failure"`
		} `xml:"testsuite>testcase"`
	}
	s.must(xml.Unmarshal([]byte(s.read("new/junit.xml")), &all))
	if first := all.Cases[0]; all.Tests != 5 || all.Failures != 3 || first.Class != "<b>lint</b>" || first.File != "app/src/a,b #1.txt" {
		t.Fatalf("got %+v", all)
	}
	s.says(all.Cases[0].Failure, "</script>", "]]>")
	s.says(s.exits(2, "-C", "app", "gate", "--junit", "src"), "FAIL noisy", "cannot write the report src")
}

func TestSARIF(t *testing.T) {
	s := newReportSandbox(t, 1)
	s.exits(1, "-C", "app", "gate", "--sarif", filepath.Join(s.outside, "out.sarif"))
	log := s.read("out.sarif")
	s.json(log, "runs.0.results.0.locations.0.physicalLocation.artifactLocation.uri", "app/src/a,b%20%231.txt")
	s.json(log, "runs.0.results.ruleId=noisy.locations.0.physicalLocation.region.startLine", "4")
	s.json(log, "runs.0.tool.driver.rules.*.id", "<b>lint</b>", "noisy")
	s.says(log, `{{0}} \\[a\\](b)`)
	if strings.Contains(log, "automationDetails") {
		t.Error("the run names its own category, so the legs of a matrix would replace each other's findings")
	}
	validate(t, testData(t, "sarif/sarif-schema-2.1.0.json"), log)
}

func TestGitHubAnnotationsAndSummary(t *testing.T) {
	s := newReportSandbox(t, 1)
	s.env = append(s.env, "GITHUB_ACTIONS=true", "GITHUB_STEP_SUMMARY="+filepath.Join(s.outside, "summary"))
	out := s.exits(1, "-C", "app", "gate")
	commands, quoted, _ := strings.Cut(out, "::stop-commands::")
	token, quoted, _ := strings.Cut(quoted, "\n")
	if n := strings.Count(commands, "\n"); n != 10 || strings.Count("\n"+commands, "\n::error ") != n || !strings.HasSuffix(quoted, "\n::"+token+"::\n") {
		t.Fatalf("want ten annotations, then the report with commands off:\n%s", out)
	}
	s.says(commands, "::error file=app/src/a%2Cb #1.txt,line=1,title=<b>lint</b>%3Asrc/a%2Cb #1.txt::", "100%25")
	s.says(quoted, "::set-env")
	s.says(s.read("summary"), "````text\nFAIL", `| clean | verified | It is \<i>clean\</i> \| tidy. |`)

	// A summary over the limit would be dropped whole.
	s.must(os.WriteFile(filepath.Join(s.outside, "summary"), make([]byte, 1<<20-1000), 0o600))
	if s.exits(1, "-C", "app", "gate"); len(s.read("summary")) > 1<<20 {
		t.Fatal("the summary is over 1 MiB")
	}
}

func TestPageInABrowser(t *testing.T) {
	scripttest.Requires(t, "node", "chromium", "npm:puppeteer-core")
	s := newReportSandbox(t, 5000)
	s.exits(1, "-C", "app", "run")
	page := filepath.Join(s.outside, "page.html")
	s.exits(0, "-C", "app", "report", "--html", page)
	s.browse("page.mjs", page)
}

// browse opens a page in a browser, with a script of testdata that asserts what it shows.
func (s *sandbox) browse(name, page string) {
	s.Helper()
	script, err := filepath.Abs(filepath.Join("testdata", name))
	s.must(err)
	chromium, err := exec.LookPath("chromium")
	s.must(err)
	if out, err := s.command("node", script, scripttest.NodeModules(), chromium, page).CombinedOutput(); err != nil {
		s.Fatalf("%v\n%s", err, out)
	}
}
