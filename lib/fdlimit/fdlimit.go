// Package fdlimit divides the process's limit on open files among the things that
// hold many at once, so that a low limit makes a command slower instead of failing it.
// The shares are fixed, and together leave room for stdio, locks and logs.
package fdlimit

import (
	"sync"
	"syscall"
)

// reserved descriptors are in no share.
const reserved = 24

// available is the limit less the reserve. The Go runtime has raised the soft limit to the hard one.
var available = sync.OnceValue(func() int {
	limit := syscall.Rlimit{Cur: 256}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit)
	return int(min(limit.Cur, 1<<30)) - reserved
})

// Tasks is how many of a command's main tasks may run at once if each holds that
// many descriptors: want, or as many as fit in half of the limit, and at least one.
func Tasks(want, each int) int { return share(2, each, want) }

// Connections is how many transfers may run at once by default.
func Connections() int { return share(4, 1, 64) }

// Directories is how many directories the walkers of trees may keep open.
func Directories() int { return share(8, 1, 1<<16) }

// Flushes is how many files may be opened at once to be flushed.
func Flushes() int { return share(8, 1, 16) }

func share(part, each, most int) int { return max(1, min(available()/part/each, most)) }
