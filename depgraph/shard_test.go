package depgraph

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// randomPlan has groups, steps, a lock and needs. times has how long each unit takes.
func randomPlan(seed uint64) (p *Plan, times map[Ref]time.Duration) {
	random := rand.New(rand.NewPCG(seed, 0))
	p, times = &Plan{Checks: map[string]*CheckPlan{}}, map[Ref]time.Duration{}
	for n := range 1 + random.IntN(4) {
		c := &CheckPlan{Name: fmt.Sprint("c", n), Lock: []string{"", "", "", "db"}[random.IntN(4)]}
		if n > 0 && random.IntN(3) == 0 {
			c.Needs = []string{"c0"}
		}
		for i := range 1 + random.IntN(9) {
			u := UnitPlan{Unit: Unit{Name: fmt.Sprint("u", i), Group: []string{"", "g", "h"}[random.IntN(3)]}, Decision: Decision{State: []State{Stale, Stale, Passed}[random.IntN(3)]}}
			if i > 0 && random.IntN(4) == 0 {
				u.Needs = []string{"u0"}
			}
			c.Units, times[Ref{c.Name, u.Name}] = append(c.Units, u), time.Duration(random.IntN(4))*time.Second
		}
		p.Order, p.Checks[c.Name] = append(p.Order, c.Name), c
	}
	return p, times
}

func refsToRun(p *Plan) (all []Ref) {
	for c := range p.All() {
		for u := range c.Runnable() {
			all = append(all, Ref{c.Name, u.Name})
		}
	}
	return all
}

func TestShardsRunEveryStaleUnitWithAllThatItNeeds(t *testing.T) {
	for seed := range uint64(300) {
		whole, _ := randomPlan(seed)
		count, ran := 1+int(seed%5), map[Ref]int{}
		for index := 1; index <= count; index++ {
			p, times := randomPlan(seed)
			p.Split(Shard{index, count}, func(c *CheckPlan, u *UnitPlan) time.Duration { return times[Ref{c.Name, u.Name}] })
			here := refsToRun(p)
			for _, ref := range here {
				ran[ref]++
				c := p.Checks[ref.Check]
				u := c.Find(ref.Unit)
				for _, other := range refsToRun(whole) {
					oc := p.Checks[other.Check]
					together := c.Lock != "" && c.Lock == oc.Lock || slices.Contains(c.Needs, other.Check) ||
						c == oc && (slices.Contains(u.Needs, other.Unit) || u.Group != "" && u.Group == oc.Find(other.Unit).Group)
					if together && !slices.Contains(here, other) {
						t.Fatalf("seed %d: shard %d has %v without %v", seed, index, ref, other)
					}
				}
			}
		}
		for _, ref := range refsToRun(whole) {
			c := whole.Checks[ref.Check]
			mayBeNeeded := ref.Check == "c0" || c.Lock != "" || ref.Unit == "u0" || c.Find(ref.Unit).Group != ""
			if ran[ref] == 0 || ran[ref] > 1 && !mayBeNeeded {
				t.Fatalf("seed %d: %v ran %d times", seed, ref, ran[ref])
			}
		}
	}
}

func TestShardsOfOtherFilesAreToldApart(t *testing.T) {
	files, others := Digest{1, 2, 3}, Digest{1, 2, 4}
	origin := Shard{1, 2}.Origin(files)
	if !SameSplit(origin, &Receipt{Origin: Shard{2, 2}.Origin(files)}) {
		t.Error("two shards of the same files are taken to be unrelated")
	}
	if other := (Shard{2, 2}).Origin(others); SameSplit(origin, &Receipt{Origin: other}) {
		t.Errorf("%q and %q are taken to be of the same files", origin, other)
	}
}
