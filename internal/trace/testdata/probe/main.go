// Probe makes system calls that no everyday program makes on demand. Its first
// argument names what to do. It exits 77 if the kernel lacks what that takes.
package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

func main() {
	args := os.Args[2:]
	switch os.Args[1] {
	case "read":
		must(os.ReadFile(args[0]))
	case "open":
		_, _ = unix.Open(args[0], must(strconv.Atoi(args[1])), 0o644)
	case "unlink":
		_ = unix.Unlink(args[0])
	case "rename":
		_ = unix.Renameat2(unix.AT_FDCWD, args[0], unix.AT_FDCWD, args[1], uint(must(strconv.Atoi(args[2]))))
	case "open-in-root":
		root := must(unix.Open(args[0], unix.O_PATH, 0))
		must(unix.Openat2(root, args[1], &unix.OpenHow{Resolve: unix.RESOLVE_IN_ROOT}))
	case "stat-empty-path":
		dir := must(unix.Open(args[0], unix.O_PATH, 0))
		check(unix.Fstatat(dir, args[1], new(unix.Stat_t), unix.AT_EMPTY_PATH))
	case "reopen":
		must(os.ReadFile(fmt.Sprintf("/dev/fd/%d", must(unix.Open(args[0], unix.O_PATH, 0)))))
	case "exec-descriptor":
		fd, empty := must(unix.Open(args[0], unix.O_PATH, 0)), []byte{0}
		argv := []*byte{&empty[0], nil}
		_, _, errno := unix.Syscall6(unix.SYS_EXECVEAT, uintptr(fd), uintptr(unsafe.Pointer(&empty[0])),
			uintptr(unsafe.Pointer(&argv[0])), 0, unix.AT_EMPTY_PATH, 0)
		panic(errno)
	case "hide":
		check(unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
		must(os.ReadFile(args[0]))
	case "chroot":
		_ = unix.Chroot(".")
	case "dial":
		if conn, err := net.Dial(args[0], args[1]); err == nil {
			_, _ = conn.Write([]byte("hello"))
		}
	case "send":
		conn := must(net.ListenPacket("udp", "127.0.0.1:0")).(*net.UDPConn)
		_, _, err := conn.WriteMsgUDP([]byte("hello"), nil, must(net.ResolveUDPAddr("udp", args[0])))
		check(err)
	case "serve":
		address := must(net.Listen(args[0], args[1])).Addr().String()
		check(exec.Command(os.Args[0], "dial", args[0], address).Run())
	case "listener":
		listener()
	case "ring":
		ring(uint32(must(strconv.Atoi(args[0]))), byte(must(strconv.Atoi(args[1]))))
	default:
		panic("unknown action")
	}
}

func listener() {
	runtime.LockOSThread()
	check(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	prog := unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}}
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER,
		unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&prog)))
	if errno != 0 {
		panic(errno)
	}
}

// ring submits one operation, with no arguments, to a new io_uring.
func ring(flags uint32, operation byte) {
	var params [30]uint32
	params[2] = flags
	fd, _, errno := unix.Syscall(unix.SYS_IO_URING_SETUP, 8, uintptr(unsafe.Pointer(&params)), 0)
	if errno != 0 {
		os.Exit(77)
	}
	const access = unix.PROT_READ | unix.PROT_WRITE
	queue := must(unix.Mmap(int(fd), 0, 4096, access, unix.MAP_SHARED))
	must(unix.Mmap(int(fd), 0x10000000, 8*64, access, unix.MAP_SHARED))[0] = operation
	atomic.AddUint32((*uint32)(unsafe.Pointer(&queue[params[11]])), 1)
	if _, _, errno := unix.Syscall6(unix.SYS_IO_URING_ENTER, fd, 1, 0, 0, 0, 0); errno != 0 {
		panic(errno)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if errors.Is(err, unix.ENOSYS) {
		os.Exit(77)
	}
	if err != nil {
		panic(err)
	}
}
