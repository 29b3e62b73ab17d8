package report

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"revalidate/internal/result"
)

// Files names the files to write a result to. An empty name is none.
type Files struct{ JUnit, SARIF, HTML string }

// Write writes each file, with names read from dir, and returns those that it wrote. prefix leads from
// the top of the repository to the workspace. evidence is called only for a page.
func (f Files) Write(dir string, r *result.Result, prefix string, evidence func() *result.Evidence) (written []string, err error) {
	for _, form := range []struct {
		name   string
		render func() ([]byte, error)
	}{
		{f.JUnit, func() ([]byte, error) { return junit(r, prefix) }},
		{f.SARIF, func() ([]byte, error) { return sarif(r, prefix) }},
		{f.HTML, func() ([]byte, error) { return page(evidence()) }},
	} {
		if form.name == "" {
			continue
		}
		name := form.name
		if !filepath.IsAbs(name) {
			name = filepath.Join(dir, name)
		}
		data, formErr := form.render()
		if formErr == nil {
			formErr = cmp.Or(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, data, 0o666))
		}
		if formErr != nil {
			err = cmp.Or(err, fmt.Errorf("cannot write the report %s: %w", form.name, formErr))
			continue
		}
		written = append(written, form.name)
	}
	return written, err
}

// Written names the files that `report` wrote.
func (p *Printer) Written(files []string) error {
	fields := object{{"files", files}}
	return p.print(fields, func(b *strings.Builder) { fmt.Fprintf(b, "wrote %s\n", Plain(strings.Join(files, ", "))) })
}
