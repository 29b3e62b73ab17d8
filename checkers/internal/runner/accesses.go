package runner

import (
	"revalidate/checkers"
	"revalidate/internal/stamp"
	"revalidate/internal/trace"
)

// Access is what a process and its children did with a path of the workspace.
type Access struct {
	Path string
	// IsFile says that it was a regular file, and Written that they changed it.
	IsFile, Written bool
	// Opens counts the times that it was opened for reading or run.
	Opens int
	// Threads are the ids of those that looked at it. A process's first thread has the process's id.
	Threads []int
}

// Accesses returns the paths of the workspace that a process looked at.
func Accesses(w checkers.Workspace, p *checkers.Process) (accesses []Access) {
	for _, a := range p.Trace {
		if rel, inside := w.Files().Relative(a.Path); inside && a.Looked != 0 && !w.Files().InStore(rel) {
			access := Access{Path: rel, IsFile: a.First.Kind == stamp.File, Written: a.Changed != 0, Opens: a.Opens, Threads: a.Threads}
			if a.Looked&trace.Exec != 0 {
				access.Opens++
			}
			accesses = append(accesses, access)
		}
	}
	return accesses
}
