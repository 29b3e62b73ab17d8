//go:build amd64 || arm64

package trace

import (
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// An io_uring can open files without a system call for us to see. Node makes
// one just to batch its polling, so a ring alone does not make the trace incomplete: we read what is submitted.

const usesRing = "it uses io_uring, which can reach files unseen"

func (t *tracer) setUpRing(c *call) {
	// These flags neither start a kernel thread that submits without a call,
	// nor change the size or place of the submissions.
	const plain = 1<<0 | 1<<3 | 1<<4 | 1<<6 | 1<<7 | 1<<8 | 1<<9 | 1<<11 | 1<<12 | 1<<13 | 1<<16
	var params [12]byte
	if t.read(c.args[1], params[:]) && native.Uint32(params[8:])&^plain != 0 {
		t.markIncomplete(usesRing)
	}
}

func (t *tracer) enterRing(c *call) {
	const registeredRing = 1 << 4 // the first argument is then no descriptor
	if t.incomplete == "" && (c.args[3]&registeredRing != 0 || !t.ringUsesNoPaths(c.fd(0))) {
		t.pendingIncomplete = usesRing
	}
}

// ringUsesNoPaths says whether every slot of a ring holds an operation that takes no path or address.
func (t *tracer) ringUsesNoPaths(fd int) bool {
	const (
		slotSize, slotsOffset = 64, 0x10000000
		// Operations 0 to 8 are nop, reads, writes, syncs and polls. The others are receive,
		// timeouts, accept, cancel, close, read, write and epoll_ctl.
		pathless uint64 = 1<<9 - 1 | 1<<10 | 1<<11 | 1<<12 | 1<<13 | 1<<14 | 1<<15 | 1<<19 | 1<<22 | 1<<23 | 1<<27 | 1<<29
	)
	info := procField(procPath(t.thread, "fdinfo/"+strconv.Itoa(fd)), "SqMask")
	mask, err := strconv.ParseUint(strings.Join(info, ""), 0, 16)
	if err != nil {
		return false
	}
	owner, err := unix.PidfdOpen(statusNumber(t.thread, "Tgid"), 0)
	if err != nil {
		return false
	}
	defer closeFile(owner)
	ring, err := unix.PidfdGetfd(owner, fd, 0)
	if err != nil {
		return false
	}
	defer closeFile(ring)
	slots, err := unix.Mmap(ring, slotsOffset, int(mask+1)*slotSize, unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return false
	}
	defer func() { _ = unix.Munmap(slots) }()
	for i := 0; i < len(slots); i += slotSize {
		if pathless>>slots[i]&1 == 0 {
			return false
		}
	}
	return true
}
