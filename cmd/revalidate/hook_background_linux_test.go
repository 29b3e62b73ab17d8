package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"revalidate/internal/scripttest"
)

// processes returns the ids of those that have the workspace as their folder.
func (s *sandbox) processes() (ids []int) {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		if dir, _ := os.Readlink(link); dir == s.root {
			id, _ := strconv.Atoi(strings.Split(link, "/")[2])
			ids = append(ids, id)
		}
	}
	return ids
}

func (s *sandbox) awaitNoProcess() {
	s.Helper()
	if !scripttest.Eventually(func() bool { return len(s.processes()) == 0 }) {
		s.Fatalf("processes are left: %v", s.processes())
	}
}

// hear sends shell commands that change nothing until the replies have a text, and returns them all.
func (s *sandbox) hear(replies, part string) string {
	s.Helper()
	if !scripttest.Eventually(func() bool {
		replies += strings.TrimPrefix(s.hook("claude", claudeShell), "{}")
		return strings.Contains(replies, part)
	}) {
		s.Fatalf("no hook said %q: %s", part, replies)
	}
	return replies
}

// pausedAfterAnEdit has a check "slow" that the background run holds still, on a file that will fail it.
func pausedAfterAnEdit(t *testing.T) *sandbox {
	t.Parallel()
	s := newSandbox(t, `[hooks]
budget = "100ms"
[checks.slow]
run = "echo slow >> $RAN; pause slow; ! grep -Hn bad slow.txt"
inputs = ["slow.txt"]
[checks.quick]
run = "echo quick >> $RAN; ! grep -Hn bad quick.txt"
inputs = ["quick.txt"]`)
	s.write("slow.txt", "")
	s.write("quick.txt", "")
	s.exits(0)
	s.ran("slow", "quick")
	s.hook("claude", claudeStart)
	s.arm("slow")
	s.says(s.edit("", "slow.txt", " bad"), "still running")
	s.must(scripttest.AwaitPause(s.outside, "slow"))
	s.ran("slow")
	return s
}

func TestAnotherEditIsCheckedWhileASlowCheckGoesOn(t *testing.T) {
	s := pausedAfterAnEdit(t)
	s.says(s.hear(s.edit("", "quick.txt", " bad"), "FAIL quick"), "still running: slow")
	s.must(scripttest.EndPause(s.outside, "slow"))
	s.saysNone(s.hear("", "slow.txt:1"), "FAIL quick")
	s.awaitNoProcess()
	s.says(s.hook("claude", claudeStop("")), `"block"`, "FAIL quick", "FAIL slow")
	s.ran("quick")
}

func TestAnEditCancelsTheCheckThatItMadeStale(t *testing.T) {
	s := pausedAfterAnEdit(t)
	s.edit("", "slow.txt", "mended")
	s.json(s.hook("claude", claudeStop("")), "decision") // while the first run's pause is never ended
	s.ran("slow")
	s.awaitNoProcess()
}

func TestAnAsynchronousHookBringsTheNews(t *testing.T) {
	s := pausedAfterAnEdit(t)
	reply := make(chan string)
	go func() { reply <- s.hook("claude --async", editOf("", "slow.txt")) }()
	s.must(scripttest.EndPause(s.outside, "slow"))
	s.says(<-reply, "additionalContext", "slow.txt:1")
	s.saysNone(s.hook("claude", claudeShell), "FAIL")
	s.ran()
}

func TestClosingTheConversationEndsItsChecks(t *testing.T) {
	s := pausedAfterAnEdit(t)
	s.hook("claude", event("SessionEnd", ""))
	s.awaitNoProcess()
	s.ran()
}

func TestAKilledRunIsStartedAgain(t *testing.T) {
	s := pausedAfterAnEdit(t)
	for _, id := range s.processes() {
		_ = syscall.Kill(id, syscall.SIGKILL)
	}
	s.hear("", "slow.txt:1")
	s.ran("slow")
	s.awaitNoProcess()
}

func TestCompileErrorsAndLastFailuresDoNotWaitForSlowTests(t *testing.T) {
	t.Parallel()
	scripttest.Requires(t, "go", "tracing")
	s := newSandbox(t, "[hooks]\nbudget = '100ms'\n[checks.tests]\nuse = 'go-test'")
	cache, err := exec.Command("go", "env", "GOCACHE").Output()
	s.must(err)
	s.env = append(s.env, "GOCACHE="+strings.TrimSpace(string(cache)))
	s.write("go.mod", "module m\n\ngo 1.22\n")
	s.write("m.go", "package m\n\nfunc N() int { return 1 }\n")
	s.write("m_test.go", "package m\n\nimport \"testing\"\n\nfunc TestN(t *testing.T) {\n\tif N() < 1 {\n\t\tt.Fatal(N())\n\t}\n}\n")
	s.write("user/user.go", "package user\n\nimport \"m\"\n\nvar _ int = m.N()\n")
	s.write("slow/slow_test.go", `package slow

import ("m"; "os/exec"; "testing"; "time")

func TestSlow(t *testing.T) { _ = m.N(); time.Sleep(200 * time.Millisecond); exec.Command("pause", "slow").Run() }
`)
	s.exits(0)
	s.hook("claude", claudeStart)
	s.hear(s.edit("", "m.go", "package m\n\nfunc N() int { return 0 }\n"), "FAIL tests:TestN")
	s.awaitNoProcess()
	s.arm("slow")
	s.hear(s.hear(s.edit("", "m.go", "package m\n\nfunc N() int64 { return -7 }\n"), "user.go:5"), "-7")
	s.must(scripttest.AwaitPause(s.outside, "slow"))

	// An error that keeps several packages from compiling is quoted once.
	replies := s.hear(s.edit("", "m.go", "package m\n\nfunc N() int { return nowhere }\n"), "undefined: nowhere")
	if s.says(replies, "Failing in the same way"); strings.Count(replies, "undefined: nowhere") != 1 {
		t.Error(replies)
	}
	s.hook("claude", event("SessionEnd", ""))
	s.awaitNoProcess()
}
