package cargo

import (
	"slices"
	"strconv"
	"strings"
)

// Crates has the names of all that a build compiled.
type Crates struct {
	// Members belong to cargo's workspace. Foreign are the other libraries, and the procedural macros.
	Members, Foreign []string
	// Native says that a build script links a library in another language.
	Native bool
}

func (c *Crates) add(artifact *message, isMember bool) {
	switch name := strings.ReplaceAll(artifact.Target.Name, "-", "_"); {
	case artifact.is("custom-build"):
	case isMember && !artifact.is("proc-macro"):
		c.Members = append(c.Members, name)
	default:
		c.Foreign = append(c.Foreign, name)
	}
}

// Hides reports whether a symbol is that of a variable which the workspace's source does not show.
// statics are the names of those in the source. A macro may have declared others.
func (c *Crates) Hides(symbol string, statics []string) bool {
	isDeclared := slices.ContainsFunc(statics, func(name string) bool { return strings.Contains(symbol, name) })
	return namesCrate(symbol, c.Foreign) || !isDeclared && namesCrate(symbol, c.Members)
}

// namesCrate reports whether a symbol has a path that begins with one of some crates, in either of rustc's manglings.
func namesCrate(symbol string, crates []string) bool {
	return slices.ContainsFunc(crates, func(crate string) bool {
		if !strings.Contains(symbol, crate) {
			return false
		}
		counted := strconv.Itoa(len(crate)) + crate
		return strings.HasPrefix(symbol, "_ZN"+counted) || strings.Contains(symbol, "$"+crate+"..") || strings.HasPrefix(symbol, "_R") && strings.Contains(symbol, "_"+counted)
	})
}
