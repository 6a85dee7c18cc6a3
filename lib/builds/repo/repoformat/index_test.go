package repoformat_test

import (
	"bytes"
	"crypto/sha256"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"bobr/lib/builds/object"
	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/builds/repo/repotest"
)

// hashes makes a hash of each letter.
func hashes(letters string) (data []byte) {
	for _, letter := range []byte(letters) {
		data = append(data, bytes.Repeat([]byte{letter}, 32)...)
	}
	return data
}

func checkAs(in repoformat.Namespace, data []byte) error {
	return repoformat.CheckMetadata(in.Key(sha256.Sum256(data)), data)
}

func TestIndexAndListRules(t *testing.T) {
	for _, valid := range []string{"", "az", "azay", "azbz"} {
		repotest.Must(t, checkAs(repoformat.BuildIndexes, hashes(valid)))
	}
	refused(t, checkAs(repoformat.BuildIndexes, hashes("a")), "inside a record")
	refused(t, checkAs(repoformat.ReuseIndexes, hashes("bzaz")), "not sorted")
	refused(t, checkAs(repoformat.BuildIndexes, hashes("azayaz")), "repeat")
	refused(t, checkAs(repoformat.BuildIndexes, hashes("azayay")), "repeat")
	refused(t, checkAs(repoformat.ObjectLists, hashes("aa")), "increasing")
	refused(t, checkAs(repoformat.FileLists, hashes("ba")), "increasing")
	refused(t, checkAs(repoformat.FileLists, hashes("a")[1:]), "inside a hash")
	refused(t, repoformat.CheckMetadata(repoformat.FileLists.Key([32]byte{}), nil), "digest")
}

func TestUnionIsTheSortedSetOfBoth(t *testing.T) {
	some := rapid.SliceOf(rapid.Custom(func(t *rapid.T) object.Hash { return object.Hash{rapid.ByteMax(20).Draw(t, "hash")} }))
	rapid.Check(t, func(t *rapid.T) {
		a, b := some.Draw(t, "a"), some.Draw(t, "b")
		want := repoformat.NewList(slices.Concat(a, b))
		if got := repoformat.NewList(a).Union(repoformat.NewList(b)); !bytes.Equal(got, want) {
			t.Fatalf("got %x", got)
		}
	})
}

func FuzzIndex(f *testing.F) {
	f.Add(hashes("azaybz"))
	f.Add(hashes("abc"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if checkAs(repoformat.FileLists, data) == nil {
			for i, hash := range repoformat.List(data).All() {
				if at, found := repoformat.List(data).Find(hash); !found || at != i {
					t.Fatalf("hash %d is found at %d", i, at)
				}
			}
		}
		if len(data)%64 != 0 {
			return
		}
		index, byKey := repoformat.Index(data), map[[32]byte][]object.Hash{}
		rebuilt := repoformat.NewIndex(slices.Collect(index.All()))
		if valid := checkAs(repoformat.BuildIndexes, data) == nil; valid != bytes.Equal(rebuilt, data) {
			t.Fatalf("valid is %v, which encoding it again contradicts", valid)
		}
		for record := range index.All() {
			byKey[record.Key] = repoformat.Unique(append(byKey[record.Key], record.Object))
		}
		for key, want := range byKey {
			if got := rebuilt.Lookup(key); !slices.Equal(got, want) {
				t.Fatalf("candidates %v, want %v", got, want)
			}
		}
	})
}

func sampleLocator(t testing.TB) (sample *repotest.Repository, list repoformat.List, locator, pack []byte) {
	sample, want := repotest.Sample(t)
	keys := slices.Sorted(maps.Keys(want.Packs))
	return sample, sample.Read("lf/" + strings.TrimPrefix(keys[1], "pi/")), want.Packs[keys[1]], want.Packs[keys[0]]
}

func TestTheSamplesLocatorFindsEachEnvelope(t *testing.T) {
	sample, list, data, pack := sampleLocator(t)
	locator, err := repoformat.DecodeLocator(data, list.Len())
	repotest.Must(t, err)
	var all []repoformat.Slice
	for i, hash := range list.All() {
		s := locator.At(i)
		all = append(all, s)
		if s.Pack != sha256.Sum256(pack) || !bytes.Equal(pack[s.Offset:s.End()], sample.Read(repoformat.Files.Key(hash).String())) {
			t.Errorf("slice %d is %+v", i, s)
		}
	}
	if !bytes.Equal(repoformat.EncodeLocator(all), data) {
		t.Error("the slices encode to other bytes")
	}
	_, err = repoformat.DecodeLocator(data, list.Len()+1)
	refused(t, err, "size")
	_, err = repoformat.DecodeLocator(repoformat.EncodeLocator([]repoformat.Slice{{Offset: repoformat.MaxPack, Length: 1}}), 1)
	refused(t, err, "outside")
}

func FuzzLocator(f *testing.F) {
	_, _, data, _ := sampleLocator(f)
	f.Add(data)
	f.Fuzz(func(t *testing.T, data []byte) {
		locator, err := repoformat.DecodeLocator(data, repoformat.AnyList)
		if err != nil {
			return
		}
		var all []repoformat.Slice
		for i := range (len(data) - 16 - 32*len(locator.Packs)) / 12 {
			all = append(all, locator.At(i))
		}
		again, err := repoformat.DecodeLocator(repoformat.EncodeLocator(all), len(all))
		for i, s := range all {
			if err != nil || again.At(i) != s || s.End() < s.Offset || s.End() > repoformat.MaxPack {
				t.Fatalf("slice %d, %+v, does not survive: %v", i, s, err)
			}
		}
	})
}

func TestRunsCoverEachFileOnceWithinTwiceItsBytes(t *testing.T) {
	file := rapid.Custom(func(t *rapid.T) repoformat.PackedFile {
		return repoformat.PackedFile{Slice: repoformat.Slice{
			Pack: object.Digest{rapid.ByteMax(2).Draw(t, "pack")}, Offset: rapid.Uint32Max(500).Draw(t, "offset"), Length: rapid.Uint32Range(1, 20).Draw(t, "length"),
		}}
	})
	rapid.Check(t, func(t *rapid.T) {
		files := rapid.SliceOf(file).Draw(t, "files")
		var covered int
		var wanted, fetched uint32
		for _, run := range repoformat.PlanRuns(files) {
			covered, fetched = covered+len(run), fetched+run.Span().Length
			for i, f := range run {
				wanted += f.Length
				if f.Pack != run[0].Pack || i > 0 && f.Offset < run[i-1].End() {
					t.Fatalf("run %v", run)
				}
			}
		}
		if covered != len(files) || fetched > 2*wanted {
			t.Fatalf("%d of %d files; %d bytes for %d", covered, len(files), fetched, wanted)
		}
	})
}

func TestTheSmallestGapsAreBridgedFirst(t *testing.T) {
	var files []repoformat.PackedFile
	for _, offset := range []uint32{0, 10, 60, 75, 115} {
		files = append(files, repoformat.PackedFile{Slice: repoformat.Slice{Offset: offset, Length: 10}})
	}
	if runs := repoformat.PlanRuns(files); len(runs) != 2 || runs[1].Span() != (repoformat.Slice{Offset: 60, Length: 65}) {
		t.Errorf("runs %v", runs)
	}
}
