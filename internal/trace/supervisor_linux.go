//go:build amd64 || arm64

package trace

import (
	"errors"
	"fmt"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// call is the kernel's struct seccomp_notif: a system call that waits for our answer.
type call struct {
	id     uint64
	thread uint32
	_      uint32
	number int32
	arch   uint32
	_      uint64
	args   [6]uint64
}

// answer is the kernel's struct seccomp_notif_resp.
type answer struct {
	id    uint64
	_     int64
	_     int32
	flags uint32
}

// supervisor shows each call of one keeper's commands to the current tracer,
// and then lets it go on. It never refuses one.
type supervisor struct {
	listener     int
	keeper       int
	unprivileged bool

	mu     sync.Mutex
	tracer *tracer // nil between commands
}

// supervise takes over the listener, and serves it for as long as any process is bound to it.
func supervise(listener, keeper int, unprivileged bool) (*supervisor, error) {
	if listener < 0 {
		return nil, unix.EMFILE
	}
	// Permission is checked before the address, so this tests it without reading anything.
	if _, err := readMemory(keeper, 0, make([]byte, 1)); !errors.Is(err, unix.EFAULT) {
		closeFile(listener)
		return nil, fmt.Errorf("cannot read the memory of child processes: %w", err)
	}
	// From Linux 6.6, caller and supervisor can hand one processor back and forth.
	_ = unix.IoctlSetInt(listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	s := &supervisor{listener: listener, keeper: keeper, unprivileged: unprivileged}
	go s.serve()
	return s, nil
}

// begin takes the tracer over, until end.
func (s *supervisor) begin(t *tracer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tracer = t
}

// end hands the tracer back to the caller of begin.
func (s *supervisor) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tracer.stampers.forget()
	s.tracer = nil
}

func (s *supervisor) serve() {
	defer closeFile(s.listener)
	// Before Linux 6.11, only polling notices that the last process has gone.
	alwaysPoll := !kernelAtLeast(6, 11)
	for c := new(call); s.awaitCall(); {
		for s.request(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(c.cleared())) == 0 {
			s.handle(c)
			if alwaysPoll {
				break
			}
		}
	}
}

// cleared zeroes c, which the kernel insists on.
func (c *call) cleared() *call {
	*c = call{}
	return c
}

// awaitCall returns false once no process is left that could make one.
func (s *supervisor) awaitCall() bool {
	poll := []unix.PollFd{{Fd: int32(s.listener), Events: unix.POLLIN}}
	for poll[0].Revents&(unix.POLLIN|unix.POLLHUP|unix.POLLNVAL) == 0 {
		_, _ = unix.Poll(poll, -1)
	}
	return poll[0].Revents&unix.POLLIN != 0
}

func (s *supervisor) handle(c *call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tracer != nil {
		s.tracer.see(c)
	}
	reply := answer{id: c.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
	errno := s.request(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&reply))
	if s.tracer != nil {
		s.tracer.answered(c, errno == 0)
	}
}

func (s *supervisor) request(kind uintptr, data unsafe.Pointer) syscall.Errno {
	for {
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(s.listener), kind, uintptr(data)); errno != unix.EINTR {
			return errno
		}
	}
}

// waiting says whether a call is still unanswered, and so its thread id still its own.
func (s *supervisor) waiting(c *call) bool {
	return s.request(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.id)) == 0
}
