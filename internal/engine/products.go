package engine

import (
	"slices"

	"revalidate/depgraph"
	"revalidate/internal/workspace"
)

// What a check writes is no input of it. But if a build is needed by a test
// that reads what it left behind, the build's receipt from before an undone
// edit must not stand while the later build's files lie there. So for a check
// that others need, those files count as outputs although nobody declared them.

// inOrder is the digest of a product that is as its check left it, or that nothing reads.
var inOrder = depgraph.SumFields("in order")

// products adds to t the files that a process made.
func (w *witness) products(t *testimony, r *reads) {
	if len(w.check.users) == 0 {
		return
	}
	for _, rel := range r.replaced {
		if content, err := w.after.view.Digest(depgraph.Input{Kind: depgraph.File, Name: rel}); err == nil {
			t.add(depgraph.Input{Kind: depgraph.Product, Name: rel, Qualifier: depgraph.Built{Check: w.check.Name, Content: content}}, inOrder)
		}
	}
}

func (w *world) product(in depgraph.Input) (depgraph.Digest, error) {
	built, _ := in.Qualifier.(depgraph.Built)
	if c := w.checks[built.Check]; c == nil || !w.consumed(c)(in.Name) {
		return inOrder, nil
	}
	now, err := w.view.Digest(depgraph.Input{Kind: depgraph.File, Name: in.Name})
	if now == built.Content {
		return inOrder, err
	}
	return now, err
}

// consumed returns a test of whether a check that waits for c, however indirectly, declares a path or last looked at it.
func (w *world) consumed(c *check) func(rel string) bool {
	test, _ := w.Once(c, func() (any, error) {
		users, read, seen := slices.Clone(c.users), map[string]bool{}, map[depgraph.Digest]bool{}
		note := func(observations []depgraph.Observation) {
			for _, o := range observations {
				if o.Input.Kind == depgraph.File || o.Input.Kind == depgraph.Stat {
					read[o.Input.Name] = true
				}
			}
		}
		for i := 0; i < len(users); i++ {
			shelf := w.store.Load(users[i].Name)
			for _, unit := range shelf.Units() {
				r := newest(shelf.History(unit))
				if r == nil {
					continue
				}
				note(r.Inputs)
				for _, m := range r.Shared {
					if !seen[m.Digest] {
						seen[m.Digest] = true
						note(m.Observations)
					}
				}
			}
			for _, next := range users[i].users {
				if !slices.Contains(users, next) {
					users = append(users, next)
				}
			}
		}
		return func(rel string) bool {
			return read[rel] || slices.ContainsFunc(users, func(user *check) bool { return user.declares(w.view, workspace.Escape(rel)) })
		}, nil
	})
	return test.(func(string) bool)
}
