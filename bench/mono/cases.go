package main

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"revalidate/bench/harness"
	"revalidate/bench/relay"
)

var (
	jobs      = strconv.Itoa(runtime.NumCPU())
	ninja     = tool{"Ninja", []string{"ninja"}}
	gitStatus = tool{"`git status`", []string{"git", "status", "--porcelain"}}
)

// slowRuns is how often a case that takes seconds is timed.
const slowRuns = 3

// warm brings the tools up to date, and runs them once more so that they have nothing left to save.
func (t *tree) warm(tools ...tool) {
	t.flush()
	t.medians(t, 2, func() { time.Sleep(100 * time.Millisecond) }, tools...)
	t.flush()
}

func (b *bench) small() {
	t := b.newTree(100, false)
	defer t.remove()
	t.warm(b.revalidate(), ninja)
	b.compare("10,000 files, no-op", t, *runs, 0, nil, b.revalidate(), ninja)
	b.compareMemory("10,000 files, no-op, memory", t, nil, ninja)
	t.compareHook("10,000 files, hook with nothing to do")
}

func (b *bench) large() {
	t, ours := b.newTree(1000, *peers), b.revalidate()
	defer t.remove()
	t.commit()
	b.compare("100,000 files, first run, traced", t, slowRuns, t.packages, t.clearStores, ours, ninja)
	b.compareMemory("100,000 files, first run, memory", t, t.clearStores, ninja)
	t.warm(ours, ninja)
	b.compare("100,000 files, no-op", t, *runs, 0, nil, ours, ninja)
	b.compare("100,000 files, one edit", t, *runs, 1, t.edit, ours, ninja)
	b.compareMemory("100,000 files, one edit, memory", t, t.edit, ninja)
	b.compare("100,000 files, all touched", t, slowRuns, 0, t.touchAll, ours, ninja)
	t.withDaemon()
	if *peers {
		t.comparePeers()
	}
}

func (t *tree) withDaemon() {
	ours := t.revalidate()
	t.warm(ours, ninja)
	started, _ := t.exec(t.root, t.binary, "daemon", "start", "--json")
	var daemon struct{ PID int }
	harness.Check(json.Unmarshal([]byte(started), &daemon))
	t.compare("100,000 files, no-op, daemon", t, *runs, 0, nil, ours, ninja)
	t.compare("100,000 files, one edit, daemon", t, *runs, 1, t.edit, ours, ninja)
	time.Sleep(time.Second)
	const idle = 5 * time.Second
	before, _ := harness.UsageSoFar(daemon.PID)
	time.Sleep(idle)
	after, megabytes := harness.UsageSoFar(daemon.PID)
	fmt.Printf("| The daemon: memory, and CPU in %s of idling | %.0f MB, %.0f ms | | |\n", idle, megabytes, (after-before)*1000)
	t.exec(t.root, t.binary, "daemon", "stop")
}

func (t *tree) comparePeers() {
	tools := []tool{
		t.revalidate(), ninja,
		{"Turborepo", []string{"turbo", "run", "check", "--concurrency", jobs, "--output-logs", "none"}},
		{"Nx, with its daemon", []string{"nx", "run-many", "-t", "check", "--parallel", jobs}},
		{"Task", []string{"task", "--silent", "--concurrency", jobs}},
		gitStatus,
	}
	t.warm(tools...)
	noOp, edit, touch := t.medians(t, slowRuns, nil, tools...), t.medians(t, slowRuns, t.edit, tools...), t.medians(t, 1, t.touchAll, tools...)
	t.exec(t.root, "nx", "daemon", "--stop")
	var table strings.Builder
	table.WriteString("\n| 100,000 files | No-op | One edit | All touched | Checks rerun by touching |\n|---|---|---|---|---|\n")
	for i, tool := range tools {
		fmt.Fprintf(&table, "| %s | %s | %s | %s | %d |\n", tool.name, milliseconds(noOp[i].wall), milliseconds(edit[i].wall), milliseconds(touch[i].wall), touch[i].ran)
	}
	t.peerTable = table.String()
}

