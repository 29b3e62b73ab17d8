package trace

import "golang.org/x/sys/unix"

const nativeArch = unix.AUDIT_ARCH_X86_64

// addOlderRules covers the calls that newer architectures do without.
func addOlderRules(table map[int32]rule) {
	table[unix.SYS_OPEN] = rule{observe: func(t *tracer, c *call) { t.open(unix.AT_FDCWD, c.args[0], c.args[1], false) }}
	table[unix.SYS_CREAT] = rule{observe: func(t *tracer, c *call) {
		t.open(unix.AT_FDCWD, c.args[0], unix.O_CREAT|unix.O_WRONLY|unix.O_TRUNC, false)
	}}
	table[unix.SYS_GETDENTS] = rule{observe: observeListing}

	table[unix.SYS_STAT] = stats(plain(0, follow))
	table[unix.SYS_LSTAT] = stats(plain(0, noFollow))
	table[unix.SYS_ACCESS] = stats(plain(0, follow))
	table[unix.SYS_READLINK] = stats(plain(0, noFollow))

	table[unix.SYS_CHMOD] = touches(plain(0, follow))
	table[unix.SYS_CHOWN] = touches(plain(0, follow))
	table[unix.SYS_LCHOWN] = touches(plain(0, noFollow))
	table[unix.SYS_UTIME] = touches(plain(0, follow))
	table[unix.SYS_UTIMES] = touches(plain(0, follow))
	table[unix.SYS_FUTIMESAT] = touches(orDescriptor(at(0, follow)))

	from, to := plain(0, noFollow), plain(1, noFollow)
	table[unix.SYS_MKDIR] = creates(from)
	table[unix.SYS_MKNOD] = creates(from)
	table[unix.SYS_SYMLINK] = creates(to)
	table[unix.SYS_UNLINK] = rule{observe: func(t *tracer, c *call) { t.remove(from(t, c), false) }}
	table[unix.SYS_RMDIR] = rule{observe: func(t *tracer, c *call) { t.remove(from(t, c), true) }}
	table[unix.SYS_LINK] = rule{observe: func(t *tracer, c *call) { t.link(from(t, c), to(t, c)) }}
	table[unix.SYS_RENAME] = rule{observe: func(t *tracer, c *call) { t.rename(from(t, c), to(t, c), 0) }}

	table[unix.SYS_ALARM] = rule{aboutSignals: true, observe: (*tracer).expectTimer}
}
