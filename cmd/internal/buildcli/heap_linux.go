package buildcli

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// adviseHugePages asks the kernel to back the next size bytes of heap with huge pages, by
// allocating them untouched, marking them and freeing them again. Planning a large
// request otherwise spends a fifth of its time in page faults.
func adviseHugePages(size int) {
	const least, most = 4 << 20, 32 << 20
	if size >= least {
		_ = unix.Madvise(make([]byte, min(size, most)), unix.MADV_HUGEPAGE) // only advice
		runtime.GC()
	}
}
