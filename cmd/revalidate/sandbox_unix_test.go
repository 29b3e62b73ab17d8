//go:build unix

package main

import (
	"revalidate/internal/scripttest"

	"slices"
)

func (s *sandbox) shell(script string) {
	s.Helper()
	if out, err := s.command("sh", "-ec", script).CombinedOutput(); err != nil {
		s.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func (s *sandbox) json(text, path string, want ...string) {
	s.Helper()
	got, err := scripttest.JSONValues(text, path)
	if err != nil || !slices.Equal(got, want) {
		s.Fatalf("%s is %q (%v), want %q in\n%.4000s", path, got, err, want, text)
	}
}

// during waits until a check is at a pause, runs a script and lets the check go on.
func (s *sandbox) during(pause, script string) {
	s.Helper()
	s.must(scripttest.AwaitPause(s.outside, pause))
	s.shell(script)
	s.must(scripttest.EndPause(s.outside, pause))
}
