package gotest

import (
	"os"
	"slices"
	"strings"
)

// report is the output of go test -c, by package.
type report struct {
	text []byte
	// blocks has what was printed under each package's heading, and loose the lines under none.
	blocks map[string][]byte
	loose  []byte
	// vetted holds the packages whose block is from vet or from their tests, and so stops no importer.
	vetted map[string]bool
	// unlinked holds those that got as far as the linker, and testless those that passed without test files.
	unlinked, testless map[string]bool
}

func readReport(output []byte) *report {
	r := &report{blocks: map[string][]byte{}, vetted: map[string]bool{}, unlinked: map[string]bool{}, testless: map[string]bool{}}
	heading, owner := "", ""
	for line := range strings.Lines(string(output)) {
		fields := append(strings.Fields(line), "", "")
		switch {
		case strings.HasPrefix(line, "# ["):
			r.vetted[owner] = true
		case fields[0] == "#":
			if heading, owner = line, fields[1]; strings.HasSuffix(fields[2], ".test]") {
				owner = strings.TrimSuffix(fields[2][1:], ".test]")
				r.vetted[owner] = r.vetted[owner] || r.blocks[owner] == nil
			}
		case strings.Contains(line, noLink):
			r.unlinked[strings.TrimSuffix(owner, ".test")], heading = true, ""
		case fields[0] == "?":
			r.testless[fields[1]], owner = true, ""
		case strings.HasSuffix(owner, ".test") && r.unlinked[strings.TrimSuffix(owner, ".test")] && !strings.Contains(line, ".go:"), strings.HasPrefix(line, "go: downloading "):
		case fields[0] == "FAIL":
			owner = ""
		case owner == "" || fields[0] == "go:":
			r.loose, r.text = append(r.loose, line...), append(r.text, line...)
		default:
			r.blocks[owner], r.text, heading = append(r.blocks[owner], heading+line...), append(r.text, heading+line...), ""
		}
	}
	return r
}

// about returns what was printed about a suite's own package, and what stops one that it imports.
func (r *report) about(s *suite) (own, below []byte) {
	own = slices.Concat(r.blocks[s.importPath()], r.blocks[s.importPath()+"_test"], r.blocks[s.importPath()+".test"])
	for _, in := range s.scopes[2:] {
		if importPath := s.importPaths[in.folder.dir]; !r.vetted[importPath] {
			below = append(below, r.blocks[importPath]...)
		}
	}
	return own, below
}

// clears reports whether a suite is shown to be sound although the command as a whole failed.
func (r *report) clears(s *suite) bool {
	if len(s.stale) > 0 {
		_, err := os.Stat(s.binary) // it is put there only after vet has passed
		return err == nil
	}
	own, _ := r.about(s)
	for owner := range r.blocks {
		if !strings.HasPrefix(owner, s.target.module.path) {
			return false
		}
	}
	return len(own)+len(r.loose) == 0 && (r.unlinked[s.importPath()] || !s.target.hasTestFiles() && r.testless[s.importPath()])
}

// located reports whether output holds an error at a line of a Go file, and not only a C compiler's warnings.
func (r *report) located(output []byte) bool {
	for line := range strings.Lines(string(output)) {
		if at, ok := parsePlace(line); ok && !strings.HasPrefix(at.message, "warning:") && !strings.HasPrefix(at.message, "note:") {
			return true
		}
	}
	return false
}

func (r *report) blamesOneOf(suites []*suite, s *suite) bool {
	return slices.ContainsFunc(suites, func(other *suite) bool {
		return len(other.buildUnit) > 0 && s.byDir[other.target.dir] != nil && r.blocks[other.importPath()] != nil && !r.vetted[other.importPath()]
	})
}
