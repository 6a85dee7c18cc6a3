package site

import "testing"

func TestOnlyALargeHeapIsCollectedSooner(t *testing.T) {
	for live, want := range map[uint64]int{0: 100, 16 << 20: 100, 64 << 20: 25, 8 << 30: 15} {
		if got := garbagePercent(live); got != want {
			t.Errorf("%d bytes: got %d%%, want %d%%", live, got, want)
		}
	}
}
