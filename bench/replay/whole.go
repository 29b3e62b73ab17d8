package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"revalidate/bench/harness"
)

// timeWholeConfig times the config that init writes before the first commit, beside all the project's own commands.
// Each side keeps the caches of its tools from one commit to the next.
func timeWholeConfig(commits []harness.Commit) {
	plain, ours := project.NewCopy(harness.Plain), project.NewCopy(harness.Ours)
	project.SeparateCaches(commits[0].Parent, plain, ours)
	for _, side := range []*harness.Copy{plain, ours} {
		side.Env = append(side.Env, "GOLANGCI_LINT_CACHE="+filepath.Join(side.Home, "golangci-lint"))
		side.Switch(commits[0].Parent)
	}
	fmt.Print(ours.Output(project.Binary, "init"))

	var plainSum, ourSum harness.Cost
	differs := false
	for i, c := range append([]harness.Commit{{ID: commits[0].Parent}}, commits...) {
		plain.Switch(c.ID)
		ours.Switch(c.ID)
		plainCost, plainPasses := runOwn(plain)
		var output bytes.Buffer
		o := ours.Run(&output, project.Binary, "run", "--json")
		fmt.Printf("%s  own %6.2f s, passes: %-5t  ours %6.2f s, passes: %-5t  %s\n", c.ID, plainCost.CPU, plainPasses, o.CPU, o.Code == 0, whatRan(output.Bytes()))
		if differs = differs || plainPasses != (o.Code == 0); i > 0 {
			plainSum.Add(plainCost)
			ourSum.Add(o.Cost)
		}
	}
	fmt.Printf("CPU of %d commits, without the first run: own %.1f s, ours %.1f s, ratio %.2f\n", len(commits), plainSum.CPU, ourSum.CPU, ourSum.CPU/plainSum.CPU)
	if differs {
		harness.Check(harness.ErrWrongVerdict)
	}
}

// runOwn goes on after a command fails, as revalidate does after a check.
func runOwn(side *harness.Copy) (sum harness.Cost, passes bool) {
	passes = true
	for _, command := range own {
		o := side.Run(io.Discard, "sh", "-c", command)
		sum.Add(o.Cost)
		passes = passes && o.Code == 0
	}
	return sum, passes
}

// whatRan sums up a run's JSON by check: how many units ran, for how many seconds, and how many do not pass.
func whatRan(output []byte) (text string) {
	var report struct {
		Units []struct {
			Check, State string
			Ran          bool
			Duration     float64 `json:"duration_ms"`
		}
	}
	harness.Check(json.Unmarshal(output, &report))
	ran, seconds, bad := map[string]int{}, map[string]float64{}, map[string]int{}
	for _, u := range report.Units {
		if u.Ran {
			ran[u.Check]++
			seconds[u.Check] += u.Duration / 1000
		}
		if u.State == "failed" || u.State == "error" {
			bad[u.Check]++
		}
	}
	for _, check := range slices.Sorted(maps.Keys(ran)) {
		text += fmt.Sprintf("%s %d in %.1f s; ", check, ran[check], seconds[check])
	}
	for _, check := range slices.Sorted(maps.Keys(bad)) {
		text += fmt.Sprintf("%s fails %d; ", check, bad[check])
	}
	return text
}
