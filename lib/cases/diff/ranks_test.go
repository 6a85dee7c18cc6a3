package diff

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestRanksAgreeWithASortedList(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, limit := range []int{1, 64, 65, 512, 1500} {
		set, list := newRanks(limit), []int32(nil)
		for range 5000 {
			n := random.Int32N(int32(limit))
			rank, present := slices.BinarySearch(list, n)
			if set.below(n) != int32(rank) || set.size != int32(len(list)) || rank < len(list) && set.at(int32(rank)) != list[rank] {
				t.Fatalf("%d in %v: %d of %d below", n, list, set.below(n), set.size)
			}
			set.toggle(n)
			if present {
				list = slices.Delete(list, rank, rank+1)
			} else {
				list = slices.Insert(list, rank, n)
			}
		}
	}
}
