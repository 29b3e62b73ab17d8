package command

import (
	"path"
	"path/filepath"
	"strings"

	"revalidate/checkers"
	"revalidate/internal/stamp"
	"revalidate/internal/workspace"
)

// locate returns the file that a process in dir meant by a path in its output. It
// tries the path from dir and from the root. Tools such as go test print it from some
// other folder, so it then looks for the one file with that ending that the process touched.
func locate(files *workspace.View, p *checkers.Process, dir, printed string) (string, bool) {
	tries := []string{filepath.Join(files.Absolute(dir), printed), files.Absolute(path.Clean(printed))}
	if filepath.IsAbs(printed) {
		physical, _ := filepath.EvalSymlinks(printed)
		tries = []string{printed, physical}
	}
	for _, abs := range tries {
		if rel, inside := files.Relative(filepath.Clean(abs)); inside {
			if st, _ := stamp.Follow(abs); st.Kind == stamp.File {
				return rel, true
			}
		}
	}
	var found []string
	for _, access := range p.Trace {
		if access.First.Kind == stamp.File && strings.HasSuffix(access.Path, "/"+printed) {
			if rel, inside := files.Relative(access.Path); inside {
				found = append(found, rel)
			}
		}
	}
	if len(found) != 1 {
		return "", false
	}
	return found[0], true
}
