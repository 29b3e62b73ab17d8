//go:build amd64 || arm64

package trace

import (
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
)

const goModule = `printf 'module m\ngo 1.22\n' >go.mod; mkdir docs; echo words >docs/unrelated
printf 'package main\n//go:generate git status --porcelain\nfunc main() {}\n' >main.go
printf 'package main\nimport ("os"; "testing")\nfunc TestData(t *testing.T) { os.ReadFile("data") }\n' >main_test.go; echo 1 >data
`

const committed = "git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm start; git tag v1.0.0\n"

func TestRealTools(t *testing.T) {
	for _, test := range []struct {
		name, needs, setup, script, seen string
		unseen                           bool // docs/unrelated must go unseen, instead of seen
	}{
		{"make", "make", `printf 'out: in\n\tcp in out\n' >Makefile; : >in`, "make", "Makefile in", true},
		{"python", "python3", "echo 'import lib' >app.py; : >lib.py", "python3 app.py", "app.py lib.py", true},
		{"node", "node", `echo 'require("./lib"); require("fs").promises.readFile("data")' >app.js; : >lib.js; : >data`,
			"UV_USE_IO_URING=0 node app.js", "app.js lib.js data", true},
		{"git grep", "git", "mkdir docs; echo words >docs/unrelated;" + committed, "git grep words", ".git/index docs/unrelated", false},
		{"go test", "go", goModule, "go test .", "go.mod main.go main_test.go data", true},
		{"go build with a stamp", "go git", goModule + committed,
			"go build -buildvcs=true -o ../m . && go version -m ../m | grep vcs.revision", "main.go", true},
		{"go generate", "go git", goModule + committed, "go generate .", "main.go docs/unrelated", false},
		{"git after a stamp", "go git", goModule + committed,
			"go build -buildvcs=true -o ../m . && git status --porcelain", "docs/unrelated", false},
	} {
		t.Run(test.name, func(t *testing.T) {
			needTracing(t)
			need(t, strings.Fields(test.needs)...)
			root := workspace(t, test.setup+"\nmkdir -p docs; echo words >docs/unrelated")
			for _, caches := range []string{"cold", "warm"} {
				r := complete(t, traced(t, root, test.script))
				for name := range strings.FieldsSeq(test.seen) {
					if a := accessTo(r, root, name); a.Looked == 0 || a.ChangedByOthers && !strings.HasPrefix(name, ".git/") {
						t.Errorf("%s: %s is missing or unsteady in %s", caches, name, summary(r, root))
					}
				}
				if test.unseen && accessTo(r, root, "docs/unrelated").Path != "" {
					t.Errorf("%s: saw too much: %s", caches, summary(r, root))
				}
			}
		})
	}
}

// BenchmarkTrivial runs two empty shell commands at a time.
func BenchmarkTrivial(b *testing.B) {
	root := workspace(b, ":")
	pairs := func(run func() error) func(*testing.B) {
		return func(b *testing.B) {
			var both sync.WaitGroup
			for range 2 {
				both.Go(func() {
					for range (b.N + 1) / 2 {
						if err := run(); err != nil {
							b.Error(err)
						}
					}
				})
			}
			both.Wait()
		}
	}
	through := func(watch *Watch) func() error {
		return func() error {
			_, err := Run(b.Context(), Command{Args: []string{"/bin/sh", "-c", ":"}, Dir: root, Watch: watch})
			return err
		}
	}
	b.Run("exec", pairs(func() error {
		cmd := exec.Command("/bin/sh", "-c", ":")
		cmd.Dir = root
		_, err := cmd.CombinedOutput()
		return err
	}))
	b.Run("untraced", pairs(through(nil)))
	needTracing(b)
	b.Run("traced", pairs(through(&Watch{Root: root})))
}

// BenchmarkWarmGoTest reports the processor time of `go test` with everything
// compiled: running the tests, and finding their results cached.
func BenchmarkWarmGoTest(b *testing.B) {
	needTracing(b)
	need(b, "go")
	root := workspace(b, goModule+`for i in 1 2 3 4 5 6 7; do mkdir p$i; cp main_test.go p$i; done; go test ./...`)
	for _, mode := range []struct {
		name, script string
		watch        *Watch
	}{
		{"run/untraced", "go test -count=1 ./...", nil},
		{"run/traced", "go test -count=1 ./...", &Watch{Root: root}},
		{"cached/untraced", "go test ./...", nil},
		{"cached/traced", "go test ./...", &Watch{Root: root}},
	} {
		b.Run(mode.name, func(b *testing.B) {
			start := processorTime()
			for b.Loop() {
				if r, err := Run(b.Context(), Command{Args: sh(mode.script), Dir: root, Watch: mode.watch}); err != nil || r.ExitCode != 0 {
					b.Fatalf("%v\n%s", err, r.Output)
				}
			}
			b.ReportMetric(float64(processorTime()-start)/float64(b.N), "cpu-ns/op")
		})
	}
}

// processorTime is ours and that of all our commands, in nanoseconds.
func processorTime() (total int64) {
	Close()
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage)
		total += usage.Utime.Nano() + usage.Stime.Nano()
	}
	return total
}
