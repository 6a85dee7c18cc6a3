package cache

import (
	"bytes"
	"errors"
	"io/fs"
	"slices"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/statcache"
	"bobr/lib/builds/trace"
)

var errChanged = errors.New("the file changed")

// content hashes one version of a file, unless that is remembered. One that the user may not read has no digest.
func (j *job) content(path string, stat disk.Stat) (statcache.File, error) {
	if file, known := j.files.Lookup(stat); known {
		return file, nil
	}
	r, err := disk.At(path).Open()
	if errors.Is(err, fs.ErrPermission) {
		return statcache.File{}, nil
	} else if err != nil {
		return statcache.File{}, err
	}
	defer r.Close()
	var macros macroFinder
	scan, err := object.Sum(j.ctx, &macros, r)
	if err != nil {
		return statcache.File{}, err
	}
	if after, err := disk.At(path).Stat(); err != nil || !trace.SameVersion(stat, r.Stat) || !trace.SameVersion(stat, after) {
		return statcache.File{}, errChanged
	}
	file := statcache.File{Digest: scan.Digest, Marks: macros.found}
	j.files.Remember(stat, file)
	return file, nil
}

func (j *job) digest(path string, stat disk.Stat) (object.Digest, error) {
	file, err := j.content(path, stat)
	return file.Digest, err
}

// digestForLookup reads a new file only once for all the path sets of one lookup.
func (j *job) digestForLookup(path string, stat disk.Stat) object.Digest {
	if file, known := j.files.Lookup(stat); known {
		return file.Digest
	}
	if digest, known := j.contents.Load(stat); known {
		return digest.(object.Digest)
	}
	digest, err := j.digest(path, stat)
	if err != nil {
		return object.Digest{0: 1} // no run was recorded with this
	}
	j.contents.Store(stat, digest)
	return digest
}

// tail is the end of a stream so far, in which a word may start.
type tail []byte

// join returns the bytes on both sides of the start of data, and moves on to its end.
func (t *tail) join(data []byte, longestWord int) (seam []byte) {
	seam = slices.Concat(*t, data[:min(len(data), longestWord)])
	end := data
	if len(data) < longestWord {
		end = seam
	}
	*t = append((*t)[:0], end[max(0, len(end)-longestWord):]...)
	return seam
}

// finder looks for words in a stream.
type finder struct {
	words []string
	found []bool
	tail  tail
}

func newFinder(words ...string) *finder {
	return &finder{words: words, found: make([]bool, len(words))}
}

func (f *finder) Write(data []byte) (int, error) {
	longest := 0
	for _, word := range f.words {
		longest = max(longest, len(word))
	}
	seam := f.tail.join(data, longest)
	for i, word := range f.words {
		f.found[i] = f.found[i] || bytes.Contains(seam, []byte(word)) || bytes.Contains(data, []byte(word))
	}
	return len(data), nil
}

func (f *finder) foundAny(words ...string) bool {
	for i, word := range f.words {
		if f.found[i] && slices.Contains(words, word) {
			return true
		}
	}
	return false
}
