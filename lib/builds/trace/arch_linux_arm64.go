package trace

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_AARCH64

var (
	// heldAtOnce are the most frequent of the held calls, which the filter tests first.
	heldAtOnce            = [...]uint32{unix.SYS_READLINKAT, unix.SYS_OPENAT}
	legacyHarmlessCalls   = [...]uint32{}
	legacyDescriptorCalls = [...]uint32{}
)

// modernize has nothing to do: this architecture never had the older calls.
func (*call) modernize() {}
