//go:build amd64 || arm64

package trace

import (
	"sync"

	"golang.org/x/sys/unix"
)

// rule says what a system call means for the trace. Calls without one pass unseen.
type rule struct {
	observe func(*tracer, *call)
	// when is the part of the filter that picks the calls worth seeing. Nil picks all.
	when program
	// aboutSignals rules also apply to processes whose accesses are ignored.
	aboutSignals bool
}

var rules = sync.OnceValue(func() map[int32]rule {
	table := map[int32]rule{}
	for _, add := range []func(map[int32]rule){addPathRules, addOlderRules, addSocketRules, addSignalRules, addUntraceableRules} {
		add(table)
	}
	return table
})

func (c *call) fd(arg int) int { return int(int32(c.args[arg])) }

// pathArg finds what one of a call's arguments names.
type pathArg func(*tracer, *call) *node

const follow, noFollow = true, false

// plain is a path relative to the working folder.
func plain(arg int, follow bool) pathArg {
	return func(t *tracer, c *call) *node { return t.find(unix.AT_FDCWD, c.args[arg], lookup{follow: follow}) }
}

// at is a folder's descriptor and then a path.
func at(arg int, follow bool) pathArg {
	return func(t *tracer, c *call) *node { return t.find(c.fd(arg), c.args[arg+1], lookup{follow: follow}) }
}

// flagged is a folder's descriptor and a path, as the first arguments, with AT_ flags in another.
func flagged(flags int) pathArg {
	return func(t *tracer, c *call) *node {
		how := lookup{follow: c.args[flags]&unix.AT_SYMLINK_NOFOLLOW == 0, emptyOK: c.args[flags]&unix.AT_EMPTY_PATH != 0}
		return t.find(c.fd(0), c.args[1], how)
	}
}

// named is like flagged, but ignores the form that examines a descriptor, since opening that was recorded already.
func named(flags int) pathArg {
	return func(t *tracer, c *call) *node {
		return t.find(c.fd(0), c.args[1], lookup{follow: c.args[flags]&unix.AT_SYMLINK_NOFOLLOW == 0})
	}
}

// descriptor is an open file as the first argument.
func descriptor(t *tracer, c *call) *node { return t.resolve(c.fd(0), "", lookup{}) }

// orDescriptor is for the calls that take a null path to mean their descriptor.
func orDescriptor(path pathArg) pathArg {
	return func(t *tracer, c *call) *node {
		if c.args[1] == 0 {
			return descriptor(t, c)
		}
		return path(t, c)
	}
}

func stats(path pathArg) rule {
	return rule{observe: func(t *tracer, c *call) { t.look(path(t, c), Stat) }}
}

func touches(path pathArg) rule {
	return rule{observe: func(t *tracer, c *call) { t.touch(path(t, c)) }}
}

func creates(path pathArg) rule {
	return rule{observe: func(t *tracer, c *call) { t.create(path(t, c)) }}
}

func observeListing(t *tracer, c *call) {
	if n := descriptor(t, c); n != nil {
		t.list(n)
	}
}

func addPathRules(table map[int32]rule) {
	table[unix.SYS_OPENAT] = rule{observe: func(t *tracer, c *call) { t.open(c.fd(0), c.args[1], c.args[2], false) }}
	table[unix.SYS_OPENAT2] = rule{observe: func(t *tracer, c *call) {
		var how [24]byte // flags, mode and resolve
		if t.read(c.args[2], how[:]) {
			t.open(c.fd(0), c.args[1], native.Uint64(how[:]), native.Uint64(how[16:])&unix.RESOLVE_IN_ROOT != 0)
		}
	}}
	table[unix.SYS_GETDENTS64] = rule{observe: observeListing}
	table[unix.SYS_EXECVE] = rule{observe: func(t *tracer, c *call) { t.execute(plain(0, follow)(t, c), c.args[1]) }}
	table[unix.SYS_EXECVEAT] = rule{observe: func(t *tracer, c *call) { t.execute(flagged(4)(t, c), c.args[2]) }}

	table[unix.SYS_NEWFSTATAT] = rule{observe: func(t *tracer, c *call) {
		if n := named(3)(t, c); c.args[3]&unix.AT_SYMLINK_NOFOLLOW == 0 || !t.isPackageIndexing(n) {
			t.look(n, Stat)
		}
	}}
	table[unix.SYS_STATX] = stats(named(2))
	table[unix.SYS_FACCESSAT] = stats(at(0, follow))
	table[unix.SYS_FACCESSAT2] = stats(named(3))
	table[unix.SYS_READLINKAT] = stats(at(0, noFollow))
	table[unix.SYS_CHDIR] = stats(plain(0, follow))
	table[unix.SYS_STATFS] = stats(plain(0, follow))
	table[unix.SYS_GETXATTR] = stats(plain(0, follow))
	table[unix.SYS_LGETXATTR] = stats(plain(0, noFollow))
	table[unix.SYS_LISTXATTR] = stats(plain(0, follow))
	table[unix.SYS_LLISTXATTR] = stats(plain(0, noFollow))
	table[unix.SYS_GETXATTRAT] = stats(named(2))
	table[unix.SYS_LISTXATTRAT] = stats(named(2))
	table[unix.SYS_FILE_GETATTR] = stats(named(4))
	table[unix.SYS_INOTIFY_ADD_WATCH] = stats(plain(1, follow))
	table[unix.SYS_NAME_TO_HANDLE_AT] = stats(at(0, follow))

	table[unix.SYS_FCHMOD] = touches(descriptor)
	table[unix.SYS_FCHMODAT] = touches(at(0, follow))
	table[unix.SYS_FCHMODAT2] = touches(flagged(3))
	table[unix.SYS_FCHOWN] = touches(descriptor)
	table[unix.SYS_FCHOWNAT] = touches(flagged(4))
	table[unix.SYS_UTIMENSAT] = touches(orDescriptor(flagged(3)))
	table[unix.SYS_SETXATTR] = touches(plain(0, follow))
	table[unix.SYS_LSETXATTR] = touches(plain(0, noFollow))
	table[unix.SYS_FSETXATTR] = touches(descriptor)
	table[unix.SYS_SETXATTRAT] = touches(flagged(2))
	table[unix.SYS_REMOVEXATTR] = touches(plain(0, follow))
	table[unix.SYS_LREMOVEXATTR] = touches(plain(0, noFollow))
	table[unix.SYS_FREMOVEXATTR] = touches(descriptor)
	table[unix.SYS_REMOVEXATTRAT] = touches(flagged(2))
	table[unix.SYS_FILE_SETATTR] = touches(flagged(4))

	table[unix.SYS_MKDIRAT] = creates(at(0, noFollow))
	table[unix.SYS_MKNODAT] = creates(at(0, noFollow))
	table[unix.SYS_SYMLINKAT] = creates(at(1, noFollow))
	table[unix.SYS_TRUNCATE] = rule{observe: func(t *tracer, c *call) { t.truncate(plain(0, follow)(t, c), c.args[1]) }}
	table[unix.SYS_UNLINKAT] = rule{observe: func(t *tracer, c *call) {
		t.remove(at(0, noFollow)(t, c), c.args[2]&unix.AT_REMOVEDIR != 0)
	}}
	table[unix.SYS_LINKAT] = rule{observe: func(t *tracer, c *call) {
		how := lookup{follow: c.args[4]&unix.AT_SYMLINK_FOLLOW != 0, emptyOK: c.args[4]&unix.AT_EMPTY_PATH != 0}
		t.link(t.find(c.fd(0), c.args[1], how), at(2, noFollow)(t, c))
	}}
	table[unix.SYS_RENAMEAT] = rule{observe: func(t *tracer, c *call) {
		t.rename(at(0, noFollow)(t, c), at(2, noFollow)(t, c), 0)
	}}
	table[unix.SYS_RENAMEAT2] = rule{observe: func(t *tracer, c *call) {
		t.rename(at(0, noFollow)(t, c), at(2, noFollow)(t, c), c.args[4])
	}}
}

