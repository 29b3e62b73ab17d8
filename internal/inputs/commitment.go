package inputs

import (
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/workspace"
)

// About returns the files and regions that a commitment is about, and an error for each address that names none.
func About(view *workspace.View, c *config.Commitment) (about []depgraph.Input, errs []error) {
	for _, address := range c.About {
		in := view.Resolve(address)
		matches, err := view.Matches(in)
		if err == nil && len(matches) == 0 {
			err = view.ErrMissing(in)
		}
		if about = append(about, matches...); err != nil {
			errs = append(errs, err)
		}
	}
	return about, errs
}

// Subjects returns what a commitment is about and the source of its statement, whether or not they exist.
func Subjects(view *workspace.View, c *config.Commitment) (subjects []depgraph.Input) {
	for _, address := range c.About {
		subjects = append(subjects, view.Resolve(address))
	}
	if c.Source != "" {
		subjects = append(subjects, view.Resolve(c.Source))
	}
	return subjects
}

// Statement returns a commitment's words: those in the config, or the text of its source.
func Statement(view *workspace.View, c *config.Commitment) (string, error) {
	if c.Source == "" {
		return c.Statement, nil
	}
	text, err := view.TextAt(c.Source)
	return strings.TrimSpace(string(text)), err
}
