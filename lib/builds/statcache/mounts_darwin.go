package statcache

import "golang.org/x/sys/unix"

// untrustedDevices returns the devices on which metadata may stay the same while content changes.
func untrustedDevices() (map[uint64]bool, error) {
	n, err := unix.Getfsstat(nil, unix.MNT_NOWAIT)
	if err != nil {
		return nil, err
	}
	mounts := make([]unix.Statfs_t, n)
	if n, err = unix.Getfsstat(mounts, unix.MNT_NOWAIT); err != nil {
		return nil, err
	}
	devices := map[uint64]bool{}
	for _, mount := range mounts[:n] {
		if kind := unix.ByteSliceToString(mount.Fstypename[:]); kind != "apfs" && kind != "hfs" {
			devices[uint64(mount.Fsid.Val[0])] = true
		}
	}
	return devices, nil
}
