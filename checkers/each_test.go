package checkers

import (
	"strings"
	"testing"

	"revalidate/internal/workspace"
	"revalidate/internal/workspace/workspacetest"
)

type filesOnly struct {
	Workspace
	view *workspace.View
}

func (f filesOnly) Files() *workspace.View { return f.view }

func TestEach(t *testing.T) {
	w := filesOnly{view: workspacetest.New(t, "a.md", "# One\n# Two\n", "b.md", "", "pkg/x[1]/f", "").View()}
	for glob, want := range map[string]string{
		"*.md":   "a.md on a.md; b.md on b.md",
		"a.md#*": "a.md#one on a.md#one; a.md#two on a.md#two",
		"pkg/*/": `pkg/x[1] on pkg/x\[1\]/**`,
		"*.txt":  "*.txt matches nothing; nearest: a.md, b.md, pkg",
		"no/*/":  "no/*/ matches no folder; nearest: pkg/x[1]",
	} {
		units, err := Each(w, glob)
		var got []string
		for _, u := range units {
			got = append(got, u.Name+" on "+u.Inputs[0].String())
		}
		if err != nil {
			got = append(got, err.Error())
		}
		if strings.Join(got, "; ") != want {
			t.Errorf("%s: %q", glob, got)
		}
	}
}
