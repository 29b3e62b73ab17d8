//go:build amd64 || arm64

package trace

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"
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
	alwaysPoll, yielded := !kernelAtLeast(6, 11), time.Now()
	// Polling reports no input once no process is left that could make a call.
	for c := new(call); poll(s.listener, unix.POLLIN, forever)&unix.POLLIN != 0; {
		for s.receive(c) {
			s.handle(c)
			// Go preempts a goroutine that keeps its turn for 10 ms, and its monitor thread then polls for a while, at a third of our own cost.
			if time.Since(yielded) > 5*time.Millisecond {
				runtime.Gosched()
				yielded = time.Now()
			}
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

// Offsets in the kernel's description of a call. Both architectures are little-endian.
const (
	numberOffset = 0
	archOffset   = 4
	argsOffset   = 16
)

// lastKnownCall is the highest call number that the tables were checked against.
const lastKnownCall = unix.SYS_RSEQ_SLICE_YIELD

// launcherMark is passed in an argument that seccomp ignores. It tells an outer supervisor that
// the caller is a launcher, whose parent falls back to an untraced run if the filter is refused.
const launcherMark = 0x72766b70

type program = []unix.SockFilter

var (
	allow  = unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}
	notify = unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF}
)

func load(offset int) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: uint32(offset)}
}

// jump skips yes instructions if the test holds for the loaded value, and no if not.
func jump(test uint16, value uint32, yes, no int) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: uint8(yes), Jf: uint8(no)}
}

// ifSet notifies unless the argument is zero.
func ifSet(arg int) program {
	return program{
		load(argsOffset + 8*arg), jump(unix.BPF_JEQ, 0, 0, 3),
		load(argsOffset + 8*arg + 4), jump(unix.BPF_JEQ, 0, 0, 1),
		allow, notify,
	}
}

// ifSignal notifies if the argument is one of the signals.
func ifSignal(arg int, signals ...syscall.Signal) program {
	p := program{load(argsOffset + 8*arg)}
	for i, signal := range signals {
		p = append(p, jump(unix.BPF_JEQ, uint32(signal), len(signals)-i, 0))
	}
	return append(p, allow, notify)
}

// buildFilter returns a filter that notifies the supervisor of calls that have a rule, and of unknown
// calls. The kernel remembers which numbers always pass, and skips the filter for them.
func buildFilter() program {
	p := program{
		load(archOffset), jump(unix.BPF_JEQ, nativeArch, 1, 0), notify,
		// A debugger cancels a call by making its number -1.
		load(numberOffset), jump(unix.BPF_JEQ, ^uint32(0), 0, 1), allow,
		jump(unix.BPF_JGT, lastKnownCall, 0, 1), notify,
	}
	table := rules()
	for _, number := range slices.Sorted(maps.Keys(table)) {
		body := table[number].when
		if body == nil {
			body = program{notify}
		}
		p = append(append(p, jump(unix.BPF_JEQ, uint32(number), 0, len(body))), body...)
	}
	return append(p, allow)
}

// installFilter applies the filter to the calling thread and all that it starts. Without
// CAP_SYS_ADMIN that requires no_new_privs, under which set-user-ID programs gain nothing.
func installFilter() (listener int, unprivileged bool, errno syscall.Errno) {
	filter := buildFilter()
	defer runtime.KeepAlive(filter)
	prog := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	flags := uintptr(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	for {
		fd, _, errno := unix.Syscall6(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&prog)), launcherMark, 0, 0)
		switch {
		case errno == unix.EINVAL && flags&unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV != 0:
			flags &^= unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV // new in Linux 5.19
		case errno == unix.EACCES && !unprivileged:
			unprivileged = true
			_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) // if it fails, so does the next try
		default:
			return int(fd), unprivileged, errno
		}
	}
}

// markExit is the one filtered call that a launcher makes itself. It tells the
// supervisor that the command has exited, which ends the counting of its calls.
func markExit() { _, _, _ = unix.Syscall(unix.SYS_CHDIR, 0, 0, 0) }
