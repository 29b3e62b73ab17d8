package trace

import "sync/atomic"

// Pulse lets the caller of Run look at a command while it runs.
type Pulse struct {
	// keeper is the id of the process that the command's tree is beneath, or zero.
	keeper atomic.Int64
}

// Asleep reports whether every thread of the command's tree is waiting at this
// moment, and for something other than a core or a disk. Where that cannot be
// told, and before and after the command, it reports false.
func (p *Pulse) Asleep() bool {
	keeper := int(p.keeper.Load())
	return keeper != 0 && asleepBeneath(keeper)
}
