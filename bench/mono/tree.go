package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"revalidate/bench/harness"
)

const filesPerPackage = 100

// tree is a git repository of packages, each with 100 source files of 2 KiB and one check.
type tree struct {
	*bench
	root     string
	packages int
	edits    int
}

func packageDir(i int) string { return fmt.Sprintf("packages/p%04d", i) }

func source(pkg, i int) string { return fmt.Sprintf("%s/src/f%03d.txt", packageDir(pkg), i) }

func (t *tree) log() string { return filepath.Join(t.root, ".runs", "log") }

// command is every check's: it appends a line to the log.
func (t *tree) command() string { return "echo ran >> '" + t.log() + "'" }

func (t *tree) write(name, text string) {
	path := filepath.Join(t.root, name)
	if os.WriteFile(path, []byte(text), 0o644) != nil {
		harness.Check(os.MkdirAll(filepath.Dir(path), 0o755))
		harness.Check(os.WriteFile(path, []byte(text), 0o644))
	}
}

func (t *tree) writeJSON(name string, value any) {
	t.write(name, string(harness.Must(json.MarshalIndent(value, "", "  "))))
}

func (b *bench) newTree(packages int, withPeers bool) *tree {
	t := &tree{bench: b, root: filepath.Join(b.dir, fmt.Sprint("tree-", packages)), packages: packages}
	t.write(".runs/log", "")
	t.write(".gitignore", ".runs\n.ninja*\n.task\n.turbo\n.nx\nnode_modules\n")
	random, content := rand.NewChaCha8([32]byte{}), make([]byte, 1024)
	var config, ninja strings.Builder
	fmt.Fprintf(&ninja, "rule check\n  command = (cd $dir && %s) && touch $out\n", t.command())
	for p := range packages {
		dir := packageDir(p)
		fmt.Fprintf(&config, "[checks.%s]\ndir = %q\nrun = %q\ninputs = [%q]\n\n", filepath.Base(dir), dir, t.command(), dir+"/src/*.txt")
		fmt.Fprintf(&ninja, "build .ninja/%s.ok: check", filepath.Base(dir))
		for i := range filesPerPackage {
			_, _ = random.Read(content) // it never fails
			t.write(source(p, i), fmt.Sprintf("%x", content))
			ninja.WriteString(" " + source(p, i))
		}
		fmt.Fprintf(&ninja, "\n  dir = %s\n", dir)
	}
	t.write("revalidate.toml", config.String())
	t.write("build.ninja", ninja.String())
	if withPeers {
		t.configurePeers()
	}
	return t
}

func (t *tree) commit() {
	git := []string{"git", "-c", "gc.auto=0", "-c", "core.compression=0", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid"}
	for _, args := range [][]string{{"init", "-q"}, {"add", "-A"}, {"commit", "-qm", "Generate"}} {
		t.exec(t.root, append(git, args...)...)
	}
}

// flush writes the tree to the disk, so that doing so later is not part of any figure.
func (t *tree) flush() { t.exec(t.root, "sync", "-f", ".") }

// edit gives another file new content each time.
func (t *tree) edit() {
	t.edits++
	t.write(source(t.edits*37%t.packages, t.edits%filesPerPackage), fmt.Sprintln("edit", t.edits))
	time.Sleep(50 * time.Millisecond) // no editor or agent is quicker, and Ninja goes by the time
}

func (t *tree) touchAll() {
	now := time.Now()
	for p := range t.packages {
		for i := range filesPerPackage {
			harness.Check(os.Chtimes(filepath.Join(t.root, source(p, i)), now, now))
		}
	}
	t.flush()
}

// clearStores removes what revalidate and Ninja have stored.
func (t *tree) clearStores() {
	for _, name := range []string{".revalidate", ".ninja", ".ninja_log"} {
		harness.Check(os.RemoveAll(filepath.Join(t.root, name)))
	}
	t.flush()
}

func (t *tree) remove() { harness.Check(os.RemoveAll(t.root)) }

type object = map[string]any

// configurePeers declares the same checks for Task, Turborepo and Nx.
func (t *tree) configurePeers() {
	sources := []string{"src/*.txt"}
	workspace := object{"name": "mono", "workspaces": []string{"packages/*"}}
	tasks, locked := object{}, object{"": workspace}
	var names []string
	for p := range t.packages {
		dir := packageDir(p)
		name := filepath.Base(dir)
		names = append(names, name)
		tasks[name] = object{"dir": dir, "sources": sources, "cmds": []string{t.command()}}
		locked[dir], locked["node_modules/"+name] = object{"version": "0.0.0"}, object{"resolved": dir, "link": true}
		t.writeJSON(dir+"/package.json", object{"name": name, "version": "0.0.0", "scripts": object{"check": t.command()}})
		t.writeJSON(dir+"/project.json", object{"name": name, "targets": object{"check": object{
			"executor": "nx:run-commands", "options": object{"command": t.command(), "cwd": dir},
			"cache": true, "inputs": []string{"{projectRoot}/" + sources[0]}, "outputs": []string{},
		}}})
	}
	tasks["default"] = object{"deps": names}
	t.writeJSON("Taskfile.yml", object{"version": "3", "tasks": tasks})
	t.writeJSON("package-lock.json", object{"name": "mono", "lockfileVersion": 3, "packages": locked})
	npm, _ := t.exec(t.root, "npm", "--version")
	t.writeJSON("package.json", object{"name": "mono", "private": true, "workspaces": workspace["workspaces"], "packageManager": "npm@" + strings.TrimSpace(npm)})
	t.writeJSON("turbo.json", object{"remoteCache": object{"enabled": false}, "tasks": object{"check": object{"inputs": sources, "outputs": []string{}}}})
	t.writeJSON("nx.json", object{"analytics": false, "neverConnectToCloud": true})
	if *modules != "" {
		harness.Check(os.Symlink(*modules, filepath.Join(t.root, "node_modules")))
	}
}
