package statcache

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// untrustedDevices returns the devices on which metadata may stay the same while content changes.
func untrustedDevices() (map[uint64]bool, error) {
	mounts, err := os.ReadFile("/proc/self/mountinfo")
	return untrustedIn(string(mounts)), err
}

func untrustedIn(mountinfo string) map[uint64]bool {
	devices := map[uint64]bool{}
	for line := range strings.Lines(mountinfo) {
		var id, parent, major, minor uint32
		_, err := fmt.Sscanf(line, "%d %d %d:%d", &id, &parent, &major, &minor)
		if _, kind, _ := strings.Cut(line, " - "); err == nil && untrustedKind(kind) {
			devices[unix.Mkdev(major, minor)] = true
		}
	}
	return devices
}

// untrustedKind knows the file systems that another machine or program serves, and those without a
// ctime. Images are among these: two that were made reproducibly can differ in content alone.
func untrustedKind(kind string) bool {
	for _, prefix := range []string{"nfs", "cifs", "smb", "9p", "ceph", "afs", "coda", "lustre", "gpfs", "beegfs", "gfs", "ocfs",
		"pvfs", "wekafs", "fuse", "virtiofs", "vboxsf", "prl_fs", "vmhgfs", "drvfs", "vfat", "msdos", "exfat",
		"squashfs", "erofs", "cramfs", "iso9660"} {
		if strings.HasPrefix(kind, prefix) {
			return true
		}
	}
	return false
}
