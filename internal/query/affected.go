package query

import (
	"context"
	"errors"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/engine"
	"revalidate/internal/result"
	"revalidate/internal/snapshot"
)

// AffectedSince returns what the changes since a base touch.
func AffectedSince(ctx context.Context, e *engine.Engine, base *snapshot.Base) (*result.Impact, error) {
	s, err := e.List(ctx)
	if err != nil {
		return nil, err
	}
	affected := summarize(s.Planner.ImpactSince(s.Snapshot, s.Plan, base))
	affected.Base = base.Commit.ID
	return affected, nil
}

// AffectedBy returns what an edit to some addresses would touch.
func AffectedBy(ctx context.Context, e *engine.Engine, addresses []string) (*result.Impact, error) {
	s, err := e.List(ctx)
	if err != nil {
		return nil, err
	}
	view := s.Snapshot.Files()
	var changes []depgraph.Change
	tree := regionEdits{s.Snapshot, map[string]bool{}}
	for _, address := range addresses {
		in := view.Resolve(address)
		matches, err := view.Matches(in)
		if err != nil {
			return nil, err
		} else if len(matches) == 0 {
			return nil, errors.New(view.Missing(in) + "\nfor a file that was removed, use --base")
		}
		for _, m := range matches {
			c := depgraph.Change{Path: m.Name, Kind: depgraph.Changed}
			if m.Selector != "" {
				c.Regions = []depgraph.Reason{{Kind: depgraph.Changed, Input: m.Address()}}
			} else {
				tree.wholeFiles[m.Name] = true
			}
			changes = append(changes, c)
		}
	}
	diff := depgraph.NewDiff(tree, func() []depgraph.Change { return changes }, nil, nil)
	// A check or a commitment is redefined if the addresses take in its table of the config.
	redefined := func(n depgraph.Node) bool {
		pointer := "/" + string(n.Kind) + "s/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(n.Name)
		is, _ := snapshot.Once(s.Snapshot, n, func() (bool, error) {
			return diff.Path(depgraph.Input{Kind: depgraph.Region, Name: config.FileName, Selector: pointer}) != nil, nil
		})
		return is
	}
	return summarize(s.Planner.Impact(s.Snapshot, s.Plan, diff, nil, redefined)), nil
}

// regionEdits is a snapshot for the question of what some edits would touch. A file stays where it
// is when a region of it is edited, so a fact that says only that it is there is left out.
type regionEdits struct {
	*snapshot.Snapshot
	// wholeFiles are the files that were named without a region. They may be about to go.
	wholeFiles map[string]bool
}

func (t regionEdits) Members(in depgraph.Input) []depgraph.Observation {
	present := depgraph.Present()
	return slices.DeleteFunc(slices.Clone(t.Snapshot.Members(in)), func(m depgraph.Observation) bool {
		return m.Input.Kind == depgraph.Fact && m.Digest == present && !t.wholeFiles[m.Input.Name]
	})
}

func summarize(impact *depgraph.Impact) *result.Impact {
	affected := &result.Impact{Regions: impact.Diff.Regions()}
	if len(affected.Regions) == 0 {
		return affected
	}
	affected.Units = impact.Units()
	for _, name := range impact.Plan.Commitments {
		if touch := impact.Commitment(name); touch.Path != nil {
			affected.Commitments = append(affected.Commitments, touch)
		}
	}
	return affected
}

// AllAffected returns every unit and commitment, for when it cannot be said what changed.
func AllAffected(ctx context.Context, e *engine.Engine, why string) (*result.Impact, error) {
	s, err := e.Status(ctx, engine.Options{})
	if err != nil {
		return nil, err
	}
	unknown := func(name string) depgraph.Touch {
		return depgraph.Touch{Name: name, Path: []string{name}, Unknown: true}
	}
	affected := &result.Impact{Everything: why}
	for _, u := range s.Units {
		affected.Units = append(affected.Units, unknown(u.Name()))
	}
	for _, c := range s.Commitments {
		affected.Commitments = append(affected.Commitments, unknown(c.Name))
	}
	return affected, nil
}
