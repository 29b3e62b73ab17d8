//go:build amd64 || arm64

package trace

import (
	"encoding/binary"
	"net/netip"
	"syscall"

	"golang.org/x/sys/unix"
)

// listener is an internet socket that waits on this machine.
type listener struct {
	host  netip.Addr
	inode uint32
}

// listenersOn asks the kernel who listens on a port. Reading /proc/net/tcp
// would do too, but that goes through every connection and takes milliseconds.
func listenersOn(protocol uint8, port uint16) ([]listener, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil, err
	}
	defer closeFile(fd)
	var found []listener
	buffer := make([]byte, 8192)
	for _, family := range []uint8{unix.AF_INET, unix.AF_INET6} {
		if _, err := unix.Write(fd, listenerQuery(family, protocol, port)); err != nil {
			return nil, err
		}
		for done := false; !done; {
			n, err := unix.Read(fd, buffer)
			if err != nil {
				return nil, err
			}
			if found, done, err = appendListeners(found, buffer[:n], port); err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}

// listenerQuery is a netlink header followed by a struct inet_diag_req_v2.
func listenerQuery(family, protocol uint8, port uint16) []byte {
	const listening = 1 << 10
	states := ^uint32(0)
	if protocol == unix.IPPROTO_TCP {
		states = listening
	}
	query := make([]byte, unix.NLMSG_HDRLEN+56)
	native.PutUint32(query, uint32(len(query)))
	native.PutUint16(query[4:], unix.SOCK_DIAG_BY_FAMILY)
	native.PutUint16(query[6:], unix.NLM_F_REQUEST|unix.NLM_F_DUMP)
	request := query[unix.NLMSG_HDRLEN:]
	request[0], request[1] = family, protocol
	native.PutUint32(request[4:], states)
	binary.BigEndian.PutUint16(request[8:], port)
	return query
}

// appendListeners reads a batch of struct inet_diag_msg, and says whether it was the last.
func appendListeners(found []listener, batch []byte, port uint16) ([]listener, bool, error) {
	messages, err := syscall.ParseNetlinkMessage(batch)
	for _, m := range messages {
		switch {
		case m.Header.Type == unix.NLMSG_DONE && len(m.Data) >= 4 && native.Uint32(m.Data) == 0:
			return found, true, nil
		case m.Header.Type != unix.SOCK_DIAG_BY_FAMILY || len(m.Data) < 72:
			return nil, true, unix.EPROTO
		case binary.BigEndian.Uint16(m.Data[4:]) == port:
			host := netip.AddrFrom16([16]byte(m.Data[8:])).Unmap()
			if m.Data[0] == unix.AF_INET {
				host = netip.AddrFrom4([4]byte(m.Data[8:]))
			}
			found = append(found, listener{host, native.Uint32(m.Data[68:])})
		}
	}
	return found, false, err
}
