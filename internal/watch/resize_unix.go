//go:build unix

package watch

import (
	"os"
	"os/signal"
	"syscall"
)

// OnResize calls redraw whenever the terminal changes its size.
func OnResize(redraw func()) {
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	go func() {
		for range resized {
			redraw()
		}
	}()
}
