package filter

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestANarrowPipeGrowsOnlyToItsLongestLine(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	defer w.Close()
	pipe, page := Narrow(w), os.Getpagesize()
	for _, c := range [][2]int{{100, page}, {page + 1, 2 * page}, {100, 2 * page}} {
		pipe.Fit(c[0])
		if size, err := unix.FcntlInt(r.Fd(), unix.F_GETPIPE_SZ, 0); err != nil || size != c[1] {
			t.Errorf("after a line of %d bytes it holds %d, want %d: %v", c[0], size, c[1], err)
		}
	}
}
