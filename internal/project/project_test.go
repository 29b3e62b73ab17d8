package project

import (
	"slices"
	"strings"
	"testing"

	"revalidate/checkers"
	"revalidate/checkers/builtin"
	"revalidate/depgraph"
	"revalidate/internal/workspace/workspacetest"
)

func load(t *testing.T, config string) (*Project, error) {
	return Load(workspacetest.New(t, "revalidate.toml", config))
}

func TestOrderAndGraph(t *testing.T) {
	p, err := load(t, `
checks.a-test = {run = "true", inputs = ["dist/*"], needs = ["b-lint"]}
checks.b-lint = {run = "true"}
checks.c-build = {run = "true", outputs = ["dist/app"]}
commitments.k = {statement = "It works.", checks = ["a-test"]}`)
	if err != nil {
		t.Fatal(err)
	}
	if test := p.Checks["a-test"]; !slices.Equal(p.Order, []string{"b-lint", "c-build", "a-test"}) || !slices.Equal(test.Producers, []string{"c-build"}) || !slices.Equal(p.Checks["b-lint"].Users, []*Check{test}) {
		t.Errorf("order %v, producers %v", p.Order, test.Producers)
	}
	var viaOutputs []string
	for _, e := range p.Graph().From(depgraph.Node{Kind: depgraph.CheckNode, Name: "a-test"}) {
		if e.ReadsOutputs {
			viaOutputs = append(viaOutputs, e.To.Name)
		}
	}
	dependents := p.Graph().Dependents(depgraph.Node{Kind: depgraph.CheckNode, Name: "b-lint"})
	if !slices.Equal(viaOutputs, []string{"c-build"}) || len(dependents) != 2 || dependents[1].Name != "k" {
		t.Errorf("reads the outputs of %v; dependents %v", viaOutputs, dependents)
	}
}

func TestErrors(t *testing.T) {
	for config, want := range map[string]string{
		`checks.a = {use = "pytset"}`: `revalidate.toml:1: check "a" uses unknown checker "pytset"` + "\n  use one of pytest, ",
		"checks.a = {run = 'true', needs = ['b'], outputs = ['x']}\nchecks.b = {run = 'true', inputs = ['x']}": `revalidate.toml:1: checks form a cycle: a -> b -> a` +
			"\n" + `  remove one of these links: "a" needs "b" (line 1), "b" reads the outputs of "a" (line 2)`,
	} {
		if _, err := load(t, config); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestWhatChangesADefinition(t *testing.T) {
	definition := func(keys string) Definition {
		p, err := load(t, "[checks.c]\nuse = 'links'\ninputs = ['*.md']\n"+keys)
		if err != nil {
			t.Fatal(err)
		}
		return p.Checks["c"].Definition()
	}
	plain := definition("env = ['A', 'B']")
	if definition("env = ['B', 'A']\ntimeout = '1s'\ntags = ['x']\nretries = 1").Digest() != plain.Digest() {
		t.Error("a key that only schedules changed it")
	}
	if changes := depgraph.Compare(plain.Members(), definition("env = ['A']").Members()); len(changes) != 1 || changes[0].Input != "definition:env" {
		t.Errorf("changes: %v", changes)
	}
	links := &builtin.Kinds[slices.IndexFunc(builtin.Kinds, func(k checkers.Kind) bool { return k.Name == "links" })]
	links.Revision++
	defer func() { links.Revision-- }()
	if definition("env = ['A', 'B']").Digest() == plain.Digest() {
		t.Error("a new revision of the checker left it the same")
	}
}
