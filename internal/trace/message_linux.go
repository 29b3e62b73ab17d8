//go:build amd64 || arm64

package trace

import (
	"cmp"
	"encoding/binary"
	"errors"
	"syscall"

	"golang.org/x/sys/unix"

	"revalidate/internal/wire"
)

var native = binary.NativeEndian

// job is a command that is sent to a launcher. The pipe for its output is passed along as a descriptor.
type job struct {
	path, dir string
	args, env []string
	linger    bool
}

// encode returns the job's length in four bytes, followed by its fields.
func (j job) encode() []byte {
	w := make(wire.Writer, 4, 4096)
	w.String(j.path)
	w.String(j.dir)
	w.Strings(j.args)
	w.Strings(j.env)
	w.Bool(j.linger)
	native.PutUint32(w, uint32(len(w)-4))
	return w
}

// receiveJob returns the next job and its output pipe.
func receiveJob(socket int) (j job, sink int, err error) {
	var size [4]byte
	if sink, err = receiveWithFile(socket, size[:]); err != nil {
		return j, -1, err
	}
	data := make([]byte, native.Uint32(size[:]))
	_, err = receiveWithFile(socket, data)
	r := wire.NewReader(string(data))
	return job{r.String(), r.String(), r.Strings(), r.Strings(), r.Bool()}, sink, err
}

// receiveWithFile fills data from a blocking socket, and returns the descriptor that came with it, or -1.
func receiveWithFile(socket int, data []byte) (file int, err error) {
	var control [32]byte
	for file = -1; len(data) > 0; {
		n, size, _, _, err := unix.Recvmsg(socket, data, control[:], unix.MSG_CMSG_CLOEXEC)
		if err == unix.EINTR {
			continue
		}
		if err != nil || n == 0 {
			return file, cmp.Or(err, errLauncherLost)
		}
		if data = data[n:]; size >= unix.CmsgLen(4) {
			file = int(native.Uint32(control[unix.CmsgLen(0):]))
		}
	}
	return file, nil
}

var errLauncherLost = errors.New("the process that starts commands was killed")

// report is what a launcher sends: once when it is ready, once when a command exits, and once more
// when the processes that the command left behind have ended. Its fields are exported for encoding/binary.
type report struct {
	Errno     uint32 // why the launcher could not be set up, or could not start the command
	Status    syscall.WaitStatus
	Leftovers bool // some of the command's processes are still running
	// Unprivileged, in the first report, says that set-user-ID bits have no effect under the filter.
	Unprivileged bool
}

func (r report) encode() []byte {
	data, _ := binary.Append(nil, native, r) // a struct of fixed size always encodes
	return data
}

func closeFile(fd int) { _ = unix.Close(fd) }

const forever = -1

// poll waits up to timeout milliseconds for events on a descriptor, and returns those that occurred.
func poll(fd int, events int16, timeout int) int16 {
	fds := []unix.PollFd{{Fd: int32(fd), Events: events}}
	for {
		if _, err := unix.Poll(fds, timeout); err != unix.EINTR {
			return fds[0].Revents
		}
	}
}
