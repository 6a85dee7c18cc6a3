package sandbox

import (
	"strings"

	"bobr/lib/fault"
)

// What an init was doing when the kernel refused; a refusal starts with one of these.
const (
	makingNamespaces = "creating namespaces"
	mountingProc     = "mounting /proc"
	mountingOverlay  = "mounting the overlay"
	usingScratch     = "preparing the build's files"
)

const namespaceHint = "a user needs user namespaces: sysctl user.max_user_namespaces=15000, on Debian also " +
	"kernel.unprivileged_userns_clone=1, on Ubuntu kernel.apparmor_restrict_unprivileged_userns=0; " +
	"root needs CAP_SYS_ADMIN, which a container has with --privileged"

// refused explains why there is no sandbox. No step ever runs without one.
func refused(why string) error {
	err := fault.Unsupported.Errorf("cannot set up the sandbox: %s", why)
	switch doing, _, _ := strings.Cut(why, ":"); doing {
	case usingScratch:
		return fault.Local.Errorf("%w", err.Err)
	case makingNamespaces:
		return err.WithHint(namespaceHint)
	case mountingProc:
		return err.WithHint("the kernel refuses a new /proc where parts of the old one are masked; " +
			"start the container with --privileged or --security-opt systempaths=unconfined")
	case mountingOverlay:
		return err.WithHint("this needs Linux 5.12 with overlayfs (modprobe overlay), and a store on a file system " +
			"that can be an upper layer, such as ext4, XFS or Btrfs; in a container, put the store on a volume")
	default:
		return err.WithHint("this needs Linux 5.12 or later, and permission to mount: %s", namespaceHint)
	}
}
