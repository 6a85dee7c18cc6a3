package tool

// Closest returns the candidate that word is most likely a slip for, or "".
func Closest(word string, candidates []string) string {
	const longestWord = 64
	if len(word) > longestWord {
		return ""
	}
	best, bound := "", min(2, max(1, len(word)/3))+1
	for _, candidate := range candidates {
		if d := editDistance(word, candidate); d < bound {
			best, bound = candidate, d
		}
	}
	return best
}

// editDistance counts insertions, deletions, substitutions and swaps of neighbours.
func editDistance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			if i == 0 || j == 0 {
				d[i][j] = i + j
				continue
			}
			d[i][j] = min(d[i-1][j], d[i][j-1], d[i-1][j-1]) + 1
			if a[i-1] == b[j-1] {
				d[i][j] = d[i-1][j-1]
			} else if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				d[i][j] = min(d[i][j], d[i-2][j-2]+1)
			}
		}
	}
	return d[len(a)][len(b)]
}
