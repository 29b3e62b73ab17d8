package engine

import (
	"fmt"

	"revalidate/checkers"
	"revalidate/internal/config"
	"revalidate/internal/trace"
)

// NoteUntraced leaves one notice if reads cannot be traced here, for the first check of a state that could say what it never reads.
func (e *Engine) NoteUntraced(s *State) {
	for _, c := range e.Project.Checks {
		_, isTester := c.Checker.(checkers.Tester)
		if s.Plan.Checks[c.Name] == nil || c.Run == "" && !isTester || !c.Trace || !c.Cache || c.Hermetic || len(c.IgnoreUntraced) > 0 {
			continue
		}
		if why := trace.Unavailable(); why != "" {
			e.notices = append(e.notices, fmt.Sprintf(
				"%s, so a command reruns after any edit, and a test after any edit of a file that is not source; to leave out files that %s never reads, "+
					`add a line such as ignore_untraced = ["**/*.md", "docs/**"] below %s:%d`, why, c.Name, config.FileName, c.Line("")))
		}
		return
	}
}
