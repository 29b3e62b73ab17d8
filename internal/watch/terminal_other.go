//go:build !unix

package watch

// FollowTerminal does nothing on a system without a terminal's signals. The next run draws to fit.
func FollowTerminal(_, _ func()) {}
