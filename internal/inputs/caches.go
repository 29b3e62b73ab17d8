package inputs

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"revalidate/internal/stamp"
	"revalidate/internal/trace"
	"revalidate/internal/workspace"
)

// caches are the folders and files, by absolute path, in which a process's tools keep what they can make again.
// Nothing in them is an input. A path is one only if its tool says so, and the trace shows that tool at work.
type caches map[string]bool

func findCaches(view *workspace.View, accesses []trace.Access, places *places) caches {
	found, tagged, sources := caches{}, map[string]string{}, map[string]bool{}
	add := func(dir string) {
		// In the workspace, a cache has to be ignored.
		if rel, inside := view.Relative(dir); dir != "" && !workspace.Within(view.Root(), dir) && (!inside || view.Ignored(rel+"/"+workspace.CacheTag, false)) {
			found[dir] = true
		}
	}
	for i := range accesses {
		if a := &accesses[i]; strings.HasSuffix(a.Path, ".py") && a.Looked != 0 {
			sources[a.Path] = true
		}
	}
	for i := range accesses {
		a := &accesses[i]
		dir, name := filepath.Dir(a.Path), filepath.Base(a.Path)
		module, _, _ := strings.Cut(name, ".")
		switch {
		case filepath.Base(dir) == workspace.BytecodeFolder:
			if sources[filepath.Join(filepath.Dir(dir), module+".py")] {
				add(dir)
			}
		case strings.HasPrefix(dir, "/tmp/hsperfdata_"): // every Java machine keeps its counters there, and looks at the others'
			add(dir)
		case name == "README" && a.Looked&usesContent == 0 && isBuildCacheNote(a.Path):
			add(dir)
		case strings.HasSuffix(name, ".tsbuildinfo") && onlySavesTypeChecks(a.Path, accesses):
			add(a.Path)
		case name == "results.json" && a.Replaced && strings.Contains(a.Path, "/.vite/vitest/"): // the last durations, by which vitest orders its files
			add(a.Path)
		// A cache's owner tags it, and updates or locks files in it. One that merely leaves a log there is not the owner.
		case a.Changed&trace.Write != 0 && (name == workspace.CacheTag || a.Looked&trace.Read != 0):
			add(taggedAbove(dir, tagged))
		}
	}
	for _, dir := range places.caches {
		add(dir)
	}
	return found
}

// isBuildCacheNote reports whether a file is the one with which the go command, or a tool built like it, marks its cache.
func isBuildCacheNote(abs string) bool {
	if st, _ := stamp.Of(abs); st.Kind != stamp.File || st.Size > 1024 {
		return false
	}
	text, _ := os.ReadFile(abs) // what cannot be read marks nothing
	return bytes.HasPrefix(text, []byte("This directory holds cached build artifacts"))
}

// onlySavesTypeChecks reports whether a file is the state of a TypeScript compiler that wrote no output and read all its sources again.
// Any other state is an input: it decides which outputs are written, and lets `tsc -b` pass over sources by their times.
func onlySavesTypeChecks(abs string, accesses []trace.Access) bool {
	type program struct {
		FileNames                []string
		AffectedFilesPendingEmit []json.RawMessage
	}
	var state struct {
		program
		Program *program // where they are before TypeScript 5.6
	}
	isCompiler := func(a trace.Access) bool {
		return a.Looked&trace.Exec != 0 && slices.Contains([]string{"tsc", "tsgo", "vue-tsc", "vue-tsc.js"}, filepath.Base(a.Path))
	}
	if st, _ := stamp.Of(abs); st.Kind != stamp.File || !slices.ContainsFunc(accesses, isCompiler) {
		return false
	}
	text, _ := os.ReadFile(abs) // what cannot be read is no JSON
	if json.Unmarshal(text, &state) != nil {
		return false
	}
	saved := cmp.Or(state.Program, &state.program)
	return len(saved.AffectedFilesPendingEmit) > 0 && !slices.ContainsFunc(saved.FileNames, func(name string) bool {
		a := accessTo(accesses, filepath.Join(filepath.Dir(abs), name))
		return strings.HasPrefix(name, ".") && (a == nil || a.Looked&trace.Read == 0) // the compiler's own libraries may have no path
	})
}

// accessTo finds a path among sorted accesses, or returns nil.
func accessTo(accesses []trace.Access, abs string) *trace.Access {
	if i, found := slices.BinarySearchFunc(accesses, abs, func(a trace.Access, abs string) int { return strings.Compare(a.Path, abs) }); found {
		return &accesses[i]
	}
	return nil
}

// taggedAbove returns the nearest tagged cache at or above dir, or "". known has the answers so far.
func taggedAbove(dir string, known map[string]string) string {
	found, ok := known[dir]
	if !ok {
		if workspace.IsTaggedCache(dir) {
			found = dir
		} else if parent := filepath.Dir(dir); parent != dir {
			found = taggedAbove(parent, known)
		}
		known[dir] = found
	}
	return found
}

// untaggedCaches returns where npm, Node, Cargo and the go command say that they keep their caches and counters.
func untaggedCaches(get func(variable string) string, home, temp string) []string {
	return []string{
		cmp.Or(get("npm_config_cache"), get("NPM_CONFIG_CACHE"), filepath.Join(home, ".npm")),
		cmp.Or(get("NODE_COMPILE_CACHE"), filepath.Join(temp, "node-compile-cache")),
		filepath.Join(cmp.Or(get("CARGO_HOME"), filepath.Join(home, ".cargo")), ".global-cache"),
		filepath.Join(cmp.Or(get("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "go", "telemetry"),
	}
}

// within reports whether a path is, or lies in, one of a set of folders.
func within(folders map[string]bool, abs string) bool {
	for ; len(folders) > 0 && abs != ""; abs = abs[:max(0, strings.LastIndexByte(abs, '/'))] {
		if folders[abs] {
			return true
		}
	}
	return false
}
