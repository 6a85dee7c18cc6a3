package idmap

import (
	"slices"
	"testing"
)

func TestFirstRange(t *testing.T) {
	const file = "# comment\nann:broken\nann:1:0\nannie:5:5\n1000:100000:65536\r\nann:300000:10\nbo:200000:3"
	for _, c := range []struct {
		name, uid string
		want      idMap
	}{
		{"ann", "1000", idMap{{1, 100000, 65536}}},
		{"ann", "1001", idMap{{1, 300000, 10}}},
		{"bo", "1002", idMap{{1, 200000, 3}}},
		{"", "1003", nil},
	} {
		if got := firstRange(file, c.name, c.uid); !slices.Equal(got, c.want) {
			t.Errorf("%s (%s): got %v, want %v", c.name, c.uid, got, c.want)
		}
	}
}

func TestMapEndsWithTheRange(t *testing.T) {
	m := idMap{{0, 1000, 1}, {1, 100000, 10}}
	for logical, disk := range map[uint32]uint32{0: 1000, 1: 100000, 10: 100009} {
		there, _ := m.toDisk(logical)
		if back, ok := m.fromDisk(disk); there != disk || back != logical || !ok {
			t.Errorf("logical %d is %d on disk, and %d on disk is logical %d", logical, there, disk, back)
		}
	}
	if _, ok := m.toDisk(11); ok {
		t.Error("an id past the range is mapped")
	}
	for _, disk := range []uint32{0, 1001, 99999, 100010} {
		if _, ok := m.fromDisk(disk); ok {
			t.Errorf("the foreign id %d has a logical one", disk)
		}
	}
}
