//go:build amd64 || arm64

package trace

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// scratch holds what the tests share.
var scratch string

// TestMain also lets the test binary act as a program that calls Run, for the
// tests that kill that program, trace it, or run it as another user.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "own" {
		root, _ := os.Getwd()
		r, err := Run(context.Background(), Command{Args: sh(os.Args[2]), Watch: &Watch{Root: root}})
		fmt.Printf("exit=%d interfered=%t incomplete=%q error=%v\n%s%s\n", r.ExitCode, r.Interfered, r.Incomplete, err, r.Output, summary(r, root))
		return
	}
	var err error
	if scratch, err = os.MkdirTemp("", "trace"); err != nil {
		panic(err)
	}
	m.Run()
	Close()
	_ = os.RemoveAll(scratch)
}

func sh(script string) []string { return []string{"sh", "-c", script} }

func needTracing(t testing.TB) {
	t.Helper()
	if why := Unavailable(); why != "" {
		if os.Getenv("CI") != "" && os.Getenv("REVALIDATE_NESTED") == "" {
			t.Fatal(why)
		}
		t.Skip(why)
	}
}

func need(t testing.TB, programs ...string) {
	t.Helper()
	for _, name := range programs {
		if _, err := exec.LookPath(name); err != nil {
			if os.Getenv("CI") != "" {
				t.Fatalf("needs %s", name)
			}
			t.Skipf("needs %s", name)
		}
	}
}

var buildProbe = sync.OnceValues(func() ([]byte, error) {
	cmd := exec.Command("go", "build", "-buildvcs=false", "-o", scratch, "./testdata/probe")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	return cmd.CombinedOutput()
})

// probeProgram returns the path of testdata/probe, built as a static binary.
func probeProgram(t testing.TB) string {
	t.Helper()
	need(t, "go")
	if out, err := buildProbe(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return filepath.Join(scratch, "probe")
}

// workspace returns a new folder in which the script has run.
func workspace(t testing.TB, script string) string {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return root
}

// traced runs a script that must succeed. In it, `probe` is the probe program.
func traced(t testing.TB, root, script string) Result {
	t.Helper()
	needTracing(t)
	if strings.Contains(script, "probe ") {
		script = strings.ReplaceAll(script, "probe ", probeProgram(t)+" ")
	}
	r, err := Run(t.Context(), Command{Args: sh(script), Dir: root, Watch: &Watch{Root: root}})
	if r.ExitCode == 77 {
		t.Skip("the kernel lacks a call that this needs")
	}
	if err != nil || r.ExitCode != 0 {
		t.Fatalf("exit %d, error %v\n%s", r.ExitCode, err, r.Output)
	}
	return r
}

func complete(t testing.TB, r Result) Result {
	t.Helper()
	if r.Incomplete != "" || r.Interfered {
		t.Errorf("incomplete: %q, interfered: %t", r.Incomplete, r.Interfered)
	}
	return r
}

// letters spells an access by its initials, with X for Exec and ! for ChangedByOthers.
func letters(a Access) string {
	var s strings.Builder
	for i, letter := range "SRLXWT" {
		if (a.Looked|a.Changed)&(1<<i) != 0 {
			s.WriteRune(letter)
		}
	}
	if a.ChangedByOthers {
		s.WriteByte('!')
	}
	return s.String()
}

// summary spells all accesses beneath root.
func summary(r Result, root string) string {
	var parts []string
	for _, a := range r.Accesses {
		if name, ok := strings.CutPrefix(a.Path, root+"/"); ok {
			parts = append(parts, name+":"+letters(a))
		}
	}
	return strings.Join(parts, " ")
}

func accessTo(r Result, path ...string) Access {
	for _, a := range r.Accesses {
		if a.Path == filepath.Join(path...) {
			return a
		}
	}
	return Access{}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Errorf("gave up waiting until %s", what)
			runtime.Goexit()
		}
	}
}

func awaitFile(t testing.TB, path ...string) {
	t.Helper()
	eventually(t, filepath.Join(path...)+" exists", func() bool {
		_, err := os.Stat(filepath.Join(path...))
		return err == nil
	})
}

// living returns those of the processes listed in root's file `pids` that have not ended.
func living(t testing.TB, root string) []process {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(root, "pids"))
	if err != nil || len(data) == 0 {
		t.Fatalf("no process was listed: %v", err)
	}
	var alive []process
	for field := range strings.FieldsSeq(string(data)) {
		pid, _ := strconv.Atoi(field)
		if p, ok := readProcess(pid); ok && !p.dead {
			alive = append(alive, p)
		}
	}
	return alive
}

// bothWays runs a test untraced and traced. Where tracing is unavailable, the second tests the fallback.
func bothWays(t *testing.T, test func(t *testing.T, c Command)) {
	for _, name := range []string{"untraced", "traced"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := Command{Dir: workspace(t, ":")}
			if name == "traced" {
				c.Watch = &Watch{Root: c.Dir}
			}
			test(t, c)
		})
	}
}
