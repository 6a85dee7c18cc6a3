package repoformat_test

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"bobr/lib/builds/object"
	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/builds/repo/repotest"
	"bobr/lib/fault"
)

// member writes a header and its data without the code under test; patches put text at offsets.
func member(kind byte, name, data string, patches map[int]string) []byte {
	b := make([]byte, 512)
	fields := map[int]string{0: name, 100: "0000644", 108: "0", 116: "0", 124: fmt.Sprintf("%011o", len(data)), 136: "0", 148: "        ", 156: string(kind), 257: "ustar\x0000"}
	for _, part := range []map[int]string{fields, patches} {
		for offset, text := range part {
			copy(b[offset:], text)
		}
	}
	sum := 0
	for _, c := range b {
		sum += int(c)
	}
	copy(b[148:], fmt.Sprintf("%06o\x00", sum))
	return slices.Concat(b, []byte(data), make([]byte, -len(data)&511))
}

func file(name, data string) []byte { return member('0', name, data, nil) }
func dir(name string) []byte        { return member('5', name, "", nil) }
func link(name, to string) []byte   { return member('2', name, "", map[int]string{157: to}) }
func long(kind byte, value string) []byte {
	return member(kind, "././@LongLink", value+"\x00", nil)
}
func archive(members ...[]byte) []byte {
	return append(slices.Concat(members...), make([]byte, 1024)...)
}

type entry struct {
	repoformat.TarEntry
	data string
}

func readTar(stream []byte) (entries []entry, hash object.Hash, err error) {
	hash, err = repoformat.ReadTar(bytes.NewReader(stream), func(e repoformat.TarEntry, content io.Reader) (object.Hash, error) {
		data, err := io.ReadAll(content)
		entries = append(entries, entry{e, string(data)})
		return object.ContentOf(data).Hash(e.Executable), err
	})
	return entries, hash, err
}

func writeTar(entries []entry) (stream []byte, hash object.Hash, err error) {
	var buffer bytes.Buffer
	w := repoformat.NewTarWriter(&buffer)
	for _, e := range entries {
		if err := w.Add(context.Background(), e.TarEntry, strings.NewReader(e.data)); err != nil {
			return nil, hash, err
		}
	}
	hash, err = w.Close()
	return buffer.Bytes(), hash, err
}

func sampleTars(t testing.TB) (streams [][]byte) {
	eachSampleEnvelope(t, func(in repoformat.Namespace, value repotest.Value, envelope []byte) {
		if _, stream, _ := decode(bytes.NewReader(envelope), in); value.Kind == "directory" {
			streams = append(streams, stream)
		}
	})
	return streams
}

func TestWritingTheSamplesDirectoriesGivesTheirBytes(t *testing.T) {
	for _, want := range sampleTars(t) {
		entries, _, err := readTar(want)
		repotest.Must(t, err)
		if got, _, err := writeTar(entries); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%d entries: %v", len(entries), err)
		}
	}
}

func TestAnyOrderAndSpellingGiveOneTree(t *testing.T) {
	_, want, err := readTar(archive(dir("a"), dir("a/b"), file("a/b/c", "x"), link("l", "/../x")))
	repotest.Must(t, err)
	other := archive(link("./l", "/../x"), member(0, "b//c", "x", map[int]string{345: "a", 100: "  600 \x00", 329: "0 "}), dir("a/"), dir("a"))
	if _, got, err := readTar(other); err != nil || got != want {
		t.Error(got, err)
	}
}

func TestStreamsOutsideTheProfileAreRefused(t *testing.T) {
	name, good := strings.Repeat("n", 101), archive(file("a", "x"))
	altered := func(offset int) []byte { return slices.Concat(good[:offset], []byte{'!'}, good[offset+1:]) }
	for title, test := range map[string]struct {
		stream []byte
		words  string
	}{
		"pax":                  {archive(member('x', "a", "", nil)), "type"},
		"hard link":            {archive(file("a", ""), member('1', "b", "", map[int]string{157: "a"})), "type"},
		"GNU magic":            {archive(member('0', "a", "", map[int]string{257: "ustar  \x00"})), "magic"},
		"checksum":             {altered(0), "checksum"},
		"text after a NUL":     {archive(file("a\x00b", "")), "malformed"},
		"blank uid":            {archive(member('0', "a", "", map[int]string{108: " "})), "malformed"},
		"needless base-256":    {archive(member('0', "a", "", map[int]string{124: "\x80" + strings.Repeat("\x00", 11)})), "malformed"},
		"dirty padding":        {altered(600), "zeros"},
		"one zero block":       {good[:len(good)-512], "cut short"},
		"three zero blocks":    {archive(make([]byte, 512)), "follow"},
		"absolute":             {archive(file("/a", "")), "absolute"},
		"upwards":              {archive(file("a/../b", "")), `".."`},
		"the root":             {archive(dir("./")), "names nothing"},
		"twice":                {archive(file("a", ""), file("a", "")), "already"},
		"through a symlink":    {archive(link("a", "/tmp"), file("a/b", "")), "below"},
		"over its children":    {archive(file("a/b", ""), link("a", "/tmp")), "already"},
		"empty target":         {archive(link("a", "")), "link target"},
		"target on a file":     {archive(member('0', "a", "", map[int]string{157: "b"})), "link target"},
		"directory with data":  {archive(member('5', "a", "x", nil)), "content"},
		"needless L":           {archive(long('L', "a/"+name[1:]), file("x", "")), "fits"},
		"needless K":           {archive(long('K', name[1:]), link("x", "x")), "fits"},
		"K before L":           {archive(long('K', name), long('L', name), link("x", "x")), "type"},
		"L at the end":         {archive(long('L', name)), "no entry follows"},
		"NUL in L":             {archive(long('L', name+"\x00x"), file("x", "")), "NUL"},
		"a path past 64 KiB":   {archive(long('L', strings.Repeat("./", 32768)+"a"), file("x", "")), "65536"},
		"a name past 255":      {archive(long('L', strings.Repeat("n", 256)), file("x", "")), "255"},
		"deeper than 1024":     {archive(long('L', strings.Repeat("d/", 1024)+"f"), file("x", "")), "1024"},
		"a target past 4095":   {archive(long('K', strings.Repeat("t", 4096)), link("x", "x")), "4095"},
		"a size without bytes": {archive(member('0', "a", "", map[int]string{124: "77777777777"})), "cut short"},
	} {
		t.Run(title, func(t *testing.T) {
			_, _, err := readTar(test.stream)
			refused(t, err, test.words)
		})
	}
}

