//go:build !windows

package workspace

import "os"

func makeLink(target, name string) error { return os.Symlink(target, name) }
