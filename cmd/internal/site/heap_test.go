package site

import "testing"

func TestOnlyALargeHeapOfPlainBytesIsCollectedSooner(t *testing.T) {
	for _, c := range []struct {
		live, withPointers uint64
		want               int
	}{{0, 0, 100}, {16 << 20, 1 << 20, 100}, {160 << 20, 1 << 20, 11}, {160 << 20, 160 << 20, 100}, {8 << 30, 0, 1}} {
		if got := garbagePercent(c.live, c.withPointers); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}
