package format_test

import (
	"bytes"
	"crypto/sha256"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"bobr/lib/build/object"
	"bobr/lib/build/repo/format"
	"bobr/lib/build/repo/repotest"
)

// hashes makes a hash of each letter.
func hashes(letters string) (data []byte) {
	for _, letter := range []byte(letters) {
		data = append(data, bytes.Repeat([]byte{letter}, 32)...)
	}
	return data
}

func checkAs(in format.Namespace, data []byte) error {
	return format.CheckMetadata(in.Key(sha256.Sum256(data)), data)
}

func TestIndexAndListRules(t *testing.T) {
	for _, valid := range []string{"", "az", "azay", "azbz"} {
		repotest.Must(t, checkAs(format.BuildIndexes, hashes(valid)))
	}
	refused(t, checkAs(format.BuildIndexes, hashes("a")), "inside a record")
	refused(t, checkAs(format.ReuseIndexes, hashes("bzaz")), "not sorted")
	refused(t, checkAs(format.BuildIndexes, hashes("azayaz")), "repeat")
	refused(t, checkAs(format.BuildIndexes, hashes("azayay")), "repeat")
	refused(t, checkAs(format.ObjectLists, hashes("aa")), "increasing")
	refused(t, checkAs(format.FileLists, hashes("ba")), "increasing")
	refused(t, checkAs(format.FileLists, hashes("a")[1:]), "inside a hash")
	refused(t, format.CheckMetadata(format.FileLists.Key([32]byte{}), nil), "digest")
}

func TestUnionIsTheSortedSetOfBoth(t *testing.T) {
	some := rapid.SliceOf(rapid.Custom(func(t *rapid.T) object.Hash { return object.Hash{rapid.ByteMax(20).Draw(t, "hash")} }))
	rapid.Check(t, func(t *rapid.T) {
		a, b := some.Draw(t, "a"), some.Draw(t, "b")
		want := format.NewList(slices.Concat(a, b))
		if got := format.NewList(a).Union(format.NewList(b)); !bytes.Equal(got, want) {
			t.Fatalf("got %x", got)
		}
	})
}

func FuzzIndex(f *testing.F) {
	f.Add(hashes("azaybz"))
	f.Add(hashes("abc"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if checkAs(format.FileLists, data) == nil {
			for i, hash := range format.List(data).All() {
				if at, found := format.List(data).Find(hash); !found || at != i {
					t.Fatalf("hash %d is found at %d", i, at)
				}
			}
		}
		if len(data)%64 != 0 {
			return
		}
		index, byKey := format.Index(data), map[[32]byte][]object.Hash{}
		rebuilt := format.NewIndex(slices.Collect(index.All()))
		if valid := checkAs(format.BuildIndexes, data) == nil; valid != bytes.Equal(rebuilt, data) {
			t.Fatalf("valid is %v, which encoding it again contradicts", valid)
		}
		for record := range index.All() {
			byKey[record.Key] = format.Unique(append(byKey[record.Key], record.Object))
		}
		for key, want := range byKey {
			if got := rebuilt.Lookup(key); !slices.Equal(got, want) {
				t.Fatalf("candidates %v, want %v", got, want)
			}
		}
	})
}

func sampleLocator(t testing.TB) (sample *repotest.Repository, list format.List, locator, pack []byte) {
	sample, want := repotest.Sample(t)
	keys := slices.Sorted(maps.Keys(want.Packs))
	return sample, sample.Read("lf/" + strings.TrimPrefix(keys[1], "pi/")), want.Packs[keys[1]], want.Packs[keys[0]]
}

func TestTheSamplesLocatorFindsEachEnvelope(t *testing.T) {
	sample, list, data, pack := sampleLocator(t)
	locator, err := format.DecodeLocator(data, list.Len())
	repotest.Must(t, err)
	var all []format.Slice
	for i, hash := range list.All() {
		s := locator.At(i)
		if all = append(all, s); s.Pack != sha256.Sum256(pack) || !bytes.Equal(pack[s.Offset:s.End()], sample.Read(format.Files.Key(hash).String())) {
			t.Errorf("slice %d is %+v", i, s)
		}
	}
	if !bytes.Equal(format.EncodeLocator(all), data) {
		t.Error("the slices encode to other bytes")
	}
	_, err = format.DecodeLocator(data, list.Len()+1)
	refused(t, err, "size")
	_, err = format.DecodeLocator(format.EncodeLocator([]format.Slice{{Offset: format.MaxPack, Length: 1}}), 1)
	refused(t, err, "outside")
}

func FuzzLocator(f *testing.F) {
	_, _, data, _ := sampleLocator(f)
	f.Add(data)
	f.Fuzz(func(t *testing.T, data []byte) {
		locator, err := format.DecodeLocator(data, format.AnyList)
		if err != nil {
			return
		}
		var all []format.Slice
		for i := range (len(data) - 16 - 32*len(locator.Packs)) / 12 {
			all = append(all, locator.At(i))
		}
		again, err := format.DecodeLocator(format.EncodeLocator(all), len(all))
		for i, s := range all {
			if err != nil || again.At(i) != s || s.End() < s.Offset || s.End() > format.MaxPack {
				t.Fatalf("slice %d, %+v, does not survive: %v", i, s, err)
			}
		}
	})
}

func TestRunsCoverEachFileOnceWithinTwiceItsBytes(t *testing.T) {
	file := rapid.Custom(func(t *rapid.T) format.PackedFile {
		return format.PackedFile{Slice: format.Slice{
			Pack: object.Digest{rapid.ByteMax(2).Draw(t, "pack")}, Offset: rapid.Uint32Max(500).Draw(t, "offset"), Length: rapid.Uint32Range(1, 20).Draw(t, "length"),
		}}
	})
	rapid.Check(t, func(t *rapid.T) {
		files := rapid.SliceOf(file).Draw(t, "files")
		var covered int
		var wanted, fetched uint32
		for _, run := range format.PlanRuns(files) {
			covered, fetched = covered+len(run), fetched+run.Span().Length
			for i, f := range run {
				if wanted += f.Length; f.Pack != run[0].Pack || i > 0 && f.Offset < run[i-1].End() {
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
	var files []format.PackedFile
	for _, offset := range []uint32{0, 10, 60, 75, 115} {
		files = append(files, format.PackedFile{Slice: format.Slice{Offset: offset, Length: 10}})
	}
	if runs := format.PlanRuns(files); len(runs) != 2 || runs[1].Span() != (format.Slice{Offset: 60, Length: 65}) {
		t.Errorf("runs %v", runs)
	}
}
