//go:build !windows

package shell

import "os/exec"

// QuoteForBatch does nothing, since only Windows has batch files.
func QuoteForBatch(*exec.Cmd) {}
