// Package mutation finds small edits that may break a Go, Python, JavaScript, TypeScript or Rust project,
// and draws from them by a seed.
package mutation

import (
	"fmt"
	"strings"

	"revalidate/bench/harness"
)

// The classes of edits. Each has several kinds.
const (
	classBody        = "body"
	classDeclaration = "declaration"
	classState       = "state"
	classShadow      = "shadow"
	classReflection  = "reflection"
	classTest        = "test"
	classData        = "data"
	classComment     = "comment"
)

const (
	kindRemoved = "removed definition"
	kindRenamed = "renamed definition"
	kindImport  = "import"
)

// An Edit replaces the text before, at an offset, with after.
type Edit struct {
	// Number is the same in every run on the same files.
	Number            int
	Class, Kind, File string
	line, offset      int
	before, after     string
	// header is more text to insert, at the earlier offset headerAt. Go needs it for imports.
	header   string
	headerAt int
	// Function names the function in whose body the edit lies, if it does.
	Function string
	// subject names the function, declaration or folder that it changes.
	subject string
	// Unlikely means that there is no sign of a test that could notice it.
	Unlikely bool
}

func (e Edit) String() string {
	return fmt.Sprintf("edit %d, %s:%d %.40q -> %.60q", e.Number, e.File, e.line, e.before, e.after)
}

// BreaksBuild says that the edit is meant to leave Go or Rust code that does not compile. For others, that is an accident.
func (e Edit) BreaksBuild() bool { return e.Kind == kindRemoved || e.Kind == kindRenamed }

// on returns the edited text of the file.
func (e Edit) on(text string) string {
	if e.offset > len(text) || !strings.HasPrefix(text[e.offset:], e.before) {
		harness.Failf("%s was rewritten by the project's tests, so it cannot be edited", e.File)
	}
	return text[:e.headerAt] + e.header + text[e.headerAt:e.offset] + e.after + text[e.offset+len(e.before):]
}

// Apply makes the edit in a copy, and returns how to undo it.
func (e Edit) Apply(c *harness.Copy) (undo func()) {
	data := c.Read(e.File)
	c.Write(e.File, []byte(e.on(string(data))))
	return func() { c.Write(e.File, data) }
}
