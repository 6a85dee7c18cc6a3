package publisher

import (
	"cmp"
	"context"
	"crypto/sha256"
	"slices"

	"bobr/lib/builds/object"
	"bobr/lib/builds/repo/repoformat"
)

// A cold import of the largest tree may take this many range requests, and one
// more for each bytesPerRequest, before appends have scattered it enough to pack it anew.
const (
	baseRequests    = 32
	bytesPerRequest = 16 << 20
)

// packing is what decides the packs of the active slot.
type packing struct {
	Plan
	list repoformat.List // of the active slot, once published
	metadata
}

// earlier returns, for each file of the list, where existing packs hold it, and the list's stored locator if it has one.
func (u *upload) earlier(ctx context.Context, how packing) (places []repoformat.Slice, stored *repoformat.Locator, err error) {
	places = make([]repoformat.Slice, how.list.Len())
	stored, err = u.locator(ctx, u.present, sha256.Sum256(how.list), how.list.Len())
	if err != nil {
		return nil, nil, err
	}
	list, locator := how.list, stored
	if stored == nil && how.master != nil && how.Action == repoformat.Append {
		digest := how.master.Active().FileList
		if list, err = how.load(ctx, repoformat.FileLists.Key(digest)); err != nil {
			return nil, nil, err
		}
		if locator, err = u.locator(ctx, u.present, digest, list.Len()); err != nil {
			return nil, nil, err
		}
	}
	for i, hash := range list.All() {
		slice := locator.At(i)
		if at, listed := how.list.Find(hash); listed && slice.Packed() && !u.lacks(repoformat.Packs.Key(slice.Pack)) {
			places[at] = slice
		}
	}
	return places, stored, nil
}

// rank puts the trees with the most files first.
func rank(trees []tree) {
	slices.SortFunc(trees, func(a, b tree) int { return cmp.Or(cmp.Compare(len(b.files), len(a.files)), a.hash.Compare(b.hash)) })
}

// packOrder returns the positions in list of the ranked trees' files, so that
// files which belong to the same trees lie together, in the order of their paths.
func packOrder(ranked []tree, list repoformat.List) []int {
	members := make([][]int32, list.Len()) // the ranks of the trees that hold each file
	var order []int
	for rank, t := range ranked {
		for _, hash := range t.files {
			at, _ := list.Find(hash)
			if members[at] == nil {
				order = append(order, at)
			}
			members[at] = append(members[at], int32(rank))
		}
	}
	slices.SortStableFunc(order, func(i, j int) int {
		a, b := members[i], members[j]
		common := min(len(a), len(b))
		return cmp.Or(slices.Compare(a[:common], b[:common]), cmp.Compare(len(b), len(a)))
	})
	return order
}

// scattered reports whether fetching these files would take too many requests.
func scattered(files []object.FsFileHash, list repoformat.List, places []repoformat.Slice) bool {
	var packed []repoformat.PackedFile
	var bytes int64
	var newRun int
	for _, hash := range files {
		at, _ := list.Find(hash)
		if !places[at].Packed() {
			newRun = 1
			continue
		}
		packed = append(packed, repoformat.PackedFile{Hash: hash, Slice: places[at]})
		bytes += int64(places[at].Length)
	}
	return int64(len(repoformat.PlanRuns(packed))+newRun) > baseRequests+bytes/bytesPerRequest
}
