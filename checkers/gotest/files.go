package gotest

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"revalidate/checkers/gotest/internal/outline"
	"revalidate/checkers/testsel"
	"revalidate/internal/workspace"
)

// fileChangers are the functions of packages os and ioutil that change files. OpenFile does so too, unless it appends.
var fileChangers = strings.Fields("Chmod Chown Chtimes CopyFS Create Lchown Link Mkdir MkdirAll Remove RemoveAll Rename Symlink Truncate WriteFile")

// randomPart matches the number that os.MkdirTemp and os.CreateTemp put in a name.
var randomPart = regexp.MustCompile(`\d{4}`)

// leavesFiles reports whether a later test may find a file changed by one that reached some declarations, and made these changes in the trace.
func (s *suite) leavesFiles(e *execution, nodes []*node, changes []testsel.FileChange) bool {
	if e.untraced {
		hasOwn := mentionsAny(nodes, ".MkdirTemp", ".CreateTemp", ".TempDir", ".TempFile") && !mentionsAny(nodes, "os.TempDir")
		return slices.ContainsFunc(nodes, func(n *node) bool { return n.inFull && s.changesFiles(n.decl) && (!hasOwn || s.namesVariable(n.decl)) })
	}
	for _, name := range []string{"GOCACHE", "GOTELEMETRYDIR"} {
		if cache := s.target.module.toolchain.Env[name]; cache != "" {
			changes = slices.DeleteFunc(changes, func(c testsel.FileChange) bool { return workspace.Within(c.Path, cache) })
		}
	}
	if len(changes) == 0 || !mentionsAny(nodes, "os.MkdirTemp", "os.CreateTemp", "ioutil.TempDir", "ioutil.TempFile") {
		return len(changes) > 0
	}
	temp, _ := filepath.EvalSymlinks(cmp.Or(s.tree.w.Files().Env().Get("TMPDIR"), "/tmp")) // nothing was made in one that is missing
	return slices.ContainsFunc(changes, func(c testsel.FileChange) bool {
		return !c.Created || filepath.Dir(c.Path) != temp || !randomPart.MatchString(filepath.Base(c.Path))
	})
}

func mentionsAny(nodes []*node, names ...string) bool {
	return slices.ContainsFunc(nodes, func(n *node) bool {
		return n.inFull && slices.ContainsFunc(strings.Fields(n.Uses), func(use string) bool { return slices.Contains(names, use) })
	})
}

func (p *program) changesFiles(d decl) bool {
	uses := strings.Fields(d.Uses)
	return slices.ContainsFunc(uses, func(use string) bool {
		if _, name, _ := strings.Cut(use, "."); !slices.Contains(fileChangers, name) && (name != "OpenFile" || slices.Contains(uses, ".O_APPEND")) {
			return false
		}
		_, foreign := p.resolve(d.file, use)
		return foreign == "os" || foreign == "io/ioutil"
	})
}

func (p *program) namesVariable(d decl) bool {
	return slices.ContainsFunc(strings.Fields(d.Uses), func(use string) bool {
		named, _ := p.resolve(d.file, use)
		return slices.ContainsFunc(named, func(v decl) bool { return v.Kind == outline.Var })
	})
}
