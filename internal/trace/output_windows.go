package trace

import "time"

// drain gives the copying time to empty the pipe. Pipes have no deadlines
// here, so it cannot be stopped while a lingering process holds the other end.
func (c *capture) drain() {
	select {
	case <-c.done:
	case <-time.After(termTimeout):
	}
}
