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

// response is the kernel's struct seccomp_notif_resp.
type response struct {
	id    uint64
	_     int64
	_     int32
	flags uint32
}

// supervisor shows each call of one launcher's commands to the current tracer,
// and then lets it go on. It never refuses one.
type supervisor struct {
	listener     int
	launcher     int
	unprivileged bool

	mu     sync.Mutex
	tracer *tracer // nil between commands
}

// supervise takes over the listener, and serves it for as long as any process is bound to it.
func supervise(listener, launcher int, unprivileged bool) (*supervisor, error) {
	if listener < 0 {
		return nil, unix.EMFILE
	}
	// Permission is checked before the address, so this tests it without reading anything.
	if _, err := readMemory(launcher, 0, make([]byte, 1)); !errors.Is(err, unix.EFAULT) {
		closeFile(listener)
		return nil, fmt.Errorf("cannot read the memory of child processes: %w", err)
	}
	// From Linux 6.6, caller and supervisor can run in turn on one processor, which is quicker.
	_ = unix.IoctlSetInt(listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	s := &supervisor{listener: listener, launcher: launcher, unprivileged: unprivileged}
	go s.serve()
	return s, nil
}

// begin shows calls to t from here on. The caller must not use t until it has called end.
func (s *supervisor) begin(t *tracer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tracer = t
}

// end detaches the tracer.
func (s *supervisor) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tracer.versionGits.close()
	s.tracer = nil
}

func (s *supervisor) serve() {
	defer closeFile(s.listener)
	// Before Linux 6.11, only polling notices that the last process has gone.
	alwaysPoll := !kernelAtLeast(6, 11)
	// Polling reports no input once no process is left that could make a call.
	for c := new(call); poll(s.listener, unix.POLLIN, forever)&unix.POLLIN != 0; {
		for s.receive(c) {
			s.handle(c)
			if alwaysPoll {
				break
			}
		}
	}
}

func (s *supervisor) receive(c *call) bool {
	*c = call{} // the kernel requires it to be zero
	return s.request(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(c)) == 0
}

func (s *supervisor) handle(c *call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tracer != nil {
		s.tracer.observe(c)
	}
	reply := response{id: c.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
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

// waiting reports whether a call is still unanswered, in which case its thread id has not been reused.
func (s *supervisor) waiting(c *call) bool {
	return s.request(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.id)) == 0
}
