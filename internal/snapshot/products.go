package snapshot

import (
	"slices"

	"revalidate/depgraph"
	"revalidate/internal/inputs"
	"revalidate/internal/project"
)

// A product is a file that a check wrote without declaring it. It is no input of
// that check. But suppose that a test needs a build and reads its files, and an
// edit is made and undone. The build's first receipt must not stand while the
// second build's files lie there. So a product counts while another check reads it.

// ProductIntact is the digest of a product that is as its check left it, or that no check reads.
func ProductIntact() depgraph.Digest { return depgraph.SumFields("in order") }

func (s *Snapshot) product(in depgraph.Input) (depgraph.Digest, error) {
	built, _ := in.Qualifier.(depgraph.Built)
	if c := s.Source.Project.Checks[built.Check]; c == nil || !s.readByUsers(c)(in.Name) {
		return ProductIntact(), nil
	}
	now, err := s.view.Digest(depgraph.Input{Kind: depgraph.File, Name: in.Name})
	if now == built.Content {
		return ProductIntact(), err
	}
	return now, err
}

// readByUsers returns a test of whether a check that waits for c, however indirectly, declares a path or last looked at it.
func (s *Snapshot) readByUsers(c *project.Check) func(rel string) bool {
	test, _ := Once(s, c, func() (func(string) bool, error) {
		users, read := slices.Clone(c.Users), map[string]bool{}
		note := depgraph.VisitOnce(func(o depgraph.Observation) {
			if o.Input.Kind == depgraph.File || o.Input.Kind == depgraph.Stat {
				read[o.Input.Name] = true
			}
		})
		seen := map[*project.Check]bool{}
		for i := 0; i < len(users); i++ {
			stored := s.Source.Store.Load(users[i].Name)
			for _, unit := range stored.Units() {
				note(depgraph.Newest(stored.History(unit)))
			}
			for _, next := range users[i].Users {
				if !seen[next] {
					seen[next], users = true, append(users, next)
				}
			}
		}
		return func(rel string) bool {
			return read[rel] || slices.ContainsFunc(users, func(user *project.Check) bool { return inputs.MayRead(s.view, user.Check, depgraph.Escape(rel)) })
		}, nil
	})
	return test
}
