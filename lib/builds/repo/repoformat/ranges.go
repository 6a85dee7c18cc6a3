package repoformat

import (
	"cmp"
	"slices"

	"bobr/lib/builds/object"
)

// PackedFile is a wanted fs-file and where a locator puts it.
type PackedFile struct {
	Hash object.FsFileHash
	Slice
}

// Run is the files that one range request fetches: in one pack, by offset, not overlapping.
type Run []PackedFile

// Span is the range to request.
func (r Run) Span() Slice {
	return Slice{r[0].Pack, r[0].Offset, r[len(r)-1].End() - r[0].Offset}
}

// PlanRuns groups files, which it sorts, into few requests. It bridges the
// smallest gaps first, as long as all of them together are no larger than the files.
func PlanRuns(files []PackedFile) []Run {
	slices.SortFunc(files, func(a, b PackedFile) int {
		return cmp.Or(a.Pack.Compare(b.Pack), cmp.Compare(a.Offset, b.Offset))
	})
	gapBefore := func(i int) int64 { return int64(files[i].Offset) - int64(files[i-1].End()) }
	var allowance int64
	var bridgeable []int
	for i, file := range files {
		allowance += int64(file.Length)
		if i > 0 && file.Pack == files[i-1].Pack && gapBefore(i) >= 0 {
			bridgeable = append(bridgeable, i)
		}
	}
	slices.SortStableFunc(bridgeable, func(i, j int) int { return cmp.Compare(gapBefore(i), gapBefore(j)) })
	joined := make([]bool, len(files))
	for _, i := range bridgeable {
		allowance -= gapBefore(i)
		if allowance < 0 {
			break
		}
		joined[i] = true
	}
	var runs []Run
	for start, i := 0, 1; i <= len(files); i++ {
		if i == len(files) || !joined[i] {
			runs, start = append(runs, files[start:i]), i
		}
	}
	return runs
}
