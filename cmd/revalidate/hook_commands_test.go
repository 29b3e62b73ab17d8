//go:build unix

package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"revalidate/internal/agent/host"
	"revalidate/internal/scripttest"
)

// installedCommand returns the command of the hook for the end of a turn.
func (s *sandbox) installedCommand(h *host.Host) (command string) {
	s.Helper()
	text, err := os.ReadFile(filepath.Join(s.root, h.Settings))
	s.must(err)
	all := regexp.MustCompile(`"command": (".*"),`).FindAllSubmatch(text, -1)
	s.must(json.Unmarshal(all[len(all)-1][1], &command))
	return command
}

// inShell runs a hook's command as its host does, in a folder of the workspace.
func (s *sandbox) inShell(shell string, h *host.Host, command, dir, payload string) (stdout, stderr string, code int) {
	s.Helper()
	payload = strings.ReplaceAll(payload, "ROOT", s.root)
	program, err := exec.LookPath(shell)
	s.must(err)
	args := []string{"-c", command}
	if shell == "pwsh" {
		// Windows PowerShell 5.1 cannot be run here. It lacks these operators, and drops double quotes from arguments.
		if regexp.MustCompile(`\|\||&&|"`).MatchString(command) {
			s.Fatalf("%s does not work in PowerShell 5.1", command)
		}
		switch h {
		case host.Gemini:
			command += "; if ($LASTEXITCODE -ne 0) { exit $LASTEXITCODE }"
		case host.Cursor:
			s.must(os.WriteFile(filepath.Join(s.outside, "payload"), []byte(payload), 0o600))
			command, payload = "$OutputEncoding = [System.Text.Encoding]::UTF8; Get-Content $env:OUTSIDE/payload -Raw | & { $input | "+command+" }", ""
		}
		args = []string{"-NoProfile", "-NonInteractive", "-Command", command}
	}
	var out, errs strings.Builder
	cmd := s.command(program, args...)
	cmd.Env = append(cmd.Env, "POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off")
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = filepath.Join(s.root, dir), strings.NewReader(payload), &out, &errs
	if err := cmd.Run(); cmd.ProcessState == nil {
		s.Fatal(err)
	}
	return out.String(), errs.String(), cmd.ProcessState.ExitCode()
}

// keepBinaryIn takes revalidate off PATH, and links it into a folder of the workspace.
func (s *sandbox) keepBinaryIn(folder string) {
	s.env = append(s.env, "PATH=/usr/bin:/bin")
	s.write(folder+"/.gitignore", "*")
	s.must(os.Symlink(scripttest.Binary, filepath.Join(s.root, folder, "revalidate")))
}

func TestInstalledHooksRunInEachShell(t *testing.T) {
	for _, shell := range []string{"sh", "pwsh"} {
		for _, c := range []struct{ name, installer, teammate, git string }{
			{"on PATH", "", "", "true"},
			{"in node_modules", "node_modules/.bin", "node_modules/.bin", "git init -q"},
			{"in an environment, which Windows lays out differently", "my env/bin", "my env/Scripts", "git init -q"},
			{"in an environment, without a repository", ".venv/bin", ".venv/bin", "true"},
			{"in an environment, but on PATH for a teammate", ".venv/bin", "", "git init -q"},
		} {
			t.Run(shell+"/"+c.name, func(t *testing.T) {
				t.Parallel()
				scripttest.Requires(t, shell, "git")
				first := newSandbox(t, portConfig)
				if first.shell(c.git); c.installer != "" {
					first.keepBinaryIn(c.installer)
				}
				first.exits(0, append([]string{"install"}, host.Names()...)...)
				for _, h := range host.All() {
					s, script := newSandbox(t, portConfig), hostScripts()[h.Name]
					if s.shell(c.git); c.teammate != "" {
						s.keepBinaryIn(c.teammate)
					}
					s.write("port.txt", "8080")
					s.hook(script.command, script.start)
					s.write("port.txt", "9090")
					s.write("deep/down/file", "")
					reply, errs, code := s.inShell(shell, h, first.installedCommand(h), "deep/down", script.stop)
					if reason, _ := scripttest.JSONValues(reply, script.reason); code != 0 || len(reason) != 1 || !strings.Contains(reason[0], "want 8080") {
						t.Errorf("%s: exit code %d\n%s%s", first.installedCommand(h), code, reply, errs)
					}
					s.ran("port")
				}
				if again := first.exits(0, append([]string{"install"}, host.Names()...)...); regexp.MustCompile(`updated|another way`).MatchString(again) {
					t.Error(again)
				}
				first.exits(0, append([]string{"uninstall"}, host.Names()...)...)
				first.shell("! grep -rs 'revalidate hook' .claude .codex .gemini .cursor .github")
			})
		}
	}
}

// Gemini CLI takes any exit code above 1 for a block, and the others take 2. Claude Code hides the errors of a hook that exits 0.
func TestAMissingProgramIsNamedAndBlocksNoAgent(t *testing.T) {
	for _, shell := range []string{"sh", "pwsh"} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			scripttest.Requires(t, shell)
			s := newSandbox(t, portConfig)
			s.exits(0, append([]string{"install"}, host.Names()...)...)
			s.env = append(s.env, "PATH=/usr/bin:/bin")
			for _, h := range host.All() {
				reply, errs, code := s.inShell(shell, h, s.installedCommand(h), "", hostScripts()[h.Name].stop)
				if s.says(errs, "revalidate"); reply != "" || code == 2 || h == host.Gemini && code != 0 || h == host.Claude && code == 0 {
					t.Errorf("%s: exit code %d\n%s%s", h.Name, code, reply, errs)
				}
			}
		})
	}
}

