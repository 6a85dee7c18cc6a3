package tool

import (
	"runtime/debug"
	"time"
)

// DelayCollection holds off the garbage collector for as long as a job of the usual
// size takes, since even one collection shows in its time. After that the heap
// grows by at most percent between collections.
func DelayCollection(delay time.Duration, percent int) {
	percent = min(debug.SetGCPercent(-1), percent)
	time.AfterFunc(delay, func() { debug.SetGCPercent(percent) })
}
