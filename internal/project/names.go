package project

import (
	"fmt"
	"slices"
	"strings"

	"revalidate/internal/suggest"
)

// UnknownNameError says that no check or commitment has a name.
type UnknownNameError struct {
	Name  string
	known []string
}

func (e *UnknownNameError) Error() string {
	return fmt.Sprintf("no check or commitment is named %q%s", e.Name, Nearest(e.Name, e.known))
}

// UnknownName returns the error for a name that the project lacks.
func (p *Project) UnknownName(name string) error {
	names := slices.Clone(p.Order)
	for _, c := range p.Config.Commitments {
		names = append(names, c.Name)
	}
	return &UnknownNameError{name, names}
}

// Nearest returns the end of a message that suggests other names.
func Nearest(name string, names []string) string {
	if len(names) == 0 {
		return ""
	}
	return "; nearest: " + strings.Join(suggest.Nearest(name, names, 3), ", ")
}
