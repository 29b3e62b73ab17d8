//go:build amd64 || arm64

package trace

import (
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// This file is the inside of a keeper: a second copy of our own program that
// starts commands for its owner, one at a time. It is a process of its own because:
//
//   - It adopts orphans, so whatever is beneath it provably belongs to its
//     one command, and having no child proves that the tree is gone.
//   - It outlives an owner that is killed, and takes the tree along.
//   - The Go runtime stands still from fork to exec. Were the supervisor in the
//     same runtime, a traced exec would wait for it for ever.
//   - It installs the seccomp filter once, for all its commands to inherit.

// A keeper is told apart by the name that it is started under.
const (
	plainKeeper   = "revalidate (keeper)"
	tracingKeeper = "revalidate (tracing keeper)"
)

// ownerSocket is the keeper's standard input.
const ownerSocket = 0

// Diverting here makes a keeper of any program that can call Run, test binaries included.
func init() {
	if len(os.Args) == 1 && (os.Args[0] == plainKeeper || os.Args[0] == tracingKeeper) {
		keep(os.Args[0] == tracingKeeper)
		syscall.Exit(0)
	}
}

func keep(tracing bool) {
	// The filter binds this thread alone, and the runtime clones no others from a locked one.
	runtime.LockOSThread()
	// A TERM meant for all processes of our name must leave us to end the tree.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM)
	dropHandlers()
	if !getReady(tracing) {
		return
	}
	go watchOwner()
	for {
		j, sink, err := receiveJob(ownerSocket)
		if err != nil || !runJob(j, sink, tracing) {
			return
		}
	}
}

// dropHandlers takes the routine signals from the runtime, which would otherwise
// reset each of them in every child, with a call that waits for the supervisor.
func dropHandlers() {
	const maskSize = 8
	var defaultAction [4]uint64
	for _, s := range routineSignals() {
		signal.Ignore(s)
		_, _, _ = unix.Syscall6(unix.SYS_RT_SIGACTION, uintptr(s), uintptr(unsafe.Pointer(&defaultAction)), 0, maskSize, 0, 0)
	}
}

func getReady(tracing bool) bool {
	var ready report
	var rights []byte
	_, _, ready.errno = unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_CHILD_SUBREAPER, 1, 0)
	if tracing && ready.errno == 0 {
		var listener int
		if listener, ready.unprivileged, ready.errno = installFilter(); ready.errno == 0 {
			rights = unix.UnixRights(listener)
			defer closeFile(listener)
		}
	}
	// On this thread, sending would wait for the very listener that it sends.
	sent := make(chan error)
	go func() { sent <- unix.Sendmsg(ownerSocket, ready.encode(), rights, nil, unix.MSG_NOSIGNAL) }()
	return <-sent == nil && ready.errno == 0
}

// watchOwner ends the tree when the owner asks, by shutting its half of the
// socket, or dies. The keeper exits once it has reaped the last process.
func watchOwner() {
	poll := []unix.PollFd{{Fd: ownerSocket, Events: unix.POLLRDHUP}}
	for poll[0].Revents == 0 {
		_, _ = unix.Poll(poll, -1)
	}
	// With the owner dead no traced call works, so there is no tidying up to wait for.
	endOwnTree(poll[0].Revents&unix.POLLHUP == 0, nil)
}

// endOwnTree signals all that is beneath the keeper until gone is closed. If
// some process will not die, the keeper exits: it could not vouch for another tree.
func endOwnTree(gently bool, gone <-chan struct{}) {
	if !endTree(os.Getpid(), gently, gone) {
		syscall.Exit(1)
	}
}

// runJob says whether the keeper can take another job.
func runJob(j job, sink int, tracing bool) bool {
	const null = 1 // the keeper's own output, which is open for reading too
	root, err := syscall.ForkExec(j.path, j.args, &syscall.ProcAttr{
		Dir: j.dir, Env: j.env, Files: []uintptr{null, uintptr(sink), uintptr(sink)},
		Sys: &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL},
	})
	closeFile(sink)
	if err != nil {
		errno, ok := err.(syscall.Errno) //nolint:errorlint // ForkExec wraps nothing
		if !ok {
			errno = unix.EINVAL
		}
		return tell(report{errno: errno})
	}
	status := reapUntil(root)
	if tracing {
		markExit()
	}
	exit := report{status: status, leftovers: hasChildren()}
	told := tell(exit)
	if !exit.leftovers {
		return told
	}
	if j.linger && !status.Signaled() && !ownerHungUp() {
		return false
	}
	gone, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		if !ownerHungUp() {
			endOwnTree(true, gone)
		}
	}()
	reapUntil(0)
	close(gone)
	<-ended
	return tell(report{})
}

func ownerHungUp() bool {
	poll := []unix.PollFd{{Fd: ownerSocket, Events: unix.POLLRDHUP}}
	for {
		if n, err := unix.Poll(poll, 0); err != unix.EINTR {
			return n > 0
		}
	}
}

// reapUntil reaps children until it has the given one, or none is left.
func reapUntil(pid int) syscall.WaitStatus {
	for {
		var status syscall.WaitStatus
		got, err := syscall.Wait4(-1, &status, unix.WALL, nil)
		if err == syscall.ECHILD || err == nil && got == pid {
			return status
		}
	}
}

func hasChildren() bool {
	for {
		if got, err := syscall.Wait4(-1, nil, unix.WALL|unix.WNOHANG, nil); got <= 0 {
			return err != syscall.ECHILD
		}
	}
}

// tell uses send, which unlike write raises no fatal SIGPIPE if the owner is dead.
func tell(r report) bool {
	return unix.Send(ownerSocket, r.encode(), unix.MSG_NOSIGNAL) == nil
}

func closeFile(fd int) { _ = unix.Close(fd) }
