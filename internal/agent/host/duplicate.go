package host

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// IsDuplicate reports whether the call comes from another host's settings, while the host's own have a hook for the same event.
// The host then makes it twice. root is the workspace's, and the settings may be further up, at the top of its repository.
func (c *Call) IsDuplicate(root string) bool {
	i := slices.IndexFunc(c.Host.Events, func(e Event) bool { return e.Moment == c.Event.Moment })
	if !c.Borrowed || i < 0 || strings.HasSuffix(c.Event.Name, "Failure") {
		return false
	}
	for dir := root; ; dir = filepath.Dir(dir) {
		if own, err := os.ReadFile(filepath.Join(dir, c.Host.Settings)); err == nil {
			return bytes.Contains(own, []byte(c.Host.Command())) && bytes.Contains(own, []byte(`"`+c.Host.Events[i].Name+`"`))
		}
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil || filepath.Dir(dir) == dir {
			return false
		}
	}
}