func TestTheNpmLauncherWithoutItsBinaryBlocksNoAgent(t *testing.T) {
	scripttest.Requires(t, "git", "node")
	launcher, err := os.ReadFile("../../.ci/packaging/launcher.js")
	s := newSandbox(t, portConfig)
	s.must(err)
	s.write("node_modules/.bin/revalidate", string(launcher))
	s.shell("chmod +x node_modules/.bin/revalidate")
	s.exits(0, "install", "claude")
	_, errs, code := s.inShell("sh", host.Claude, s.installedCommand(host.Claude), "", claudeStop("Done."))
	if s.says(errs, "install revalidate-cli again"); code != 1 {
		t.Errorf("exit code %d", code)
	}
}

func TestACrashBlocksNoAgent(t *testing.T) {
	s := newSandbox(t, "[checks.test]\nrun = 'pause running'\n")
	s.arm("running")
	cmd := s.command("sh", "-c", "ulimit -c 0; exec revalidate hook claude")
	cmd.Stdin = strings.NewReader(strings.ReplaceAll(claudeStop("Done."), "ROOT", s.root))
	s.must(cmd.Start())
	s.must(scripttest.AwaitPause(s.outside, "running"))
	s.must(cmd.Process.Signal(syscall.SIGQUIT)) // Go ends on it as on a panic
	if err := cmd.Wait(); err == nil || cmd.ProcessState.ExitCode() == 2 {
		t.Errorf("it ended with: %v", err)
	}
	s.must(scripttest.EndPause(s.outside, "running"))
}

// The workspace is a folder of a linked worktree, where git sets the most variables.
func TestCommitsAndServersFindTheBinaryInTheProject(t *testing.T) {
	scripttest.Requires(t, "git")
	s := newSandbox(t, "")
	s.shell("git init -q; git -c user.name=T -c user.email=t@example.com commit -q --allow-empty -m first; git worktree add -q linked")
	s.write("linked/app/revalidate.toml", "[checks.test]\nrun = 'echo test >> $RAN; own-linter'\n")
	s.keepBinaryIn("linked/.venv/bin")
	s.shell("cd linked; mkdir app/.codex; ln -s /bin/false .venv/bin/own-linter")
	s.exits(0, "-C", "linked/app", "install", "git", "mcp")
	s.shell("cd linked; ! git -c user.name=T -c user.email=t@example.com commit --allow-empty -m second 2> $OUTSIDE/log; grep 'FAIL test' $OUTSIDE/log")
	s.ran("test")

	var claude, codex struct {
		Servers map[string]struct {
			Command string
			Args    []string
		} `json:"mcpServers" toml:"mcp_servers"`
	}
	read := func(name string) []byte {
		text, err := os.ReadFile(filepath.Join(s.root, "linked/app", name))
		s.must(err)
		return text
	}
	s.must(json.Unmarshal(read(".mcp.json"), &claude))
	s.must(toml.Unmarshal(read(".codex/config.toml"), &codex))
	server := claude.Servers["revalidate"]
	if other := codex.Servers["revalidate"]; other.Command != server.Command || strings.Join(other.Args, "\n") != strings.Join(server.Args, "\n") {
		t.Fatalf("%q differs from %q", other, server)
	}
	// With run in place of mcp, its receipt must hold for a run that git did not start.
	s.shell("ln -sf /bin/true linked/.venv/bin/own-linter")
	server.Args[len(server.Args)-1] = "run"
	cmd := s.command(server.Command, server.Args...)
	cmd.Dir = filepath.Join(s.root, "linked/app")
	s.must(cmd.Run())
	s.ran("test")
	s.shell("cd linked; PATH=$PWD/.venv/bin:$PATH; cd app; revalidate")
	s.ran()
}

func TestInstallSaysWhenHooksWillNotFindTheBinary(t *testing.T) {
	scripttest.Requires(t, "git")
	s := newSandbox(t, portConfig)
	s.write(".claude/settings.json", `{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "revalidate hook claude || exit 1"}]}]}}`)
	s.says(s.exits(0, "install", "claude"), "revalidate uninstall claude")
	s.exits(0, "uninstall", "claude")
	s.shell("! grep -s revalidate .claude/settings.json")
	s.keepBinaryIn("it's/bin")
	s.says(s.exits(0, "install", "codex"), `cannot name the folder "it's/bin"`)
	s.env = append(s.env, "PATH=")
	s.says(s.exits(0, "install", "codex"), "hooks need git")
	s.must(os.RemoveAll(filepath.Join(s.root, "it's")))
	s.says(s.exits(0, "install", "codex"), "not on PATH")

	s.env = append(s.env, "PATH="+s.outside+"/bin:/usr/bin:/bin")
	s.shell("mkdir $OUTSIDE/bin; : > $OUTSIDE/pyvenv.cfg; cp " + scripttest.Binary + " $OUTSIDE/bin; revalidate install codex 2>&1 | grep 'activate that'")
}