// manyUnits has one check with a unit for each file.
func (b *bench) manyUnits() {
	t := b.newTree(500, false)
	defer t.remove()
	t.write("revalidate.toml", fmt.Sprintf("[checks.files]\neach = \"packages/*/src/*.txt\"\nrun = %q\n", t.command()+"; : {files}"))
	t.commit()
	t.warm(b.revalidate(), gitStatus)
	b.compare("50,000 units in one check, one edit", t, *runs, 1, t.edit, b.revalidate(), gitStatus)
	b.compareMemory("50,000 units in one check, memory", t, t.edit, gitStatus)
}

func (b *bench) startUp() {
	t := b.newTree(0, false)
	defer t.remove()
	t.write("main.go", "package main\n\nfunc main() {}\n")
	b.exec(t.root, "go", "build", "-o", "empty", "main.go")
	ours, empty := tool{"revalidate", []string{b.binary, "--version"}}, tool{"an empty Go program", []string{filepath.Join(t.root, "empty")}}
	b.compare("`--version`", t, 10**runs, 0, nil, ours, empty)
}

// huge compares a no-op on a million files with one on a tenth of that.
func (b *bench) huge() {
	var walls [2]time.Duration
	var memory [2]float64
	for i, packages := range []int{1000, 10_000} {
		t := b.newTree(packages, false)
		t.warm(b.revalidate())
		walls[i], memory[i] = b.medians(t, *runs, nil, b.revalidate())[0].wall, b.memory(t, b.revalidate().args)
		t.remove()
	}
	row("1,000,000 files, no-op", milliseconds(walls[1]), "100,000 files "+milliseconds(walls[0]), float64(walls[1])/float64(walls[0]))
	row("1,000,000 files, no-op, memory", fmt.Sprintf("%.0f MB", memory[1]), fmt.Sprintf("100,000 files %.0f MB", memory[0]), memory[1]/memory[0])
}

// payload is on every command's standard input, for the hook.
const payload = `{"session_id": "bench", "hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_input": {"command": "ls"}}`

// uses measures the hook, `affected` and the shared cache by themselves.
func (b *bench) uses() {
	t := b.newTree(1000, false)
	defer t.remove()
	t.commit()
	t.warm(b.revalidate())
	t.compareHook("100,000 files, hook with nothing to do")
	t.compareAffected()
	if *server != "" {
		t.compareRemote()
	}
}

func (t *tree) compareHook(name string) {
	hook := tool{"revalidate", []string{t.binary, "hook", "claude"}}
	t.warm(hook)
	t.compare(name, t, 3**runs, 0, nil, hook, tool{"`run`", t.revalidate().args})
}

func (t *tree) compareAffected() {
	t.edit()
	affected := tool{"revalidate", []string{t.binary, "affected", "--base", "HEAD"}}
	t.warm(affected, gitStatus)
	if out, _ := t.exec(t.root, affected.args...); !strings.Contains(out, "1 region, 1 unit") {
		harness.Failf("affected printed:\n%s", out)
	}
	t.compare("100,000 files, `affected` for one file", t, *runs, 0, nil, affected, gitStatus)
	t.warm(t.revalidate())
}

// compareRemote answers every check from the shared cache, beside a `status` that only hashes the inputs.
func (t *tree) compareRemote() {
	instance := "REVALIDATE_REMOTE_INSTANCE=" + rand.Text()
	t.exec(t.root, "env", instance, "REVALIDATE_REMOTE=grpc://"+*server, t.binary, "run", "--remote-write")
	for _, delay := range []time.Duration{0, 20 * time.Millisecond} {
		r := harness.Must(relay.Start(*server, delay))
		const fresh = `rm -rf .revalidate; "$@"`
		t.compare(fmt.Sprintf("100,000 files, empty store, shared cache, %s added", delay), t, slowRuns, 0, nil,
			tool{"revalidate", []string{"sh", "-c", fresh, "sh", "env", instance, "REVALIDATE_REMOTE=grpc://" + r.Address(), t.binary, "run"}},
			tool{"hashing", []string{"sh", "-c", fresh + "; test $? = 1", "sh", t.binary, "status"}})
		r.Close()
	}
}
