package main

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"revalidate/internal/scripttest"
)

// .ci/try-installing builds the packages and installs them. These tests are of their parts.

// launcher is where withLauncher puts the npm package's command.
const launcher = "../node_modules/revalidate-cli/bin/revalidate.js"

// withLauncher runs a test with the launcher and the binary laid out as npm does. It does so for each way
// to launch, since `node` is a command that either can or cannot replace its own process.
func withLauncher(t *testing.T, config string, test func(s *sandbox, node []string)) {
	t.Parallel()
	node := newestNode(t)
	for name, command := range map[string][]string{
		"exec":  {node},
		"child": {node, "--import=data:text/javascript,delete process.execve"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t, config)
			s.write(launcher, readManual(t, ".ci/packaging/launcher.js"))
			s.shell(`bin=../node_modules/revalidate-cli-linux-$(` + node + ` -p process.arch)/bin; mkdir -p $bin; cp "$(command -v revalidate)" $bin`)
			test(s, append(command, launcher))
		})
	}
}

// newestNode returns a Node that is newer than the system's may be.
func newestNode(t *testing.T) string {
	node := filepath.Join(scripttest.NodeModules(), "../node/bin/node")
	scripttest.Requires(t, node)
	return node
}

// launch starts a command in a process group of its own, as a shell does. The function that it returns waits, asserts the exit code and returns both streams.
func (s *sandbox) launch(stdin string, command ...string) (int, func(code int) string) {
	s.Helper()
	cmd := s.command(command[0], command[1:]...)
	var out bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = strings.NewReader(stdin), &out, &out, &syscall.SysProcAttr{Setpgid: true}
	s.must(cmd.Start())
	return cmd.Process.Pid, func(code int) string {
		s.Helper()
		if err := cmd.Wait(); cmd.ProcessState.ExitCode() != code {
			s.Fatalf("%v: %v, want exit code %d\n%s", command, err, code, &out)
		}
		return out.String()
	}
}

func TestLauncherPassesOnArgumentsStreamsAndExitCode(t *testing.T) {
	withLauncher(t, grepCheck, func(s *sandbox, node []string) {
		exits := func(code int, stdin string, args ...string) string {
			_, wait := s.launch(stdin, append(node, args...)...)
			return wait(code)
		}
		s.write("a $b;.txt", "bad")
		s.write("c.txt", "good")
		s.says(exits(1, "", "run", "c:a $b;.txt"), "1 failed, 1 ran")
		if got, want := exits(0, "", "--version"), s.exits(0, "--version"); got != want {
			s.Errorf("it printed %q, want %q", got, want)
		}
		s.says(exits(0, `{"session_id": "s", "hook_event_name": "Stop", "cwd": "`+s.root+`"}`, "hook", "claude", "stop"), "block")

		s.shell("chmod -x ../node_modules/revalidate-cli-*/bin/revalidate")
		s.says(exits(2, ""), "cannot run the binary of revalidate-cli-linux-", "install revalidate-cli again")
		s.shell("rm -r ../node_modules/revalidate-cli-*")
		s.says(exits(2, ""), "which has the binary, is not installed", "optional dependencies")
	})
}

const slowTeardown = "[checks.test]\nrun = 'pause ready'\nteardown = 'pause ending; echo teardown >> $RAN'\n"

func TestLauncherLetsAnInterruptedRunCleanUp(t *testing.T) {
	withLauncher(t, slowTeardown, func(s *sandbox, node []string) {
		// A terminal signals the group, and a supervisor the process.
		for _, to := range []int{-1, 1} {
			for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
				s.arm("ready", "ending")
				pid, wait := s.launch("", node...)
				s.must(scripttest.AwaitPause(s.outside, "ready"))
				s.must(syscall.Kill(to*pid, signal))
				s.during("ending", "true")
				wait(130)
				s.ran("teardown")
				s.must(scripttest.EndPause(s.outside, "ready"))
			}
		}
	})
}

func TestALaterSignalDoesNotWaitForTheTeardown(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, slowTeardown)
	s.arm("ready", "ending")
	cmd, wait := s.start("run")
	s.must(scripttest.AwaitPause(s.outside, "ready"))
	s.must(cmd.Process.Signal(syscall.SIGINT))
	s.must(scripttest.AwaitPause(s.outside, "ending"))
	time.Sleep(time.Second) // an earlier one would count as an echo of the first
	s.must(cmd.Process.Signal(syscall.SIGINT))
	wait(130)
	s.ran()
}

func TestVersionOfAWheel(t *testing.T) {
	scripttest.Requires(t, "bash")
	for version, want := range map[string]string{
		"v1.2.3": "1.2.3", "v1.2.3+dirty": "1.2.3+dirty", "v1.0.0-rc.1": "1.0.0rc1", "v1.0.0-beta2": "1.0.0b2", "v0.1.0-alpha.10": "0.1.0a10",
		"v0.0.0-20260102030405-0123456789ab":         "0.0.0.dev20260102030405",
		"v1.2.4-0.20260102030405-0123456789ab+dirty": "1.2.4.dev20260102030405+dirty",
		"v1.0.0-rc.1.0.20260102030405-0123456789ab":  "1.0.0.dev20260102030405",
		"devel": "exit status 2", "v1.0.0-nightly": "exit status 2",
	} {
		out, err := exec.Command("../../.ci/packaging/python-version", version).Output()
		got := strings.TrimSpace(string(out))
		if err != nil {
			got += fmt.Sprint(err)
		}
		if got != want {
			t.Errorf("%s gives %q, want %q", version, got, want)
		}
	}
}

func TestReleaseRefusesBadArguments(t *testing.T) {
	scripttest.Requires(t, "bash", "go")
	s := newSandbox(t, "")
	release, err := filepath.Abs("../../.ci/release")
	s.must(err)
	for want, args := range map[string][]string{"usage:": nil, "is not empty": {"."}, "there is no target linux-386": {"new", "linux-386"}} {
		_, wait := s.launch("", append([]string{release}, args...)...)
		s.says(wait(2), want)
	}
}
