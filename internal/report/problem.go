package report

import (
	"errors"
	"fmt"
	"strings"

	"revalidate/internal/config"
	"revalidate/internal/workspace"
)

// problem is why a command could not do its work.
type problem struct {
	Message string `json:"message"`
	File    string `json:"file"`
	Line    int    `json:"line"`
	Hint    string `json:"hint,omitempty"`
}

// Problem writes an error.
func (p *Printer) Problem(err error) error {
	e := problemOf(err)
	object := func() any {
		return struct {
			Header
			OK    bool    `json:"ok"`
			Error problem `json:"error"`
		}{p.Header(), false, e}
	}
	return p.print(object, func(*strings.Builder) {
		place := "revalidate"
		if e.File != "" {
			place = position(e.File, e.Line, 0)
		}
		for i, line := range strings.Split(strings.TrimSpace(e.Message+"\n"+e.Hint), "\n") {
			if i == 0 {
				fmt.Fprintf(p.Err, "%s: %s\n", place, Plain(line))
			} else {
				fmt.Fprintf(p.Err, "  %s\n", Plain(strings.TrimPrefix(line, "  ")))
			}
		}
	})
}

func problemOf(err error) problem {
	if wrong, ok := errors.AsType[*config.Error](err); ok {
		return problem{Message: wrong.Message, File: config.FileName, Line: wrong.Line, Hint: wrong.Hint}
	}
	if wrong, ok := errors.AsType[*workspace.FileError](err); ok {
		return problem{Message: wrong.Message, File: wrong.File, Line: wrong.Line}
	}
	message, hint, _ := strings.Cut(err.Error(), "\n")
	return problem{Message: message, Hint: strings.TrimSpace(hint)}
}
