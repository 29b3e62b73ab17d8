package checkers

import (
	"revalidate/depgraph"
	"revalidate/internal/region"
)

// Files is what the engine's Workspace and Host also are, for checkers that read documents themselves.
type Files interface {
	Workspace
	// Find returns a region, or a whole file as one, with its document.
	Find(in depgraph.Input) (*region.Document, region.Region, error)
	Document(path string) (*region.Document, error)
	// Text returns the text of a file or region.
	Text(in depgraph.Input) ([]byte, error)
	// DrawsOn returns the other files from which the regions of a file take something.
	DrawsOn(path string) []depgraph.Input
	// Exists reports whether a path leads to a file or a folder.
	Exists(path string) (bool, error)
}
