package engine

import (
	"fmt"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/suggest"
	"revalidate/internal/workspace"
)

// wanted is the units of one check that a command is about.
type wanted struct {
	all   bool
	exact map[string]bool // spares matching many thousands of names one by one
	refs  []depgraph.Ref
	// named are the references that the user gave, each of which must match.
	named []depgraph.Ref
}

func (w *wanted) add(ref depgraph.Ref) {
	w.all, w.refs = w.all || ref.Unit == "", append(w.refs, ref)
}

func (w *wanted) addExact(unit string) {
	if w.exact == nil {
		w.exact = map[string]bool{}
	}
	w.exact[unit] = true
}

func (w *wanted) has(unit string) bool {
	file, _, _ := strings.Cut(unit, "#")
	return w.all || w.exact[unit] || w.exact[file] || slices.ContainsFunc(w.refs, func(r depgraph.Ref) bool { return r.Matches(unit) })
}

func (w *wanted) hiddenBy(u depgraph.Unit) bool {
	return u.Hides != "" && slices.ContainsFunc(w.refs, func(r depgraph.Ref) bool { return r.MayMeanHidden(u) })
}

// choose turns the options into the session's checks and commitments.
func (s *session) choose(w *world) error {
	if err := s.checkLabels(); err != nil {
		return err
	}
	s.byName = make(map[string]*checkRun, len(s.checks))
	want := func(ref depgraph.Ref) *checkRun {
		t := s.byName[ref.Check]
		if t == nil {
			t = &checkRun{check: s.checks[ref.Check]}
			s.byName[ref.Check] = t
		}
		t.wanted.add(ref)
		return t
	}
	everything := len(s.Names)+len(s.Tags) == 0
	for _, c := range s.config.Checks {
		if (everything || hasAny(c.Tags, s.Tags)) && !s.skips(s.checks[c.Name]) {
			want(depgraph.Ref{Check: c.Name})
		}
	}
	for _, name := range s.Names {
		ref := depgraph.ParseRef(name)
		switch commitment := s.config.Commitment(name); {
		case commitment != nil:
			for _, backing := range commitment.Checks {
				want(depgraph.ParseRef(backing))
			}
		case s.checks[ref.Check] != nil:
			t := want(ref)
			t.wanted.named = append(t.wanted.named, ref)
		default:
			return s.unknownName(ref.Check)
		}
	}
	s.chooseCommitments(everything)
	for _, t := range s.byName {
		t.selected = t.wanted
	}

	for _, name := range slices.Backward(s.order) {
		if t := s.byName[name]; t != nil {
			t.idle = s.skips(t.check) || t.Manual && len(t.wanted.named) == 0 && s.Gate == nil
			s.chooseNeeds(w, t, want)
		}
	}
	for _, name := range s.order {
		if t := s.byName[name]; t != nil {
			s.chosen = append(s.chosen, t)
		} else {
			s.skipped = append(s.skipped, name)
		}
	}
	return nil
}

func (s *session) chooseCommitments(everything bool) {
	for _, c := range s.config.Commitments {
		backed := !slices.ContainsFunc(c.Checks, func(ref string) bool {
			t := s.byName[depgraph.ParseRef(ref).Check]
			return t == nil || !t.wanted.all
		})
		if slices.Contains(s.Names, c.Name) || backed && (everything || len(s.Names) == 0 && len(c.Checks) > 0) {
			s.claims = append(s.claims, c.Name)
		} else {
			s.skipped = append(s.skipped, c.Name)
		}
	}
}

// chooseNeeds adds what t's units need. If only some are wanted, so are only their needs.
func (s *session) chooseNeeds(w *world, t *checkRun, want func(depgraph.Ref) *checkRun) {
	for _, producer := range t.producers {
		want(depgraph.Ref{Check: producer})
	}
	for _, need := range t.Needs {
		ref := depgraph.ParseRef(need)
		if !templated(need) {
			want(ref)
			continue
		}
		units, err := t.checker.Units(s.ctx, w)
		if err != nil || t.wanted.all {
			want(depgraph.Ref{Check: ref.Check, Unit: anyUnit(ref.Unit)})
			continue
		}
		for _, u := range units {
			if !t.wanted.has(u.Name) {
				continue
			}
			if s.byName[ref.Check] == nil || strings.ContainsAny(ref.Unit, "*?") {
				want(depgraph.Ref{Check: ref.Check, Unit: fill(ref.Unit, u, workspace.Escape)})
			}
			s.byName[ref.Check].wanted.addExact(fill(ref.Unit, u, verbatim))
		}
	}
}

func (s *session) skips(c *check) bool {
	return slices.Contains(s.Skip, c.Name) || hasAny(c.Tags, s.Skip)
}

func hasAny(have, want []string) bool {
	return slices.ContainsFunc(want, func(label string) bool { return slices.Contains(have, label) })
}

// checkLabels refuses a tag that no check has, which would otherwise select nothing and pass.
func (s *session) checkLabels() error {
	if len(s.Tags)+len(s.Skip) == 0 {
		return nil
	}
	var tags []string
	for _, c := range s.config.Checks {
		tags = append(tags, c.Tags...)
	}
	for _, tag := range s.Tags {
		if !slices.Contains(tags, tag) {
			return fmt.Errorf("no check has the tag %q%s", tag, nearest(tag, tags))
		}
	}
	labels := slices.Concat(tags, s.order)
	for _, label := range s.Skip {
		if !slices.Contains(labels, label) {
			return fmt.Errorf("no check has the tag or name %q%s", label, nearest(label, labels))
		}
	}
	return nil
}

// UnknownNameError says that no check or commitment has a name.
type UnknownNameError struct {
	Name  string
	known []string
}

func (e *UnknownNameError) Error() string {
	return fmt.Sprintf("no check or commitment is named %q%s", e.Name, nearest(e.Name, e.known))
}

func (e *Engine) unknownName(name string) error {
	names := slices.Clone(e.order)
	for _, c := range e.config.Commitments {
		names = append(names, c.Name)
	}
	return &UnknownNameError{name, names}
}

// nearest returns the end of a message that suggests other names.
func nearest(name string, names []string) string {
	if len(names) == 0 {
		return ""
	}
	return "; nearest: " + strings.Join(suggest.Nearest(name, names, 3), ", ")
}
