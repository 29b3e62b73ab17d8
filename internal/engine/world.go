package engine

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/workspace"
)

// world is one view of the workspace together with the config and the tools.
// It is what depgraph decides on, and what checkers see.
type world struct {
	*session
	view  *workspace.View
	judge *depgraph.Judge
	once  sync.Map // any key to func() (any, error)
	// In the world of a commit, present answers for all that this does not record.
	commit  *workspace.Commit
	present *world
}

func (s *session) look(view *workspace.View) *world {
	w := &world{session: s, view: view}
	w.judge = depgraph.NewJudge(w)
	return w
}

// now returns a world that sees every change made so far.
func (s *session) now() *world { return s.look(s.ws.View()) }

// at returns the world of the files at a base, with today's config, tools and variables.
func (w *world) at(base *Base) *world {
	past := w.look(base.View)
	past.commit, past.present = base.at, w
	return past
}

func (w *world) Digest(in depgraph.Input) (depgraph.Digest, error) {
	if w.commit != nil && (in.Kind < depgraph.Fact || in.Kind == depgraph.Product) && !w.commit.Records(in) {
		return w.present.Digest(in)
	}
	switch in.Kind {
	case depgraph.Definition:
		if c := w.checks[in.Name]; c != nil {
			return c.definitionDigest(), nil
		}
		return depgraph.Digest{}, nil
	case depgraph.Tool:
		// Only a command that the config names today is run, never one that a receipt names.
		c := w.checks[depgraph.EncodeQualifier(in.Qualifier)]
		if c == nil || !slices.Contains(c.Tools, in.Name) {
			return depgraph.Digest{}, nil
		}
		return w.digestOnce(depgraph.Input{Name: in.Name, Selector: c.ownDir()}, func() (depgraph.Digest, error) { return w.identify(in.Name, c.ownDir()) })
	case depgraph.Product:
		return w.product(in)
	case depgraph.Fact, depgraph.Symbol, depgraph.Facts:
		if i := w.interpreter(in); i != nil {
			return w.digestOnce(in, func() (depgraph.Digest, error) { return i.Digest(w.ctx, w, in) })
		}
		return depgraph.Digest{}, errors.New("its checker is gone")
	}
	return w.view.Digest(in)
}

// interpreter returns the checker that an input belongs to, or nil.
func (w *world) interpreter(in depgraph.Input) checkers.Interpreter {
	key, _ := in.Qualifier.(depgraph.FactKey)
	if c := w.checks[key.Check]; c != nil {
		i, _ := c.checker.(checkers.Interpreter)
		return i
	}
	return nil
}

func (w *world) Once(key any, compute func() (any, error)) (any, error) {
	once, known := w.once.Load(key)
	if !known {
		once, _ = w.once.LoadOrStore(key, sync.OnceValues(compute))
	}
	return once.(func() (any, error))()
}

func (w *world) digestOnce(key depgraph.Input, compute func() (depgraph.Digest, error)) (depgraph.Digest, error) {
	d, err := w.Once(key, func() (any, error) { return compute() })
	return d.(depgraph.Digest), err
}

var _, _ checkers.Files = (*world)(nil), (*attempt)(nil)

func (w *world) Holds(r *depgraph.Receipt) bool { return w.judge.Holds(r) }

func (w *world) Derive(path, topic string, compute func([]byte) string) (string, error) {
	return w.view.Derive(path, topic, compute)
}

// onDisk reports whether the workspace digests inputs of this kind, and so has stamps for them.
func onDisk(kind depgraph.Kind) bool {
	return kind != depgraph.Definition && kind != depgraph.Tool && kind != depgraph.Env && kind < depgraph.Fact
}

// survey is Digest with the readings behind it.
func (w *world) survey(in depgraph.Input) (workspace.Survey, error) {
	if onDisk(in.Kind) {
		return w.view.Survey(in)
	}
	digest, err := w.Digest(in)
	return workspace.Survey{Digest: digest}, err
}

func (w *world) Members(in depgraph.Input) []depgraph.Observation {
	if c := w.checks[in.Name]; c != nil && in.Kind == depgraph.Definition {
		return c.definitionMembers()
	}
	if i := w.interpreter(in); i != nil && in.Kind == depgraph.Facts {
		return i.Members(w.ctx, w, in)
	}
	s, _ := w.survey(in) // what cannot be read has no members
	return s.Members()
}

func (w *world) Recall(d depgraph.Digest) ([]depgraph.Observation, bool) { return w.store.Members(d) }

func (w *world) Spans(in depgraph.Input) ([]depgraph.Span, error) { return w.view.Spans(in) }

func (w *world) Filler(path string) []depgraph.Span { return w.view.Filler(path) }

func (w *world) Root() string { return w.ws.Root() }

// missingError says that an address or glob matches nothing.
type missingError struct{ input, message string }

func (e *missingError) Error() string { return e.message }

func (w *world) Match(glob string) ([]depgraph.Unit, error) {
	var units []depgraph.Unit
	var in depgraph.Input
	if pattern, folders := strings.CutSuffix(glob, "/"); folders && !strings.Contains(pattern, "#") {
		in = depgraph.Input{Kind: depgraph.Listing, Name: pattern}
		dirs, err := w.view.Folders(pattern)
		if err != nil {
			return nil, err
		}
		for _, dir := range dirs {
			units = append(units, depgraph.Unit{
				Name:    dir,
				Subject: depgraph.Input{Kind: depgraph.Listing, Name: dir},
				Inputs:  []depgraph.Input{{Kind: depgraph.Glob, Name: workspace.Escape(dir) + "/**"}},
			})
		}
	} else {
		in = w.view.Resolve(glob)
		matches, err := w.view.Matches(in)
		if err != nil {
			return nil, err
		}
		units = make([]depgraph.Unit, len(matches))
		for i, m := range matches {
			units[i] = depgraph.Unit{Name: m.Address(), Subject: m, Inputs: matches[i : i+1 : i+1]}
		}
	}
	if len(units) == 0 {
		return nil, &missingError{glob, w.view.Missing(in)}
	}
	return units, nil
}
