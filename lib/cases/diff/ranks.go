package diff

import "math/bits"

// ranks is a set of ordinals that can count those below a given one. It takes a bit and a
// half for each possible ordinal.
type ranks struct {
	words  []uint64
	counts []int32 // a Fenwick tree, from 1, of how many each word holds
	size   int32
}

func newRanks(limit int) *ranks {
	words := limit/64 + 1
	return &ranks{words: make([]uint64, words), counts: make([]int32, words+1)}
}

// toggle adds n if it is absent, and otherwise removes it.
func (r *ranks) toggle(n int32) {
	r.words[n/64] ^= 1 << (n % 64)
	change := int32(r.words[n/64]>>(n%64)&1)*2 - 1
	for i := int(n/64) + 1; i < len(r.counts); i += i & -i {
		r.counts[i] += change
	}
	r.size += change
}

// below counts the members that are less than n.
func (r *ranks) below(n int32) int32 {
	count := int32(bits.OnesCount64(r.words[n/64] & (1<<(n%64) - 1)))
	for i := n / 64; i > 0; i -= i & -i {
		count += r.counts[i]
	}
	return count
}

// at returns the member that has rank others below it.
func (r *ranks) at(rank int32) int32 {
	word := 0
	for step := 1 << bits.Len(uint(len(r.words))); step > 0; step /= 2 {
		if next := word + step; next < len(r.counts) && r.counts[next] <= rank {
			word, rank = next, rank-r.counts[next]
		}
	}
	members := r.words[word]
	for range rank {
		members &= members - 1
	}
	return int32(word*64 + bits.TrailingZeros64(members))
}
