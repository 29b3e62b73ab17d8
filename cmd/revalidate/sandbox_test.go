package main

import (
	"revalidate/internal/scripttest"

	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// sandbox is a workspace for a test that a script cannot express. Its checks have $RAN, $OUTSIDE, $UNSEEN and `pause`, as in a script.
type sandbox struct {
	*testing.T
	root, outside string
	env           []string
}

func newSandbox(t *testing.T, config string) *sandbox {
	s := &sandbox{T: t, root: scripttest.TempDir(t), outside: scripttest.TempDir(t)}
	s.env = []string{
		"PATH=" + filepath.Dir(scripttest.Binary) + string(filepath.ListSeparator) + os.Getenv("PATH"),
		"HOME=" + s.outside, "OUTSIDE=" + s.outside, "UNSEEN=" + scripttest.UnseenBeside(s.outside), "RAN=" + filepath.Join(s.outside, "ran"),
	}
	if runtime.GOOS == "windows" {
		s.env = append(s.env, "TMP="+s.outside)
	}
	s.write("revalidate.toml", config)
	return s
}

func (s *sandbox) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *sandbox) write(name, text string) {
	s.Helper()
	name = filepath.Join(s.root, name)
	s.must(os.MkdirAll(filepath.Dir(name), 0o777))
	s.must(os.WriteFile(name, []byte(text), 0o666))
}

// command returns a process that is killed if it hangs or outlives the test.
func (s *sandbox) command(program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(s.Context(), scripttest.HangLimit)
	s.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = s.root, s.env, scripttest.HangLimit
	return cmd
}

// start starts revalidate. The function that it returns waits, asserts the exit code and returns both streams.
func (s *sandbox) start(args ...string) (*exec.Cmd, func(code int) string) {
	s.Helper()
	cmd := s.command(scripttest.Binary, args...)
	var out bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &out
	s.must(cmd.Start())
	return cmd, func(code int) string {
		s.Helper()
		if err := cmd.Wait(); cmd.ProcessState.ExitCode() != code {
			s.Fatalf("revalidate %s: %v, want exit code %d\n%.4000s", strings.Join(args, " "), err, code, &out)
		}
		return out.String()
	}
}

func (s *sandbox) exits(code int, args ...string) string {
	s.Helper()
	_, wait := s.start(args...)
	return wait(code)
}

// lines returns and forgets the lines of a file outside the workspace.
func (s *sandbox) lines(name string) []string {
	s.Helper()
	name = filepath.Join(s.outside, name)
	data, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	s.must(errors.Join(err, os.Remove(name)))
	return slices.Sorted(slices.Values(strings.Fields(string(data))))
}

func (s *sandbox) ran(want ...string) {
	s.Helper()
	if got := s.lines("ran"); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		s.Fatalf("ran %q, want %q", got, want)
	}
}

func (s *sandbox) says(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.Fatalf("no %q in\n%.4000q", part, text)
		}
	}
}

func (s *sandbox) arm(names ...string) {
	s.Helper()
	for _, name := range names {
		s.must(scripttest.ArmPause(s.outside, name))
	}
}
