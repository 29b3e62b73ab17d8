package trace

import "golang.org/x/sys/unix"

const nativeArch = unix.AUDIT_ARCH_AARCH64

// addOlderRules adds nothing: arm64 has only the calls that take a folder's descriptor.
func addOlderRules(ruleTable) {}
