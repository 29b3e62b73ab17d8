//go:build !linux || !(amd64 || arm64)

package trace

import (
	"context"
	"os"
	"os/exec"
	"runtime"
)

// Sockets is empty on this system, where nothing is traced.
type Sockets struct{}

// Unavailable says why tracing cannot work here, or returns "" if it can.
func Unavailable() string {
	return "tracing is not supported on " + runtime.GOOS + "/" + runtime.GOARCH
}

// Close releases what Run keeps between commands, which on this system is nothing.
func Close() {}

func treeAsleep(int) bool { return false }

func run(ctx context.Context, c Command, cmd *exec.Cmd, sink *os.File) (Result, error) {
	result, err := runDirect(ctx, c, cmd, sink)
	if c.Watch != nil {
		result.Incomplete = Unavailable()
	}
	return result, err
}
