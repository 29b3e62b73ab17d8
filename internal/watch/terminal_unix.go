//go:build unix

package watch

import (
	"os"
	"os/signal"
	"syscall"
)

// FollowTerminal calls suspend before Ctrl-Z stops the process, and redraw
// when it goes on and whenever the terminal changes its size.
func FollowTerminal(suspend, redraw func()) {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGWINCH, syscall.SIGTSTP, syscall.SIGCONT)
	go func() {
		for s := range signals {
			if s != syscall.SIGTSTP {
				redraw()
				continue
			}
			suspend()
			_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP) // a process may always signal itself
		}
	}()
}
