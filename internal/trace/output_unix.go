//go:build unix

package trace

import (
	"io"
	"syscall"
	"time"
)

// catchUp stops the copying and takes in what is still in the pipe. No pipe
// holds more than kept, so a writer that never pauses cannot detain it.
func (c *capture) catchUp() {
	_ = c.source.SetReadDeadline(time.Unix(1, 0))
	<-c.done
	_ = c.source.SetReadDeadline(time.Time{})
	if conn, err := c.source.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { c.copyFrom(io.LimitReader(pending(fd), kept)) })
	}
}

// pending reads a non-blocking pipe, and ends where it would have to wait.
type pending int

func (fd pending) Read(p []byte) (int, error) {
	if n, _ := syscall.Read(int(fd), p); n > 0 {
		return n, nil
	}
	return 0, io.EOF
}
