package spec

import (
	"path"
	"strings"
	"testing"
)

func TestDiscover(t *testing.T) {
	content := func(file string) []byte {
		switch {
		case strings.Contains(file, "empty"):
			return []byte("# Nothing yet\n")
		case strings.Contains(file, "single"):
			return []byte("- REQ-1: Lend\n")
		case path.Ext(file) == ".feature":
			return []byte("Feature: A\n Scenario: B\n")
		}
		return []byte("- REQ-1: Lend\n- REQ-2: Return\n")
	}
	for paths, want := range map[string]string{
		"specs/001-empty/spec.md specs/002-a/spec.md specs/002-a/plan.md specs/002-a/checklists/requirements.md": "specs/*/spec.md",
		"specs/empty/spec.md single-spec.md README.md CHANGELOG.md docs/adr.md spec-template.md main.go":         "",
		".specify/templates/spec.md vendor/a/specs/b/spec.md testdata/a.feature web/fixtures/features/a.feature": "",
		"specs/a/spec.md specs/_template/spec.md":                                                                "specs/*/spec.md !specs/_template/**",
		"web/.kiro/specs/templates/requirements.md .kiro/specs/b/bugfix.md":                                      ".kiro/specs/*/bugfix.md web/.kiro/specs/*/requirements.md",
		"openspec/changes/a/specs/b/spec.md openspec/changes/archive/c/specs/b/spec.md openspec/requirements.md": "openspec/**/specs/**/spec.md",
		"openspec/changes/archive/c/specs/b/spec.md":                                                             "",
		"features/a/b.feature features/fixtures/c.feature features/fixtures/d.feature e2e/e.feature":             "e2e/*.feature features/**/*.feature !features/fixtures/**",
		".planning/REQUIREMENTS.md docs/requirements/fees.md [old]/prd.md":                                       `.planning/REQUIREMENTS.md \[old\]/prd.md docs/requirements/fees.md`,
	} {
		if got := strings.Join(Discover(strings.Fields(paths), content), " "); got != want {
			t.Errorf("%s:\ngot  %q\nwant %q", paths, got, want)
		}
	}
}