func TestTheLimitsThemselvesAreAllowed(t *testing.T) {
	deep := strings.Repeat("d/", 1023) + strings.Repeat("n", 255)
	if _, _, err := readTar(archive(long('L', deep), long('K', strings.Repeat("t", 4095)), link("x", "x"))); err != nil {
		t.Error(err)
	}
}

func TestNamesAreLimitedInAll(t *testing.T) {
	w, e := repoformat.NewTarWriter(io.Discard), repoformat.TarEntry{Kind: object.Dir, Path: strings.Repeat(strings.Repeat("n", 255)+"/", 255) + "n"}
	var err error
	for n := 0; err == nil && n < 4200; n++ {
		err = w.Add(t.Context(), e, nil)
	}
	refused(t, err, "256 MiB")
}

func TestASizeFromEightGiBIsWrittenInBase256(t *testing.T) {
	var stream bytes.Buffer
	refused(t, repoformat.NewTarWriter(&stream).Add(t.Context(), repoformat.TarEntry{Path: "a", Kind: object.File, Size: 1 << 33}, strings.NewReader("")), "shrank")
	if h, err := tar.NewReader(bytes.NewReader(stream.Bytes())).Next(); err != nil || h.Size != 1<<33 {
		t.Errorf("archive/tar reads %+v, %v", h, err)
	}
	if entries, _, _ := readTar(stream.Bytes()); len(entries) != 1 || entries[0].Size != 1<<33 {
		t.Errorf("we read %+v", entries)
	}
}

func TestOtherReadersUnderstandWhatIsWritten(t *testing.T) {
	name := rapid.Custom(func(t *rapid.T) string {
		return strings.Repeat(rapid.SampledFrom([]string{"a", "\xff", "\n"}).Draw(t, "byte"), rapid.SampledFrom([]int{1, 52, 98, 99, 100, 101, 153, 255}).Draw(t, "length"))
	})
	rapid.Check(t, func(t *rapid.T) {
		var entries []entry
		for i := range rapid.IntRange(0, 5).Draw(t, "entries") {
			e := entry{TarEntry: repoformat.TarEntry{Kind: rapid.SampledFrom([]object.Kind{object.File, object.Dir, object.Symlink}).Draw(t, "kind")}}
			e.Path = strings.Join(append([]string{fmt.Sprint(i)}, rapid.SliceOfN(name, 0, 3).Draw(t, "path")...), "/")
			switch e.Kind {
			case object.Symlink:
				e.Target = name.Draw(t, "target")
			case object.File:
				e.data, e.Executable = strings.Repeat("x", rapid.IntRange(0, 1025).Draw(t, "size")), rapid.Bool().Draw(t, "executable")
				e.Size = int64(len(e.data))
			}
			entries = append(entries, e)
		}
		stream, written, writeErr := writeTar(entries)
		got, read, readErr := readTar(stream)
		byLibrary, libraryErr := object.HashTar(context.Background(), bytes.NewReader(stream))
		if err := errors.Join(writeErr, readErr, libraryErr); err != nil || !slices.Equal(got, entries) || read != written || byLibrary != written {
			t.Fatalf("%v: read %+v", err, got)
		}
	})
}

func FuzzTar(f *testing.F) {
	for _, stream := range sampleTars(f) {
		f.Add(stream)
	}
	f.Add(archive(file("a/b", "x"), link("c", "d")))
	f.Fuzz(func(t *testing.T, stream []byte) {
		stream = slices.Clone(stream)
		for at := 0; at+512 <= len(stream); at += 512 { // or no mutated header would get past its checksum
			if block := stream[at : at+512]; string(block[257:262]) == "ustar" {
				copy(block, member(0, "", "", map[int]string{0: string(block[:148]), 156: string(block[156:])}))
			}
		}
		entries, hash, err := readTar(stream)
		if err != nil {
			if !errors.Is(err, fault.Corrupt) {
				t.Fatal(err)
			}
			return
		}
		again, written, err := writeTar(entries)
		if err != nil && strings.Contains(err.Error(), "same hash as") {
			return
		}
		if got, _, readErr := readTar(again); err != nil || readErr != nil || written != hash || !slices.Equal(got, entries) {
			t.Fatalf("accepted entries do not survive: %v, %v", err, readErr)
		}
	})
}
