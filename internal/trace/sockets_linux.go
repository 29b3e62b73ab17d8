//go:build amd64 || arm64

package trace

import (
	"bytes"
	"encoding/binary"
	"errors"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"revalidate/internal/stamp"
)

// A process on this machine that the tree talks to may read the workspace on its behalf.

// address reads a struct sockaddr. At most one of the results is set.
func (t *tracer) address(at, size uint64) (local string, internet netip.AddrPort) {
	var buffer [unix.SizeofSockaddrUnix]byte
	data := buffer[:min(uint32(size), unix.SizeofSockaddrUnix)]
	if len(data) < 3 || !t.read(at, data) {
		return "", netip.AddrPort{}
	}
	port := binary.BigEndian.Uint16(buffer[2:])
	switch native.Uint16(data) {
	case unix.AF_UNIX:
		if data[2] == 0 {
			return string(data[2:]), netip.AddrPort{}
		}
		return unix.ByteSliceToString(data[2:]), netip.AddrPort{}
	case unix.AF_INET:
		return "", netip.AddrPortFrom(netip.AddrFrom4([4]byte(buffer[4:])), port)
	case unix.AF_INET6:
		return "", netip.AddrPortFrom(netip.AddrFrom16([16]byte(buffer[8:])).Unmap(), port)
	}
	return "", netip.AddrPort{}
}

// Sockets has those that traced processes listen on: by inode, by abstract name or by path.
type Sockets struct{ own sync.Map }

func (s *Sockets) add(name string) { s.own.Store(name, true) }

func (s *Sockets) has(name string) bool {
	_, own := s.own.Load(name)
	return own
}

// ownSocket records that a socket belongs to the tree.
func (t *tracer) ownSocket(fd int) {
	if name, ok := t.linkTarget(t.descriptorPath(fd)); ok {
		t.sockets.add(name)
	}
}

func (t *tracer) bind(c *call) {
	switch name, _ := t.address(c.args[1], c.args[2]); {
	case name == "":
		t.ownSocket(c.fd(0))
	case name[0] != 0:
		if n := t.resolve(unix.AT_FDCWD, name, lookup{}); t.create(n) {
			t.sockets.add(n.Path)
		}
	case !t.abstractExists(name):
		t.sockets.add(name)
	}
}

// sendMessages sees an array of struct mmsghdr, each of which starts with a struct msghdr.
func (t *tracer) sendMessages(fd int, at uint64, count uint32) {
	const size, most = 64, 1024
	var header [12]byte
	for i := range uint64(min(count, most)) {
		if t.read(at+i*size, header[:]) && native.Uint64(header[:]) != 0 {
			t.connect(fd, native.Uint64(header[:]), uint64(native.Uint32(header[8:])))
		}
	}
}

// connect handles a call that connects or sends to an address.
func (t *tracer) connect(fd int, at, size uint64) {
	switch name, internet := t.address(at, size); {
	case internet.IsValid():
		t.connectInternet(fd, internet)
	case name == "":
	case name[0] == 0:
		if !t.sockets.has(name) && t.abstractExists(name) {
			t.markIncomplete("it talks to another process through the socket @" + strings.Trim(name, "\x00"))
		}
	default:
		n := t.resolve(unix.AT_FDCWD, name, lookup{follow: true})
		if n != nil && t.exists(n) && n.now.Kind == stamp.Special && !n.Replaced && !t.sockets.has(n.Path) && !isSystemService(n.Path) {
			t.markIncomplete("it talks to another process through the socket " + n.Path)
		}
		t.look(n, Stat)
	}
}

// isSystemService reports whether a socket only looks up names or takes log lines.
func isSystemService(path string) bool {
	return slices.ContainsFunc([]string{
		"/run/nscd/", "/run/nslcd/", "/run/avahi-daemon/", "/run/samba/winbindd/", "/lib/sss/pipes/nss/",
		"/run/systemd/resolve/", "/run/systemd/userdb/", "/run/systemd/journal/", "/dev/log/",
	}, func(service string) bool { return strings.HasPrefix(strings.TrimPrefix(path, "/var")+"/", service) })
}

// abstractExists says whether a socket has a name outside the file system, or if that cannot be told.
func (t *tracer) abstractExists(name string) bool {
	table, err := os.ReadFile(procPath(t.thread, "net/unix"))
	return err != nil || bytes.Contains(table, []byte(" "+strings.ReplaceAll(name, "\x00", "@")+"\n"))
}

func (t *tracer) connectInternet(fd int, to netip.AddrPort) {
	const dns, syslog = 53, 514
	if to.Port() == dns || to.Port() == syslog || t.incomplete != "" {
		return
	}
	var name [32]byte
	if _, err := unix.Getxattr(t.descriptorPath(fd), "system.sockprotoname", name[:]); err != nil {
		t.cannotInspect()
		return
	}
	var protocol uint8
	switch {
	case bytes.Contains(name[:], []byte("TCP")):
		protocol = unix.IPPROTO_TCP
	case bytes.Contains(name[:], []byte("UDP")):
		protocol = unix.IPPROTO_UDP
		t.ownSocket(fd) // sending gives it a port, to which an answer may go
	default:
		return
	}
	if !isLocal(to.Addr()) {
		return
	}
	listeners, err := listenersOn(protocol, to.Port())
	foreign := slices.ContainsFunc(listeners, func(l listener) bool {
		return (l.host == to.Addr() || l.host.IsUnspecified() || to.Addr().IsUnspecified()) &&
			!t.sockets.has("socket:["+strconv.Itoa(int(l.inode))+"]")
	})
	if foreign || err != nil {
		t.markIncomplete("it talks to another process at " + to.String())
	}
}

// isLocal says whether an address may be one of this machine's: only those can be bound.
func isLocal(host netip.Addr) bool {
	if host.IsLoopback() || host.IsUnspecified() {
		return true
	}
	family, address := unix.AF_INET6, unix.Sockaddr(&unix.SockaddrInet6{Addr: host.As16()})
	if host.Is4() {
		family, address = unix.AF_INET, &unix.SockaddrInet4{Addr: host.As4()}
	}
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return true
	}
	defer closeFile(fd)
	return !errors.Is(unix.Bind(fd, address), unix.EADDRNOTAVAIL)
}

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