func addSocketRules(table map[int32]rule) {
	table[unix.SYS_BIND] = rule{observe: (*tracer).bind}
	table[unix.SYS_LISTEN] = rule{observe: func(t *tracer, c *call) { t.ownSocket(c.fd(0)) }}
	table[unix.SYS_CONNECT] = rule{observe: func(t *tracer, c *call) { t.connect(c.fd(0), c.args[1], c.args[2]) }}
	table[unix.SYS_SENDTO] = rule{when: ifSet(4), observe: func(t *tracer, c *call) { t.connect(c.fd(0), c.args[4], c.args[5]) }}
	table[unix.SYS_SENDMSG] = rule{observe: func(t *tracer, c *call) { t.sendMessages(c.fd(0), c.args[1], 1) }}
	table[unix.SYS_SENDMMSG] = rule{observe: func(t *tracer, c *call) { t.sendMessages(c.fd(0), c.args[1], uint32(c.args[2])) }}
}

func addSignalRules(table map[int32]rule) {
	sends := func(arg int) rule {
		return rule{when: ifSignal(arg, routineSignals()...), aboutSignals: true,
			observe: func(t *tracer, c *call) { t.expectSignal(c.args[arg]) }}
	}
	table[unix.SYS_RT_SIGACTION] = rule{when: ifSignal(0, routineSignals()...), aboutSignals: true, observe: (*tracer).setHandler}
	table[unix.SYS_KILL] = sends(1)
	table[unix.SYS_TKILL] = sends(1)
	table[unix.SYS_TGKILL] = sends(2)
	table[unix.SYS_PIDFD_SEND_SIGNAL] = sends(1)
	table[unix.SYS_SETITIMER] = rule{aboutSignals: true, observe: (*tracer).expectTimer}
	table[unix.SYS_TIMER_CREATE] = rule{aboutSignals: true, observe: (*tracer).expectTimer}
}

// addUntraceableRules covers the calls after which we may not see, or not understand, what is read.
func addUntraceableRules(table map[int32]rule) {
	incomplete := func(why string) rule { return rule{observe: func(t *tracer, _ *call) { t.markIncomplete(why) }} }
	for _, number := range []int32{
		unix.SYS_CHROOT, unix.SYS_PIVOT_ROOT, unix.SYS_SETNS, unix.SYS_MOUNT, unix.SYS_UMOUNT2,
		unix.SYS_MOVE_MOUNT, unix.SYS_FSMOUNT, unix.SYS_OPEN_TREE, unix.SYS_OPEN_TREE_ATTR,
	} {
		table[number] = incomplete("it changes what paths mean, as a container does")
	}
	table[unix.SYS_OPEN_BY_HANDLE_AT] = incomplete("it opens files by handle instead of by path")
	table[unix.SYS_IO_URING_SETUP] = rule{observe: (*tracer).setUpRing}
	table[unix.SYS_IO_URING_ENTER] = rule{when: ifSet(1), observe: (*tracer).enterRing}
	table[unix.SYS_SECCOMP] = rule{observe: func(t *tracer, c *call) {
		listens := uint32(c.args[0]) == unix.SECCOMP_SET_MODE_FILTER && c.args[1]&unix.SECCOMP_FILTER_FLAG_NEW_LISTENER != 0
		if listens && c.args[2] != 0 && c.args[3] != launcherMark {
			t.markInterference("it installs a seccomp listener, which is refused while it is traced")
		}
	}}
}
