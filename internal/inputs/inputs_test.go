package inputs

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/stamp"
	"revalidate/internal/trace"
	"revalidate/internal/workspace/workspacetest"
)

func spell(inputs []depgraph.Input) string {
	var words []string
	for _, in := range inputs {
		parts := []string{in.String()}
		for rule, excluded := range in.Rules() {
			if rule == depgraph.ExcludeGlob {
				parts = append(parts, "!"+excluded)
			}
		}
		words = append(words, strings.Join(parts, " "))
	}
	return strings.Join(words, ", ")
}

func TestDeclared(t *testing.T) {
	view := workspacetest.New(t, "src/a[1].c", "", "src/a[1].c.h", "").View()
	subject := depgraph.Input{Kind: depgraph.File, Name: "src/a[1].c"}
	unit := depgraph.Unit{Name: subject.Name, Subject: subject, Inputs: []depgraph.Input{subject}}
	for _, c := range []struct {
		check        config.Check
		unitPerInput bool
		common, own  string
	}{
		{config.Check{Inputs: []string{"Makefile", "{file}.h"}, Env: []string{"CC"}, Tools: []string{"cc -v"}}, false, "Makefile, env:CC, tool:cc -v", "src/a[1].c, src/a[1].c.h"},
		{config.Check{Inputs: []string{"src/*", "!src/old*"}, Outputs: []string{"out/*"}}, false, "src/* !out/* !src/old*, out/*", "src/a[1].c"},
		{config.Check{Inputs: []string{"**", "!docs/**", "docs/api/*"}}, false, "** !docs/**, docs/api/*", "src/a[1].c"},
		{config.Check{Inputs: []string{"src/*", "!{file}"}}, false, "", `src/a[1].c, src/* !src/a\[1\].c`},
		{config.Check{Inputs: []string{"src/*"}}, true, "", "src/a[1].c"},
	} {
		own, err := OfUnit(view, &c.check, unit, Reading{UnitPerInput: c.unitPerInput})
		if common := spell(OfCheck(view, &c.check, Reading{UnitPerInput: c.unitPerInput}).List()); common != c.common || spell(own.List()) != c.own || err != nil {
			t.Errorf("%v: %q and %q, %v", c.check.Inputs, common, spell(own.List()), err)
		}
	}
	if _, err := OfUnit(view, &config.Check{Inputs: []string{"{dir}/../../x"}}, unit, Reading{}); err == nil {
		t.Error("a template led out of the workspace")
	}
}

func TestMayRead(t *testing.T) {
	view := workspacetest.New(t, ".gitignore", "dist\n").View()
	for entries, want := range map[string]bool{
		"dist/app.js": true, "dist/**": true, "dist/{file}": true, "src/**": false,
		"**/*.js":         false, // git ignores the output
		"dist/** !dist/*": false,
	} {
		if got := MayRead(view, &config.Check{Inputs: strings.Fields(entries)}, "dist/*.js"); got != want {
			t.Errorf("%s: %v", entries, got)
		}
	}
}

func TestFromTrace(t *testing.T) {
	ws := workspacetest.New(t, ".gitignore", "*.cache\n", "golden", "", "made/x", "", "out", "", "read", "", "state.cache", "", "sub/x", "")
	file, folder := stamp.Stamp{Kind: stamp.File, Sum: 1}, stamp.Stamp{Kind: stamp.Folder}
	accesses := []trace.Access{
		{Path: ".revalidate/index", Looked: trace.Read, First: file},
		{Path: "absent", Looked: trace.Stat},
		{Path: "golden", Looked: trace.Stat, Changed: trace.Write, Replaced: true},
		{Path: "made", Changed: trace.Write},
		{Path: "made/x", Changed: trace.Write, Replaced: true},
		{Path: "out", Looked: trace.Read, First: file},
		{Path: "read", Looked: trace.Read, First: file},
		{Path: "state.cache", Looked: trace.Read, Changed: trace.Write, First: file},
		{Path: "sub", Looked: trace.List, First: folder},
		{Path: "sub/x", Looked: trace.Stat, First: file},
	}
	for i := range accesses {
		accesses[i].Path = ws.Absolute(accesses[i].Path)
	}
	reads := func(traced *Traced) (words []string) {
		for _, r := range traced.Reads {
			words = append(words, fmt.Sprint(r.Kind, " ", r.Name))
		}
		return words
	}
	traced := FromTrace(ws.View(), "", accesses, func(rel string) bool { return rel == "out" })
	if got := reads(traced); !slices.Equal(got, []string{"stat absent", "file read", "listing sub", "stat sub/x"}) {
		t.Errorf("reads: %q", got)
	}
	if left := reads(&Traced{Reads: traced.Left}); !slices.Equal(left, []string{"stat golden", "stat state.cache"}) || !slices.Equal(traced.Replaced, []string{"golden", "made/x"}) {
		t.Errorf("left %q, replaced %q", left, traced.Replaced)
	}
	if !traced.Owns("made/later") || !traced.Owns("state.cache") || traced.Owns("read") {
		t.Error("wrong answer on what is the check's own")
	}
	part := traced.Narrow(func(rel string, _ depgraph.Kind) depgraph.Kind {
		return map[string]depgraph.Kind{"read": depgraph.Stat}[rel]
	})
	if got := reads(part); !slices.Equal(got, []string{"stat read"}) || len(part.Left) > 0 || len(traced.Reads) != 4 {
		t.Errorf("narrowed: %q, left %v", got, part.Left)
	}
}

func TestWhatCountsAsAProgram(t *testing.T) {
	for path, want := range map[string]bool{
		"/lib/libc.so.6": true, "/lib/a.so": true, "/etc/ld.so.cache": false, "/x/node_modules/y/package.json": true, "/x/package.json": false, "/etc/hosts": false,
	} {
		if got := isProgram(&trace.Access{Path: path, Looked: trace.Read, First: stamp.Stamp{Kind: stamp.File}}); got != want {
			t.Errorf("%s: %v", path, got)
		}
	}
}
