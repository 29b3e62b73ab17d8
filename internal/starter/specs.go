package starter

import (
	"os"
	"path"
	"strings"

	"revalidate/internal/spec"
)

// specFiles finds the files that hold the project's requirements.
func specFiles(p *project) {
	var paths []string
	for _, dir := range p.unignored {
		entries, _ := os.ReadDir(p.path(dir)) // a folder that cannot be read has no specs
		for _, e := range entries {
			if file := path.Join(dir, e.Name()); e.Type().IsRegular() && !strings.ContainsAny(file, "#!{}") && !strings.ContainsFunc(file, unprintable) {
				paths = append(paths, file)
			}
		}
	}
	p.specs = spec.Discover(paths, func(file string) []byte {
		text, _ := p.readRaw("", file) // nor does a file that cannot be read hold requirements
		return []byte(text)
	})
}
