package scratch_test

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"bobr/lib/cases/scratch"
	"bobr/lib/fault"
)

type item struct {
	key, tie uint64
	_        [104]byte // so that a run holds few
}

func newSorter(space *scratch.Space) *scratch.Sorter[item] {
	return scratch.NewKeyedSorter(space, func(i *item) uint64 { return i.key }, func(a, b *item) int { return cmp.Compare(a.tie, b.tie) })
}

func TestSorterAgreesWithSortingInMemory(t *testing.T) {
	const perRun = 1 << 20 / 120
	random := rand.New(rand.NewPCG(1, 1))
	for _, count := range []int{0, 1, 1000, perRun, perRun + 1, 7*perRun + 13} {
		space := &scratch.Space{Dir: t.TempDir()}
		sorter := newSorter(space)
		want := make([]item, count)
		for i := range want {
			want[i] = item{key: random.Uint64() >> random.IntN(64), tie: random.Uint64()}
			sorter.Add(want[i])
		}
		slices.SortFunc(want, func(a, b item) int { return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.tie, b.tie)) })
		if got := slices.Collect(sorter.Sorted()); !slices.Equal(got, want) || sorter.Err() != nil {
			t.Errorf("%d items: got %d in the wrong order, %v", count, len(got), sorter.Err())
		}
		if names, _ := os.ReadDir(space.Dir); len(names) > 0 {
			t.Errorf("scratch files have names: %v", names)
		}
		sorter.Close()
	}
}

func TestFilesShareTheQuotaUntilClosed(t *testing.T) {
	space := &scratch.Space{Dir: t.TempDir(), Quota: 3 << 19}
	for range 2 {
		file, err := space.Create()
		if err != nil {
			t.Fatal(err)
		}
		if _, err := file.Write(make([]byte, 1<<20)); err != nil {
			t.Fatal(err)
		}
		sorter := newSorter(space)
		for range 10000 {
			sorter.Add(item{})
		}
		if got := slices.Collect(sorter.Sorted()); len(got) > 0 || !errors.Is(sorter.Err(), fault.Invalid) {
			t.Fatalf("past the quota: got %d items, %v", len(got), sorter.Err())
		}
		sorter.Close()
		if err := file.Close(); err != nil {
			t.Fatal(err)
		}
	}
}
