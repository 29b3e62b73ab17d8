package depgraph

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Shard is one of several machines that divide the stale units among them. The zero value is none.
type Shard struct {
	// Index counts from 1.
	Index, Count int
}

// maxShards is far more than any CI service starts for one job.
const maxShards = 10_000

// ParseShard reads "I/N".
func ParseShard(text string) (Shard, error) {
	left, right, _ := strings.Cut(text, "/")
	index, _ := strconv.Atoi(left) // what is no number is out of range
	count, _ := strconv.Atoi(right)
	if index < 1 || index > count || count > maxShards {
		return Shard{}, fmt.Errorf("write I/N with I from 1 to N and N up to %d, such as 2/4 for the second of four", maxShards)
	}
	return Shard{index, count}, nil
}

func (s Shard) String() string {
	if s.Count == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.Index, s.Count)
}

const shardOrigin = "shard "

// Origin returns what the shard's receipts say of where they came from. files digests the workspace.
func (s Shard) Origin(files Digest) string {
	return fmt.Sprintf("%s%s (files %x)", shardOrigin, s, files[:6])
}

// ShardOf returns the part of a receipt's origin that names a shard, or "".
func ShardOf(r *Receipt) string {
	if shard, _, found := strings.Cut(r.Origin, ")"); found && strings.HasPrefix(shard, shardOrigin) {
		return shard + ")"
	}
	return ""
}

// SameSplit reports whether a receipt is from the shard with this origin, or from another that divided the same files in as many parts.
func SameSplit(origin string, r *Receipt) bool {
	_, split, _ := strings.Cut(origin, "/")
	return strings.HasSuffix(ShardOf(r), "/"+split)
}

// job is the stale units that have to run on one machine.
type job struct {
	name  string
	time  time.Duration
	needs map[*job]bool
	// isNeeded says that another job has it among its needs.
	isNeeded bool
}

// jobName is the same for the units of a group, and for all those of the checks that share a lock.
func (c *CheckPlan) jobName(u *UnitPlan) string {
	switch {
	case c.Lock != "":
		return "lock\x00" + c.Lock
	case u.Group != "":
		return "group\x00" + c.Name + "\x00" + u.Group
	}
	return "unit\x00" + c.Name + "\x00" + u.Name
}

// elsewhere reports whether a unit is another shard's to run. One that was not stale at the split runs wherever it comes to be.
func (c *CheckPlan) elsewhere(u *UnitPlan) bool {
	if c.Share == nil {
		return false
	}
	mine, given := c.Share[c.jobName(u)]
	return !mine && (given || u.State() == Blocked)
}

// Split divides the stale units, and lets only those of one shard run. It depends on nothing but the plan and on
// took, which says how long a unit last ran, or 0. A stale unit that others need runs on each shard that has one of those.
func (p *Plan) Split(shard Shard, took func(*CheckPlan, *UnitPlan) time.Duration) {
	jobs := p.jobs(took)
	// missing returns what a shard would have to add in order to run a job, and the time of that.
	missing := func(j *job, has map[string]bool) (names map[string]bool, total time.Duration) {
		names = map[string]bool{}
		for queue := []*job{j}; len(queue) > 0; queue = queue[1:] {
			if next := queue[0]; !has[next.name] && !names[next.name] {
				names[next.name], total, queue = true, total+next.time, slices.AppendSeq(queue, maps.Keys(next.needs))
			}
		}
		return names, total
	}
	// The longest go first, each to the shard that would then end soonest. Those that others need come along with them.
	rank := make(map[*job]time.Duration, len(jobs))
	for _, j := range jobs {
		if !j.isNeeded {
			_, rank[j] = missing(j, nil)
		}
	}
	slices.SortFunc(jobs, func(a, b *job) int { return cmp.Or(cmp.Compare(rank[b], rank[a]), cmp.Compare(a.name, b.name)) })
	shares, loads, given := make([]map[string]bool, shard.Count), make([]time.Duration, shard.Count), map[string]bool{}
	for i := range shares {
		shares[i] = map[string]bool{}
	}
	for _, j := range jobs {
		if given[j.name] {
			continue
		}
		ends := make([]time.Duration, shard.Count)
		for i := range shares {
			_, more := missing(j, shares[i])
			ends[i] = loads[i] + more
		}
		best := slices.Index(ends, slices.Min(ends))
		names, _ := missing(j, shares[best])
		loads[best] = ends[best]
		maps.Copy(shares[best], names)
		maps.Copy(given, names)
	}
	for name := range given {
		given[name] = shares[shard.Index-1][name]
	}
	for c := range p.All() {
		c.Share = given
	}
}

// jobs returns one for each name among the units that are to run.
func (p *Plan) jobs(took func(*CheckPlan, *UnitPlan) time.Duration) []*job {
	byName, of := map[string]*job{}, map[*UnitPlan]*job{}
	for c := range p.All() {
		usual := c.usualTime(took)
		for u := range c.Runnable() {
			name := c.jobName(u)
			if byName[name] == nil {
				byName[name] = &job{name: name, needs: map[*job]bool{}}
			}
			of[u] = byName[name]
			of[u].time += cmp.Or(took(c, u), usual)
		}
	}
	for c := range p.All() {
		// One job of no length stands for what all the check's units need.
		common := &job{name: "needs\x00" + c.Name, needs: map[*job]bool{}}
		for _, need := range c.Needs {
			if ref := ParseRef(need); !IsTemplate(need) && c.HasWork() {
				common.need(of, p.Checks[ref.Check].Matching(ref))
			}
		}
		for u := range c.Runnable() {
			for _, need := range c.Needs {
				if of[u].needs[common] = true; IsTemplate(need) {
					_, needed := p.fillNeed(ParseRef(need), u.Unit)
					of[u].need(of, needed)
				}
			}
			for _, step := range u.Needs {
				of[u].need(of, []*UnitPlan{c.Find(step)})
			}
		}
	}
	return slices.Collect(maps.Values(byName))
}

// need adds the jobs of those units that have one.
func (j *job) need(of map[*UnitPlan]*job, units []*UnitPlan) {
	for _, u := range units {
		if needed := of[u]; needed != nil && needed != j {
			j.needs[needed], needed.isNeeded = true, true
		}
	}
}

// usualTime is what a unit is taken to need that has never run: the mean of those of its check that have, or else a second.
func (c *CheckPlan) usualTime(took func(*CheckPlan, *UnitPlan) time.Duration) time.Duration {
	var total, known time.Duration
	for i := range c.Units {
		if d := took(c, &c.Units[i]); d > 0 {
			total, known = total+d, known+1
		}
	}
	if known == 0 {
		return time.Second
	}
	return total / known
}
