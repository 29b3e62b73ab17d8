//go:build !unix

package watch

// OnResize does nothing on a system that does not signal a terminal's new size. The next run draws to fit.
func OnResize(func()) {}
