// Package agree is the checker for regions that must state the same value or text.
package agree

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"revalidate/checkers"
	"revalidate/checkers/internal/inspect"
	"revalidate/checkers/internal/options"
	"revalidate/depgraph"
	"revalidate/internal/region"
)

type checker struct {
	inspect.Checker
	patterns []*regexp.Regexp
	numbers
}

// New returns the checker for use = "agree".
func New(spec checkers.Spec) (checkers.Checker, error) {
	o := options.OverFiles("agree", spec)
	c := &checker{patterns: o.Patterns("pattern"), numbers: readNumbers(o)}
	if !spec.HasInputs {
		o.Refuse("each", "gives regions, but nothing for them to agree with", "name their source in inputs")
	}
	c.Checker = inspect.Checker{Spec: spec, Judge: c.judge}
	return c, o.Err()
}

func (c *checker) Units(ctx context.Context, w checkers.Workspace) ([]depgraph.Unit, error) {
	if c.Spec.Each == "" {
		return []depgraph.Unit{{}}, nil
	}
	return c.Checker.Units(ctx, w)
}

// statement is one value that a region states.
type statement struct {
	passage *inspect.Passage
	text    string
	offset  int
}

func extensionIn(list string, in depgraph.Input) bool {
	return slices.Contains(strings.Fields(list), strings.ToLower(path.Ext(in.Name)))
}

// quotes reports whether a region is of the kind that repeats what is settled elsewhere.
func quotes(in depgraph.Input) bool {
	return region.IsMarkdown(in.Name) || extensionIn(".docx .pptx .html .htm .svg .txt .rst .tex .ipynb", in)
}

// localised reports whether a statement may have a decimal comma.
func localised(s statement) bool {
	return quotes(s.passage.Input) || extensionIn(".csv .tsv", s.passage.Input)
}

func (c *checker) judge(k *inspect.Case) error {
	inputs, err := k.Declared(c.Spec.Name, k.Unit)
	if err != nil {
		return err
	}
	if k.Unit.Name != "" && !slices.Contains(inputs, k.Unit.Subject) {
		inputs = append(inputs, k.Unit.Subject)
	}
	if len(inputs) < 2 {
		return fmt.Errorf("it takes two regions to agree, and the check names %d", len(inputs))
	}
	// The source goes first, so that findings point at what quotes it.
	if i := slices.IndexFunc(inputs, func(in depgraph.Input) bool { return !quotes(in) }); i > 0 {
		inputs = slices.Concat(inputs[i:i+1], inputs[:i], inputs[i+1:])
	}
	var stated []statement
	for _, in := range inputs {
		p, err := k.Passage(in)
		if err != nil {
			return err
		}
		found := c.statements(&p)
		if len(found) == 0 && len(c.patterns) > 0 {
			k.Failf(in, p.Line(0), "it states no value: nothing matches the pattern")
		} else if len(found) == 0 {
			k.Failf(in, p.Line(0), "it is empty, so it states nothing")
		}
		stated = append(stated, found...)
	}
	for i := 1; i < len(stated); i++ {
		c.compare(k, stated[0], stated[i])
	}
	return nil
}

// statements returns all that the patterns pick from a region. One that is a bare value needs none.
func (c *checker) statements(p *inspect.Passage) (found []statement) {
	for _, pattern := range c.patterns {
		for _, m := range pattern.FindAllSubmatchIndex(p.Text, -1) {
			for len(m) > 2 { // the first group that took part, or else the whole match
				if m = m[2:]; m[0] >= 0 {
					break
				}
			}
			if m[0] >= 0 && strings.TrimSpace(string(p.Text[m[0]:m[1]])) != "" {
				found = append(found, statement{p, strings.TrimSpace(string(p.Text[m[0]:m[1]])), m[0]})
			}
		}
	}
	text := strings.TrimSpace(string(p.Text))
	switch {
	case len(found) > 0 || text == "":
		return found
	case len(c.patterns) == 0:
		return []statement{{p, string(p.Text), 0}}
	case !strings.Contains(text, "\n"):
		return []statement{{p, text, 0}}
	}
	return nil
}

func (c *checker) compare(k *inspect.Case, source, other statement) {
	wanted, given := []string{source.text}, []string{other.text}
	if len(c.patterns) == 0 {
		wanted, given = readings(source, other), readings(other, source)
	}
	counted := extensionIn(".xlsx .xlsm", source.passage.Input) || extensionIn(".xlsx .xlsm", other.passage.Input)
	hint := ""
	for _, a := range wanted {
		for _, b := range given {
			same, why := c.same(a, b, [2]bool{localised(source), localised(other)}, counted)
			if same {
				return
			}
			hint = cmp.Or(hint, why)
		}
	}
	a, b := closest(wanted, given)
	if strings.Contains(a+b, "\n") {
		a, b = firstDifference(a, b)
		other.offset = max(0, strings.Index(other.text, b))
	}
	k.Failf(other.passage.Input, other.passage.Line(other.offset), "it states %s, but %s states %s%s", inspect.Quote(b), source.passage.Address(), inspect.Quote(a), hint)
}
