//go:build unix

package trace

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// runDirect runs cmd as our own child, in a session without a terminal. The
// tree is its process group, so a process that leaves the group is not ended.
func runDirect(ctx context.Context, c Command, cmd *exec.Cmd, sink *os.File) (Result, error) {
	cmd.Stdout, cmd.Stderr = sink, sink
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return Result{}, cannotStart(c, err)
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	select {
	case <-ctx.Done():
		endGroup(cmd.Process.Pid)
		return Result{}, stopped(ctx)
	case err := <-exited:
		if cmd.ProcessState == nil {
			return Result{}, err
		}
	}
	status := cmd.ProcessState.Sys().(syscall.WaitStatus)
	end := func() Result {
		endGroup(cmd.Process.Pid)
		return resultOf(status)
	}
	if c.Linger && status == 0 {
		return Result{End: end}, nil
	}
	return end(), nil
}

func endGroup(leader int) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		err := syscall.Kill(-leader, signal)
		for start := time.Now(); err == nil && time.Since(start) < termTimeout; {
			time.Sleep(2 * time.Millisecond)
			err = syscall.Kill(-leader, syscall.SIGCONT)
		}
		if errors.Is(err, syscall.ESRCH) { // macOS gives EPERM if any one member cannot be signalled, and the others may live
			return
		}
	}
}

func resultOf(status syscall.WaitStatus) Result {
	if !status.Signaled() {
		return Result{ExitCode: status.ExitStatus()}
	}
	return Result{ExitCode: -1, Signal: cmp.Or(unix.SignalName(status.Signal()), status.Signal().String())}
}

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
