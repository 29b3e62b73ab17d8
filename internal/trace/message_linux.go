//go:build amd64 || arm64

package trace

import (
	"encoding/binary"
	"io"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

var native = binary.NativeEndian

// job is a command on its way to a keeper. Its output pipe travels beside it.
type job struct {
	path, dir string
	args, env []string
	linger    bool
}

// encode gives the job's length, then its fields with NULs between them.
func (j job) encode() ([]byte, error) {
	header := []string{j.path, j.dir, strconv.FormatBool(j.linger), strconv.Itoa(len(j.args))}
	data := make([]byte, 4, 4096)
	for _, fields := range [][]string{header, j.args, j.env} {
		for _, field := range fields {
			if strings.IndexByte(field, 0) >= 0 {
				return nil, unix.EINVAL
			}
			data = append(append(data, field...), 0)
		}
	}
	native.PutUint32(data, uint32(len(data)-4))
	return data, nil
}

// receiveJob returns the next job and its output pipe.
func receiveJob(socket int) (job, int, error) {
	var size [4]byte
	n, sink, err := receiveWithFile(socket, size[:])
	if err != nil || n < len(size) {
		return job{}, -1, io.ErrUnexpectedEOF
	}
	data := make([]byte, native.Uint32(size[:]))
	if n, _, err := receiveWithFile(socket, data); err != nil || n < len(data) {
		return job{}, -1, io.ErrUnexpectedEOF
	}
	fields := strings.Split(string(data[:len(data)-1]), "\x00")
	count, err := strconv.Atoi(fields[3])
	j := job{path: fields[0], dir: fields[1], linger: fields[2] == "true", args: fields[4 : 4+count], env: fields[4+count:]}
	return j, sink, err
}

// receiveWithFile fills data from a blocking socket. The file is -1 if none came.
func receiveWithFile(socket int, data []byte) (n, file int, err error) {
	var control [32]byte
	file = -1
	for n < len(data) {
		got, size, _, _, err := unix.Recvmsg(socket, data[n:], control[:], unix.MSG_CMSG_CLOEXEC)
		if err == unix.EINTR {
			continue
		}
		if err != nil || got == 0 {
			return n, file, err
		}
		if n += got; size >= unix.CmsgLen(4) {
			file = int(native.Uint32(control[unix.CmsgLen(0):]))
		}
	}
	return n, file, nil
}

// report is what a keeper answers: once when it is ready, once when a command
// exits, and once more when that command's leftovers have gone.
type report struct {
	errno     syscall.Errno // why it could not get ready, or start the command
	status    syscall.WaitStatus
	leftovers bool
	// unprivileged, in the first report, says that tracing made set-user-ID bits void.
	unprivileged bool
}

const reportSize = 10

func (r report) encode() []byte {
	data := make([]byte, reportSize)
	native.PutUint32(data, uint32(r.errno))
	native.PutUint32(data[4:], uint32(r.status))
	if r.leftovers {
		data[8] = 1
	}
	if r.unprivileged {
		data[9] = 1
	}
	return data
}

func decodeReport(data [reportSize]byte) report {
	return report{
		errno:        syscall.Errno(native.Uint32(data[:])),
		status:       syscall.WaitStatus(native.Uint32(data[4:])),
		leftovers:    data[8] == 1,
		unprivileged: data[9] == 1,
	}
}
