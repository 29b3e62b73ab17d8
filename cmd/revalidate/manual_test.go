//go:build unix

package main

import (
	"revalidate/internal/scripttest"

	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func readManual(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("../..", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestExampleBehavesAsTheManualSays(t *testing.T) {
	s := newSandbox(t, "")
	for _, name := range []string{"revalidate.toml", "SPEC.md", "deploy.yaml", "scripts/port.sh"} {
		s.write(name, readManual(t, "testdata/example/"+name))
	}
	s.says(s.exits(0), "ok: 5 ran, 0 reused; 1 of 1 commitment verified")
	deploy := readManual(t, "testdata/example/deploy.yaml")
	s.write("deploy.yaml", strings.Replace(deploy, "workers: 4", "workers: 8", 1))
	s.says(s.exits(0), "ok: 0 ran, 5 reused")

	s.write("deploy.yaml", strings.Replace(deploy, "8080", "9090", 1))
	if got := s.exits(1); !strings.Contains(masked(readManual(t, "docs/commands.md")), masked(got)) {
		t.Errorf("docs/commands.md does not show this report:\n%s", got)
	}
}

func TestManualListsJustOurCommands(t *testing.T) {
	var listed, want []string
	table, _, _ := strings.Cut(readManual(t, "docs/commands.md"), "\n## ")
	for _, row := range regexp.MustCompile("(?m)^\\| (`.*?) \\|").FindAllStringSubmatch(table, -1) {
		listed = append(listed, strings.Split(strings.ReplaceAll(row[1], "`", ""), ", ")...)
	}
	for _, c := range (&app{}).root().Commands() {
		if !c.Hidden {
			want = append(want, c.Name())
		}
	}
	if slices.Sort(listed); !slices.Equal(listed, want) {
		t.Errorf("docs/commands.md lists %q, want %q", listed, want)
	}
}

// Both the manual and the examples in the help are searched for `revalidate COMMAND ... --flag`.
func TestExamplesUseRealFlags(t *testing.T) {
	root := (&app{}).root()
	texts := []string{strings.NewReplacer(`\-`, "-", `\(ga`, "`").Replace(manPage(root))}
	pages, _ := filepath.Glob("../../docs/*.md")
	for _, page := range pages {
		texts = append(texts, readManual(t, strings.TrimPrefix(page, "../../")))
	}
	flags := 0
	for _, example := range regexp.MustCompile("revalidate( [a-z][^`|\n]*)").FindAllStringSubmatch(strings.Join(texts, "\n"), -1) {
		words := strings.Fields(example[1])
		c, _, _ := root.Find(words) // an unknown command gives the root, which takes names
		c.InitDefaultHelpFlag()
		for _, word := range words {
			if name, isFlag := strings.CutPrefix(word, "--"); isFlag {
				if flags++; c.Flag(name) == nil {
					t.Errorf("%q: %s has no flag %s", example[0], c.CommandPath(), word)
				}
			}
		}
	}
	if flags < 30 {
		t.Errorf("only %d flags were found", flags)
	}
}

func TestConfigsInTheManualLoad(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	loaded := 0
	for _, page := range append(pages, "../../README.md") {
		for _, sample := range samples(t, strings.TrimPrefix(page, "../../"), "toml") {
			t.Run(filepath.Base(page), func(t *testing.T) { newSandbox(t, sample).exits(0, "graph") })
			loaded++
		}
	}
	if loaded < 5 {
		t.Errorf("only %d samples were found", loaded)
	}
}

// The README's other command runs these tests.
func TestReadmeCommands(t *testing.T) {
	scripttest.Requires(t, "go")
	ran := 0
	for line := range strings.Lines(samples(t, "README.md", "sh")[0]) {
		if strings.HasPrefix(line, "go test") {
			continue
		}
		cmd := exec.CommandContext(t.Context(), "sh", "-c", line)
		cmd.Dir, cmd.Env = "../..", append(os.Environ(), "GOBIN="+t.TempDir(), "REVALIDATE_CACHE="+t.TempDir())
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", line, err, out)
		}
		ran++
	}
	if ran != 2 {
		t.Errorf("%d commands ran, want one that runs the example and one that installs", ran)
	}
}
