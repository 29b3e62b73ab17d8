package main

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/windows"

	"revalidate/internal/scripttest"
)

// heldFile is a grandchild that waits with a file open, which cannot be removed for as long as it lives.
const heldFile = `env pause held > $OUTSIDE/held`

func (s *sandbox) treeIsGone() bool { return os.Remove(filepath.Join(s.outside, "held")) == nil }

func TestWindowsEndsTheTree(t *testing.T) {
	for name, c := range map[string]struct {
		config string
		code   int
	}{
		"on a pass":                 {"run = '" + heldFile + " & pause main'", 0},
		"after the teardown":        {"setup = '" + heldFile + " &'\nrun = 'pause main'", 0},
		"when another check fails":  {"run = '" + heldFile + "'\n[checks.other]\nrun = 'pause main; false'", 1},
		"when revalidate is killed": {"run = '" + heldFile + " & pause main'", 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t, "[checks.test]\n"+c.config+"\n")
			s.arm("held", "main")
			cmd, wait := s.start("run", "--fail-fast", "-j", "2")
			s.must(scripttest.AwaitPause(s.outside, "held"))
			s.must(scripttest.AwaitPause(s.outside, "main"))
			if s.treeIsGone() {
				t.Fatal("it has ended too early")
			}
			if name == "when revalidate is killed" {
				s.must(cmd.Process.Kill())
			} else {
				s.must(scripttest.EndPause(s.outside, "main"))
			}
			if wait(c.code); !scripttest.Eventually(s.treeIsGone) {
				t.Error("a process was left behind")
			}
			s.exits(c.code, "status", "test")
		})
	}
}

func TestWindowsRunsShareALock(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, "[checks.test]\nrun = 'echo test >> $RAN; pause holding'\n")
	s.arm("holding")
	holder, waitForHolder := s.start("run")
	s.must(scripttest.AwaitPause(s.outside, "holding"))
	_, waitForSecond := s.start("run")
	_, waitForThird := s.start("run")
	s.exits(1, "status")
	s.ran("test")
	s.must(holder.Process.Kill())
	waitForHolder(1)
	waitForSecond(0)
	waitForThird(0)
	s.ran("test")
}

// Copying a file over another keeps the modification time of the copy's source.
func TestWindowsSeesAnEditThatIsUndoneWithItsTime(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, "[checks.test]\nrun = 'pause before; grep -q ok a.txt || exit 1; pause after'\n")
	restore := func(text string) {
		s.write("a.txt", text)
		s.must(os.Chtimes(filepath.Join(s.root, "a.txt"), time.Unix(1e9, 0), time.Unix(1e9, 0)))
	}
	restore("no")
	s.arm("before", "after")
	_, wait := s.start("run")
	for _, step := range [][2]string{{"before", "ok"}, {"after", "no"}} {
		s.must(scripttest.AwaitPause(s.outside, step[0]))
		restore(step[1])
		s.must(scripttest.EndPause(s.outside, step[0]))
	}
	s.says(wait(1), "FAIL test")
}

// Editors and databases keep files open that nobody else may read.
func TestWindowsBearsALockedFile(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, "[checks.test]\nrun = 'echo test >> $RAN'\n")
	s.write(".gitignore", ".vs/\n")
	s.write(".vs/index.db", "")
	handle, err := windows.CreateFile(windows.StringToUTF16Ptr(filepath.Join(s.root, ".vs/index.db")), windows.GENERIC_WRITE, 0, nil, windows.OPEN_EXISTING, 0, 0)
	s.must(err)
	s.exits(0, "run")
	s.exits(0, "run")
	s.ran("test")
	s.must(windows.CloseHandle(handle))
	s.exits(0, "run")
	s.ran("test")
}

// cmd.exe keeps each drive's folder and the last exit code in variables whose names begin with =.
func TestWindowsDisregardsTheStateOfCmd(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, "[checks.test]\nrun = 'echo test >> $RAN'\n")
	s.exits(0, "run")
	s.env = append(s.env, `=D:=D:\elsewhere`, "=ExitCode=00000001", "SESSIONNAME=Console")
	s.exits(0, "run")
	s.ran("test")
}
