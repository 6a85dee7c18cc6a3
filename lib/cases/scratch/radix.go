package scratch

import "slices"

// A rank stands for an item while its run is sorted.
type rank struct {
	key   uint64
	index int
}

// sortRun sorts the items in memory. A radix sort of their keys is several times faster
// than comparing the items.
func (s *Sorter[T]) sortRun() {
	ranks := s.ranks[:0]
	for i := range s.items {
		ranks = append(ranks, rank{s.key(&s.items[i]), i})
	}
	s.ranks, s.spareRanks = radixSort(ranks, slices.Grow(s.spareRanks[:0], len(ranks))[:len(ranks)])
	sorted := s.spareItems[:0]
	for rest := s.ranks; len(rest) > 0; {
		equal := 1
		for equal < len(rest) && rest[equal].key == rest[0].key {
			equal++
		}
		if equal > 1 {
			slices.SortFunc(rest[:equal], func(a, b rank) int { return s.tie(&s.items[a.index], &s.items[b.index]) })
		}
		for _, r := range rest[:equal] {
			sorted = append(sorted, s.items[r.index])
		}
		rest = rest[equal:]
	}
	s.items, s.spareItems = sorted, s.items
}

// radixSort sorts ranks by key, using a spare slice as long, and returns both, the sorted one first.
func radixSort(ranks, spare []rank) (_, _ []rank) {
	var differing uint64
	for _, r := range ranks {
		differing |= r.key ^ ranks[0].key
	}
	for shift := 0; shift < 64; shift += 8 {
		if byte(differing>>shift) == 0 {
			continue
		}
		var next [256]int
		for _, r := range ranks {
			next[byte(r.key>>shift)]++
		}
		total := 0
		for value, count := range next {
			next[value], total = total, total+count
		}
		for _, r := range ranks {
			at := &next[byte(r.key>>shift)]
			spare[*at] = r
			*at++
		}
		ranks, spare = spare, ranks
	}
	return ranks, spare
}
