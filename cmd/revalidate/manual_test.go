//go:build unix

package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"revalidate/internal/config"
)

func readManual(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("../..", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestExampleBehavesAsTheReadmeSays(t *testing.T) {
	s := newSandbox(t, "")
	for _, name := range []string{"revalidate.toml", "SPEC.md", "deploy.yaml", "scripts/port.sh"} {
		s.write(name, readManual(t, "testdata/example/"+name))
	}
	s.says(s.exits(0), "ok: 5 ran, 0 reused; 1 of 1 commitment verified")
	deploy := readManual(t, "testdata/example/deploy.yaml")
	s.write("deploy.yaml", strings.Replace(deploy, "workers: 4", "workers: 8", 1))
	s.says(s.exits(0), "ok: 0 ran, 5 reused")

	s.write("deploy.yaml", strings.Replace(deploy, "8080", "9090", 1))
	varying := regexp.MustCompile(`\d+\.\ds  rv:[0-9a-f]{12}`)
	got := varying.ReplaceAllString(s.exits(1), "")
	for _, page := range []string{"README.md", "docs/commands.md"} {
		if !strings.Contains(varying.ReplaceAllString(readManual(t, page), ""), got) {
			t.Errorf("%s does not show this report:\n%s", page, got)
		}
	}
}

func TestConfigsInTheManualLoad(t *testing.T) {
	for _, page := range []string{"README.md", "docs/config.md"} {
		samples := regexp.MustCompile("(?s)```toml\n(.*?)```").FindAllStringSubmatch(readManual(t, page), -1)
		if len(samples) == 0 {
			t.Errorf("%s has no sample", page)
		}
		for _, sample := range samples {
			if _, err := config.Parse([]byte(sample[1])); err != nil {
				t.Errorf("%s: %v in\n%s", page, err, sample[1])
			}
		}
	}
}
