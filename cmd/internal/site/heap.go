package site

import (
	"os"
	"runtime"
	"runtime/debug"
)

// A heap may hold garbageBytes of garbage, or leastPercent of its size if that is more.
const (
	garbageBytes = 16 << 20
	leastPercent = 15
)

// KeepHeapTight collects sooner when the heap is large. By default it may double between
// collections, though it is then mostly cases or outputs, which cost nothing to mark.
// A small heap is paced as usual, and GOGC is obeyed.
func KeepHeapTight() {
	if os.Getenv("GOGC") == "" {
		afterCollection(100)
	}
}

func afterCollection(percent int) { runtime.AddCleanup(new(*byte), pace, percent) }

// pace does without package metrics, whose tables every start would have to build.
func pace(percent int) {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	percent = garbagePercent(stats.NextGC * 100 / uint64(100+percent))
	debug.SetGCPercent(percent)
	afterCollection(percent)
}

func garbagePercent(live uint64) int {
	return int(min(100, max(leastPercent, 100*garbageBytes/max(live, 1))))
}
