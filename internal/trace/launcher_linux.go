//go:build amd64 || arm64

package trace

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// launcher is the parent's handle on a launcher process, whose own code is in launcher_process_linux.go.
type launcher struct {
	process    *os.Process
	socket     *os.File
	supervisor *supervisor // nil unless it traces
	expiry     *time.Timer
}

// idleTimeout is how long an unused launcher is kept. A new one costs a program start.
const idleTimeout = 10 * time.Second

// killTimeout is how long a killed process is waited for. One that has
// changed its user, or hangs on a device, may never go.
const killTimeout = 2 * time.Second

var idle struct {
	sync.Mutex
	launchers []*launcher
}

// Close ends the idle processes that Run keeps for starting commands. They also exit by themselves after a while, but the
// processor time of commands counts as that of our children only once they are reaped. Run may be called again afterwards.
func Close() {
	idle.Lock()
	launchers := idle.launchers
	idle.launchers = nil
	idle.Unlock()
	var all sync.WaitGroup
	for _, l := range launchers {
		l.expiry.Stop()
		all.Go(l.stop)
	}
	all.Wait()
}

// takeIdle returns the most recently used idle launcher that fits, or nil.
func takeIdle(fits func(*launcher) bool) *launcher {
	idle.Lock()
	defer idle.Unlock()
	for i, l := range slices.Backward(idle.launchers) {
		if fits(l) {
			idle.launchers = slices.Delete(idle.launchers, i, i+1)
			l.expiry.Stop()
			return l
		}
	}
	return nil
}

func takeLauncher(tracing bool) (*launcher, error) {
	for {
		l := takeIdle(func(l *launcher) bool { return (l.supervisor != nil) == tracing })
		if l == nil {
			return startLauncher(tracing)
		}
		if l.alive() {
			return l, nil
		}
		l.stop()
	}
}

// release puts the launcher among the idle ones.
func (l *launcher) release() {
	idle.Lock()
	defer idle.Unlock()
	idle.launchers = append(idle.launchers, l)
	l.expiry = time.AfterFunc(idleTimeout, func() {
		if takeIdle(func(other *launcher) bool { return other == l }) != nil {
			l.stop()
		}
	})
}

func startLauncher(tracing bool) (*launcher, error) {
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return nil, errors.New("/proc does not show our processes")
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = null.Close() }()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	theirs := os.NewFile(uintptr(pair[1]), "parent")
	cmd := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{plainLauncher}, Dir: "/",
		// A launcher has nothing to do in parallel, and the signals of preemption would interrupt its traced calls.
		Env:   append(os.Environ(), "GOMAXPROCS=1", "GODEBUG=asyncpreemptoff=1"),
		Stdin: theirs, Stdout: null, Stderr: null,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if tracing {
		cmd.Args[0] = tracingLauncher
	}
	err = cmd.Start()
	_ = theirs.Close()
	if err != nil {
		closeFile(pair[0])
		return nil, err
	}
	var ready report
	data := ready.encode()
	listener, err := receiveWithFile(pair[0], data)
	_, _ = binary.Decode(data, native, &ready) // data has the size of a report
	err = errors.Join(err, unix.SetNonblock(pair[0], true))
	l := &launcher{process: cmd.Process, socket: os.NewFile(uintptr(pair[0]), "launcher")}
	switch {
	case err != nil:
	case ready.Errno != 0:
		err = syscall.Errno(ready.Errno)
	case tracing:
		l.supervisor, err = supervise(listener, l.process.Pid, ready.Unprivileged)
	}
	if err != nil {
		l.stop()
		return nil, err
	}
	return l, nil
}

// alive reports whether an idle launcher is still there. An idle one sends nothing, so a readable socket means that it has exited.
func (l *launcher) alive() (alive bool) {
	l.control(func(fd int) { alive = poll(fd, unix.POLLIN, 0) == 0 })
	return alive
}

func (l *launcher) control(do func(fd int)) {
	if conn, err := l.socket.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { do(int(fd)) })
	}
}

func (l *launcher) send(j job, sink *os.File) error {
	encoded := j.encode()
	var n int
	err := os.ErrClosed
	// Fd also makes the pipe blocking, as programs expect of their output.
	rights := unix.UnixRights(int(sink.Fd()))
	l.control(func(fd int) { n, err = unix.SendmsgN(fd, encoded, rights, nil, unix.MSG_NOSIGNAL) })
	if err == nil && n < len(encoded) {
		_, err = l.socket.Write(encoded[n:])
	}
	return err
}

func (l *launcher) receive() (r report, err error) {
	if binary.Read(l.socket, native, &r) != nil {
		return r, errLauncherLost
	}
	return r, nil
}

// hangUp asks the launcher to end its tree and exit, and limits the wait for that.
func (l *launcher) hangUp() {
	_ = l.socket.SetDeadline(time.Now().Add(termTimeout + killTimeout + time.Second))
	l.control(func(fd int) { _ = unix.Shutdown(fd, unix.SHUT_WR) })
	_ = l.process.Signal(syscall.SIGCONT)
}

// stop ends the launcher and all processes under it.
func (l *launcher) stop() {
	l.hangUp()
	l.awaitExit()
}

func (l *launcher) awaitExit() {
	if _, err := io.Copy(io.Discard, l.socket); err != nil {
		_ = l.process.Kill()
	}
	_ = l.socket.Close()
	_, _ = l.process.Wait()
}

// killLeftovers kills the processes that a launcher failed to end, and then stops it. Until the launcher
// is reaped no other process can get its id, so its session id still identifies them.
func (l *launcher) killLeftovers() {
	for start := time.Now(); time.Since(start) < killTimeout && signalTree(l.process.Pid, syscall.SIGKILL); {
		time.Sleep(5 * time.Millisecond)
	}
	l.stop()
}
