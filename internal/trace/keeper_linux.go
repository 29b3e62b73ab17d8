//go:build amd64 || arm64

package trace

import (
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

// keeper is the owner's handle on a keeper process.
type keeper struct {
	process    *os.Process
	socket     *os.File
	supervisor *supervisor // nil unless it traces
	expiry     *time.Timer
}

// idleLife is how long an unused keeper is kept. A new one costs a program start.
const idleLife = 10 * time.Second

var idle struct {
	sync.Mutex
	keepers []*keeper
}

// Close ends the idle processes that Run keeps for starting commands. They
// also go by themselves, but only after Close does the processor time of
// commands count as that of our children. Run may be called again afterwards.
func Close() {
	idle.Lock()
	keepers := idle.keepers
	idle.keepers = nil
	idle.Unlock()
	var all sync.WaitGroup
	for _, k := range keepers {
		k.expiry.Stop()
		all.Go(k.retire)
	}
	all.Wait()
}

// takeIdle returns the most recently used idle keeper that fits, or nil.
func takeIdle(fits func(*keeper) bool) *keeper {
	idle.Lock()
	defer idle.Unlock()
	for i, k := range slices.Backward(idle.keepers) {
		if fits(k) {
			idle.keepers = slices.Delete(idle.keepers, i, i+1)
			k.expiry.Stop()
			return k
		}
	}
	return nil
}

func takeKeeper(tracing bool) (*keeper, error) {
	for {
		k := takeIdle(func(k *keeper) bool { return (k.supervisor != nil) == tracing })
		if k == nil {
			return startKeeper(tracing)
		}
		if k.alive() {
			return k, nil
		}
		k.retire()
	}
}

func (k *keeper) release() {
	idle.Lock()
	defer idle.Unlock()
	idle.keepers = append(idle.keepers, k)
	k.expiry = time.AfterFunc(idleLife, func() {
		if takeIdle(func(other *keeper) bool { return other == k }) != nil {
			k.retire()
		}
	})
}

func startKeeper(tracing bool) (*keeper, error) {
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
	theirs := os.NewFile(uintptr(pair[1]), "owner")
	cmd := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{plainKeeper}, Dir: "/",
		// A keeper has nothing to do in parallel, and signals to itself would interrupt its traced calls.
		Env:   append(os.Environ(), "GOMAXPROCS=1", "GODEBUG=asyncpreemptoff=1"),
		Stdin: theirs, Stdout: null, Stderr: null,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if tracing {
		cmd.Args[0] = tracingKeeper
	}
	err = cmd.Start()
	_ = theirs.Close()
	if err != nil {
		closeFile(pair[0])
		return nil, err
	}
	var data [reportSize]byte
	n, listener, err := receiveWithFile(pair[0], data[:])
	err = errors.Join(err, unix.SetNonblock(pair[0], true))
	k := &keeper{process: cmd.Process, socket: os.NewFile(uintptr(pair[0]), "keeper")}
	switch ready := decodeReport(data); {
	case err != nil:
	case n < reportSize:
		err = errKeeperLost
	case ready.errno != 0:
		err = ready.errno
	case tracing:
		k.supervisor, err = supervise(listener, k.process.Pid, ready.unprivileged)
	}
	if err != nil {
		k.retire()
		return nil, err
	}
	return k, nil
}

var errKeeperLost = errors.New("the process that starts commands was killed")

// alive is for idle keepers, which have nothing to say unless it is their end.
func (k *keeper) alive() (alive bool) {
	k.control(func(fd int) {
		n, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
		alive = n <= 0
	})
	return alive
}

func (k *keeper) control(do func(fd int)) {
	if conn, err := k.socket.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { do(int(fd)) })
	}
}

func (k *keeper) send(encoded []byte, sink *os.File) error {
	var n int
	err := os.ErrClosed
	// Fd also makes the pipe blocking, as programs expect of their output.
	rights := unix.UnixRights(int(sink.Fd()))
	k.control(func(fd int) { n, err = unix.SendmsgN(fd, encoded, rights, nil, unix.MSG_NOSIGNAL) })
	if err == nil && n < len(encoded) {
		_, err = k.socket.Write(encoded[n:])
	}
	return err
}

func (k *keeper) receive() (report, error) {
	var data [reportSize]byte
	if _, err := io.ReadFull(k.socket, data[:]); err != nil {
		return report{}, errKeeperLost
	}
	return decodeReport(data), nil
}

// hangUp asks the keeper to end its tree and exit, and limits the wait for that.
func (k *keeper) hangUp() {
	_ = k.socket.SetDeadline(time.Now().Add(grace + patience + time.Second))
	k.control(func(fd int) { _ = unix.Shutdown(fd, unix.SHUT_WR) })
	_ = k.process.Signal(syscall.SIGCONT)
}

// retire ends the keeper and whatever it still keeps.
func (k *keeper) retire() {
	k.hangUp()
	k.awaitExit()
}

func (k *keeper) awaitExit() {
	if _, err := io.Copy(io.Discard, k.socket); err != nil {
		_ = k.process.Kill()
	}
	_ = k.socket.Close()
	_, _ = k.process.Wait()
}

// abandon kills what a keeper failed to end. Until the keeper is reaped, no
// stranger can come by its id, so its session identifies them.
func (k *keeper) abandon() {
	for start := time.Now(); time.Since(start) < patience; time.Sleep(5 * time.Millisecond) {
		left := descendants(k.process.Pid)
		if len(left) == 0 {
			break
		}
		for _, p := range left {
			p.signal(syscall.SIGKILL)
		}
	}
	k.retire()
}
