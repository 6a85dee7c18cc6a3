package site

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// garbageBytes is the garbage that any heap of that size or more may hold.
const garbageBytes = 16 << 20

// KeepHeapTight collects sooner when the heap is mostly large cases or outputs. By default
// it may double between collections, though bytes without pointers cost nothing to mark.
// A small heap is paced as usual, and GOGC is obeyed.
func KeepHeapTight() {
	if os.Getenv("GOGC") == "" {
		afterCollection(pace)
	}
}

func afterCollection(do func()) {
	runtime.AddCleanup(new(*byte), func(do func()) { do() }, do)
}

func pace() {
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(heap)
	debug.SetGCPercent(garbagePercent(heap[0].Value.Uint64(), heap[1].Value.Uint64()))
	afterCollection(pace)
}

func garbagePercent(live, withPointers uint64) int {
	return int(min(100, 1+100*max(garbageBytes, withPointers)/max(live, 1)))
}
