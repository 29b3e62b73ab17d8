//go:build amd64 || arm64

package trace

import (
	"maps"
	"runtime"
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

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
