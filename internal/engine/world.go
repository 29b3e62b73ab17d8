package engine

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/region"
	"revalidate/internal/workspace"
)

// world is one view of the workspace together with the config and the tools.
// It is what depgraph decides on, and what checkers see.
type world struct {
	*session
	view  *workspace.View
	judge *depgraph.Judge
	tools sync.Map // depgraph.Input to func() (depgraph.Digest, error)
}

func (s *session) look(view *workspace.View) *world {
	w := &world{session: s, view: view}
	w.judge = depgraph.NewJudge(w)
	return w
}

// now returns a world that sees every change made so far.
func (s *session) now() *world { return s.look(s.ws.View()) }

func (w *world) Digest(in depgraph.Input) (depgraph.Digest, error) {
	switch in.Kind {
	case depgraph.Definition:
		if c := w.checks[in.Name]; c != nil {
			return c.definitionDigest(), nil
		}
		return depgraph.Digest{}, nil
	case depgraph.Tool:
		// Only a command that the config names today is run, never one that a receipt names.
		c := w.checks[in.Filter]
		if c == nil || !slices.Contains(c.Tools, in.Name) {
			return depgraph.Digest{}, nil
		}
		key := depgraph.Input{Name: in.Name, Filter: c.ownDir()}
		once, _ := w.tools.LoadOrStore(key, sync.OnceValues(func() (depgraph.Digest, error) { return w.identify(in.Name, c.ownDir()) }))
		return once.(func() (depgraph.Digest, error))()
	}
	return w.view.Digest(in)
}

// survey is Digest with the readings behind it.
func (w *world) survey(in depgraph.Input) (workspace.Survey, error) {
	if in.Kind != depgraph.Definition && in.Kind != depgraph.Tool {
		return w.view.Survey(in)
	}
	digest, err := w.Digest(in)
	s := workspace.Survey{Digest: digest}
	if c := w.checks[in.Name]; c != nil && in.Kind == depgraph.Definition {
		for _, key := range c.definitionMembers() {
			s.Readings = append(s.Readings, workspace.Reading{Observation: key})
		}
	}
	return s, err
}

func (w *world) Members(in depgraph.Input) []depgraph.Observation {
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

func (w *world) Excerpt(in depgraph.Input) (checkers.Excerpt, error) {
	if in.Selector == "" {
		data, err := w.view.Content(in.Name)
		text, notText := region.Decode(data)
		if notText != nil {
			text = data
		}
		return checkers.Excerpt{Text: text, Part: data, FirstLine: 1}, err
	}
	doc, err := w.view.Document(in.Name)
	if err != nil {
		return checkers.Excerpt{}, err
	}
	r, err := doc.Find(in.Selector)
	if _, missing := errors.AsType[*region.NotFoundError](err); missing {
		return checkers.Excerpt{}, &missingError{in.String(), w.view.Missing(in)}
	}
	if err != nil {
		return checkers.Excerpt{}, workspace.InFile(in.Name, err)
	}
	return checkers.Excerpt{Text: doc.Text(r), Part: doc.Part(r), FirstLine: r.StartLine}, nil
}
