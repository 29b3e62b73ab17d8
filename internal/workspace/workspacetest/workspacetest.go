// Package workspacetest makes workspaces for tests. It writes only to their temporary folders.
package workspacetest

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"revalidate/internal/workspace"
)

// New returns a workspace with some files, which are given as pairs of name and content.
func New(t testing.TB, files ...string) *workspace.Workspace {
	t.Helper()
	ws, err := workspace.Open(t.TempDir(), "", os.Environ(), func() string { return "" })
	if err != nil {
		t.Fatal(err)
	}
	Write(t, ws, files...)
	return ws
}

// Write writes further files.
func Write(t testing.TB, ws *workspace.Workspace, files ...string) {
	t.Helper()
	for pair := range slices.Chunk(files, 2) {
		abs := ws.Absolute(pair[0])
		if err := errors.Join(os.MkdirAll(filepath.Dir(abs), 0o700), os.WriteFile(abs, []byte(pair[1]), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}
