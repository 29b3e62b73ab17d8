package trace

import "golang.org/x/sys/unix"

const nativeArch = unix.AUDIT_ARCH_X86_64

// addOlderRules covers the calls that newer architectures do without.
func addOlderRules(table ruleTable) {
	table[unix.SYS_OPEN] = rule{observe: func(t *tracer, c *call) { t.open(unix.AT_FDCWD, c.args[0], c.args[1], false) }}
	table[unix.SYS_CREAT] = rule{observe: func(t *tracer, c *call) {
		t.open(unix.AT_FDCWD, c.args[0], unix.O_CREAT|unix.O_WRONLY|unix.O_TRUNC, false)
	}}
	table.add(rule{observe: observeListing}, unix.SYS_GETDENTS)

	table.add(stats(plain(0, follow)), unix.SYS_STAT, unix.SYS_ACCESS)
	table.add(stats(plain(0, noFollow)), unix.SYS_LSTAT, unix.SYS_READLINK)

	table.add(touches(plain(0, follow)), unix.SYS_CHMOD, unix.SYS_CHOWN, unix.SYS_UTIME, unix.SYS_UTIMES)
	table.add(touches(plain(0, noFollow)), unix.SYS_LCHOWN)
	table.add(touches(orDescriptor(at(0, follow))), unix.SYS_FUTIMESAT)

	from, to := plain(0, noFollow), plain(1, noFollow)
	table.add(creates(from), unix.SYS_MKDIR, unix.SYS_MKNOD)
	table.add(creates(to), unix.SYS_SYMLINK)
	table[unix.SYS_UNLINK] = rule{observe: func(t *tracer, c *call) { t.remove(from(t, c), false) }}
	table[unix.SYS_RMDIR] = rule{observe: func(t *tracer, c *call) { t.remove(from(t, c), true) }}
	table[unix.SYS_LINK] = rule{observe: func(t *tracer, c *call) { t.link(from(t, c), to(t, c)) }}
	table[unix.SYS_RENAME] = rule{observe: func(t *tracer, c *call) { t.rename(from(t, c), to(t, c), 0) }}

	table.add(rule{aboutSignals: true, observe: (*tracer).expectTimer}, unix.SYS_ALARM)
}
