package harness

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// A Step is what each side of a race did after one change.
type Step struct {
	Project string `json:"project"`
	Name    string `json:"name"`
	// Since is the commit before the change. It is empty for a first run and a no-op.
	Since string            `json:"since,omitempty"`
	Flags []string          `json:"flags,omitempty"`
	Sides map[string]Result `json:"sides,omitempty"`
	// Reused lists the sides whose figures are from an earlier run.
	Reused []string `json:"reused,omitempty"`
	// Missed and Alarms are revalidate's [Differences]. PeerDiffers are the tests to which the peer gave another verdict.
	Missed      []string `json:"missed,omitempty"`
	Alarms      []string `json:"alarms,omitempty"`
	PeerDiffers []string `json:"peer_differs,omitempty"`
	// Load is the machine's load average over the last minute.
	Load float64 `json:"load,omitempty"`
	NoOp *NoOp   `json:"no_op,omitempty"`
}

// NoOp is what revalidate costs when nothing has changed, and how many tests it runs nonetheless.
type NoOp struct {
	Repeat
	Ran int `json:"ran"`
}

func (s *Step) compare(ours Report) {
	plain, ok := s.Sides[Plain]
	if !ok {
		return
	}
	if ours.Units != nil {
		s.Missed, s.Alarms = Differences(plain, ours)
	}
	for test, v := range s.Sides[Peer].Tests {
		if want := plain.verdict(test); want != "" && (v == Failed) != (want == Failed) {
			s.PeerDiffers = append(s.PeerDiffers, test)
		}
	}
	slices.Sort(s.PeerDiffers)
}

func (s Step) String() string {
	if n := s.NoOp; n != nil {
		return fmt.Sprintf("no-op: %.3f s CPU, %.3f s wall, %.0f MB, ran %d", n.CPU, n.Wall, n.Megabytes, n.Ran)
	}
	var parts []string
	for _, side := range []string{Plain, Peer, Ours} {
		if r, ok := s.Sides[side]; ok {
			part := fmt.Sprintf("%s %.2f s CPU, %.2f s wall, ran %d", s.label(side), r.CPU, r.Wall, r.Ran)
			if failed := len(r.With(Failed)) + len(r.Broken); failed > 0 {
				part += fmt.Sprintf(", %d failed", failed)
			} else if !r.OK && r.Ran > 0 {
				part += ", not passing"
			}
			parts = append(parts, part)
		}
	}
	return s.Name + ": " + strings.Join(parts, " | ") + named("MISSED", s.Missed) + named("FALSE ALARM", s.Alarms) + named("the peer differs on", s.PeerDiffers)
}

func (s Step) label(side string) string {
	if slices.Contains(s.Reused, side) {
		return side + " (earlier run)"
	}
	return side
}

// SummarizeSteps writes tables for each project, and returns [ErrWrongVerdict] if there was one.
// Of several steps that make the same change, only the last counts.
func SummarizeSteps(w io.Writer, steps []Step) (err error) {
	projects := map[string][]Step{}
	for _, s := range steps {
		others := slices.DeleteFunc(projects[s.Project], func(old Step) bool { return old.Name == s.Name && old.Since == s.Since })
		projects[s.Project] = append(others, s)
	}
	for _, project := range slices.Sorted(maps.Keys(projects)) {
		var changes []Step
		fmt.Fprintf(w, "\n## %s\n\n", project)
		for _, s := range projects[project] {
			wrong := len(s.Missed)+len(s.Alarms) > 0
			if wrong {
				err = ErrWrongVerdict
			}
			if s.Since != "" {
				changes = append(changes, s)
			}
			if s.Since == "" || wrong {
				fmt.Fprintf(w, "- %v\n", s)
			}
			if plain, ours := s.Sides[Plain], s.Sides[Ours]; s.Since == "" && plain.Wall > 0 && ours.Wall > 0 {
				fmt.Fprintf(w, "- first run, ours to %s: %.2fx CPU, %.2fx wall\n", s.label(Plain), ours.CPU/plain.CPU, ours.Wall/plain.Wall)
			}
		}
		if len(changes) > 0 {
			writeSums(w, changes)
			writeRatios(w, changes)
		}
	}
	return err
}

// having returns the steps in which all of the sides have figures.
func having(steps []Step, sides ...string) []Step {
	return slices.DeleteFunc(slices.Clone(steps), func(s Step) bool {
		return slices.ContainsFunc(sides, func(side string) bool { return s.Sides[side].Wall == 0 })
	})
}

func writeSums(w io.Writer, steps []Step) {
	TableHead(w, "Side | Changes | Tests run | CPU | Wall")
	for _, side := range []string{Plain, Peer, Ours} {
		var sum Result
		own := having(steps, side)
		for _, s := range own {
			sum.Add(s.Sides[side].Cost)
			sum.Ran += s.Sides[side].Ran
		}
		if len(own) > 0 {
			fmt.Fprintf(w, "| %s | %d | %d | %.1f s | %.1f s |\n", own[0].label(side), len(own), sum.Ran, sum.CPU, sum.Wall)
		}
	}
}

func writeRatios(w io.Writer, steps []Step) {
	TableHead(w, "Ratio | CPU: sum | median | worst | Wall: sum | median | worst")
	for _, pair := range [][2]string{{Ours, Plain}, {Ours, Peer}, {Peer, Plain}} {
		if both := having(steps, pair[:]...); len(both) > 0 {
			fmt.Fprintf(w, "| %s to %s | %s | %s |\n", both[0].label(pair[0]), both[0].label(pair[1]),
				ratios(both, pair, func(r Result) float64 { return r.CPU }), ratios(both, pair, func(r Result) float64 { return r.Wall }))
		}
	}
}

// ratios divides the first side's times by the second's: their sums, the median step, and the worst step with its name.
func ratios(steps []Step, pair [2]string, seconds func(Result) float64) string {
	ratio := func(s Step) float64 { return seconds(s.Sides[pair[0]]) / seconds(s.Sides[pair[1]]) }
	var each []float64
	var first, second float64
	for _, s := range steps {
		each = append(each, ratio(s))
		first, second = first+seconds(s.Sides[pair[0]]), second+seconds(s.Sides[pair[1]])
	}
	worst := slices.MaxFunc(steps, func(a, b Step) int { return cmp.Compare(ratio(a), ratio(b)) })
	return fmt.Sprintf("%.2fx | %.2fx | %.2fx (%.12s)", first/second, Median(each), ratio(worst), worst.Name)
}
