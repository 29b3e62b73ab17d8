//go:build !unix

package cache

import "os"

// abandon closes a file that the library has lost track of.
func abandon(f *os.File) { _ = f.Close() }
