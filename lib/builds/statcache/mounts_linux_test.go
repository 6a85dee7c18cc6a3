package statcache

import (
	"maps"
	"testing"

	"golang.org/x/sys/unix"
)

func TestNetworkMountsAreUntrusted(t *testing.T) {
	got := untrustedIn(`22 1 254:0 / / rw,relatime shared:1 - ext4 /dev/vda rw
40 22 0:51 / /mnt/nfs\040-\040disk rw - nfs4 server:/export rw
41 22 0:300 / /mnt/remote rw master:2 - fuse.sshfs host: rw
42 22 0:52 / /nfs rw - tmpfs nfs rw
`)
	if want := map[uint64]bool{unix.Mkdev(0, 51): true, unix.Mkdev(0, 300): true}; !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
