//go:build unix

package trace

import (
	"io"
	"syscall"
	"time"
)

// drain stops the copying and reads what is still in the pipe. It reads at most clipSize,
// which no pipe exceeds, so a process that never stops writing cannot delay it.
func (c *capture) drain() {
	_ = c.source.SetReadDeadline(time.Unix(1, 0))
	<-c.done
	_ = c.source.SetReadDeadline(time.Time{})
	if conn, err := c.source.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { c.copyFrom(io.LimitReader(nonBlockingPipe(fd), clipSize)) })
	}
}

// nonBlockingPipe is a reader that reports the end of the file where it would have to wait.
type nonBlockingPipe int

func (fd nonBlockingPipe) Read(p []byte) (int, error) {
	if n, _ := syscall.Read(int(fd), p); n > 0 {
		return n, nil
	}
	return 0, io.EOF
}
