package archive_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"bobr/lib/builds/archive"
	at "bobr/lib/builds/archive/archivetest"
	"bobr/lib/builds/object"
	"bobr/lib/builds/object/ondisk"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

type members = []at.Member

// unpack extracts beside a directory "outside", and fails the test if anything but its own directory changes.
func unpack(ctx context.Context, t testing.TB, data []byte, format archive.Format) (string, error) {
	t.Helper()
	top := t.TempDir()
	dir, outside := filepath.Join(top, "root"), filepath.Join(top, "outside")
	if err := errors.Join(os.Mkdir(dir, 0o755), os.Mkdir(outside, 0o755), os.WriteFile(outside+"/secret", []byte("kept"), 0o644)); err != nil {
		t.Fatal(err)
	}
	err := archive.Unpack(ctx, io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), format, dir, new(observe.Task))
	if beside, _ := os.ReadDir(top); len(beside) != 2 || at.Describe(t, outside) != "secret=kept" {
		t.Fatalf("written outside: %v, %s", beside, at.Describe(t, outside))
	}
	return dir, err
}

func wantTree(t *testing.T, data []byte, format archive.Format, want string) {
	t.Helper()
	dir, err := unpack(t.Context(), t, data, format)
	if got := at.Describe(t, dir); err != nil || got != want {
		t.Errorf("got %s (%v)\nwant %s", got, err, want)
	}
}

func wantRefusal(t *testing.T, data []byte, format archive.Format, message string) {
	t.Helper()
	if _, err := unpack(t.Context(), t, data, format); fault.KindOf(err) != fault.Invalid || !strings.Contains(err.Error(), message) {
		t.Errorf("got %v (%s), want a refusal with %q", err, fault.KindOf(err), message)
	}
}

// samples are one tree as GNU tar, the compressors and Info-ZIP pack it.
func samples(t testing.TB) map[string][]byte {
	found := map[string][]byte{}
	for _, name := range []string{"pkg.tar.gz", "pkg.tar.xz", "pkg.tar.bz2", "pkg.tar.zst", "pkg.zip"} {
		data, err := os.ReadFile("testdata/" + name)
		if err != nil {
			t.Fatal(err)
		}
		found[name] = data
	}
	return found
}

const sampleTree = "pkg/ pkg/README=hello pkg/bin/ pkg/bin/link->../README pkg/bin/run*=#!/bin/sh pkg/copy=hello pkg/empty/"

func TestEveryFormatGivesTheSameTree(t *testing.T) {
	for name, data := range samples(t) {
		t.Run(name, func(t *testing.T) {
			format := archive.Sniff(data)
			if byName := archive.ByName(strings.ToUpper(name)); format == "" || format != byName {
				t.Fatalf("its bytes say %q and its name %q", format, byName)
			}
			wantTree(t, data, format, sampleTree)
			wantTree(t, append(data, make([]byte, 1024)...), format, sampleTree) // padded to a block
		})
	}
}

func TestOrdinaryExtraction(t *testing.T) {
	long := strings.Repeat("n", 200)
	global := at.Other(tar.TypeXGlobalHeader, "pax_global_header", "")
	global.PAXRecords = map[string]string{"comment": "commit"}
	gnuLong := at.File(long, "2")
	gnuLong.Format = tar.FormatGNU
	for _, c := range []struct {
		want    string
		members members
	}{
		{"", nil},
		{"a=1", members{global, at.Dir("./"), at.File("./a", "1")}},
		{"a/ a/b/ a/b/c=1 z/ z/y=2", members{at.File("z/y", "2"), at.File("a//./b/c", "1"), at.Dir("a/")}},
		{"a/ a/x=1 a/z=3 b/ b/y=2", members{at.File("a/x", "1"), at.File("b/y", "2"), at.File("a/z", "3")}},
		{"etc/ etc/x=1", members{at.File("/etc/x", "1")}},
		{"d/ d/" + long + "=1 " + long + "=2", members{at.File("d/"+long, "1"), gnuLong}},
		{"a*=new b->t c=file", members{
			at.File("a", "old"), at.File("a", "new").With(7, 7, 0o4010), at.File("b", ""), at.Symlink("b", "t"),
			at.Symlink("c", "../outside/secret"), at.File("c", "file"),
		}},
		{"a=new d/ d/b*=old", members{at.File("a", "old").With(0, 0, 0o700), at.Link("d/b", "./a"), at.File("a", "new")}},
		{"a=1", members{at.File("a", "1"), at.Link("a", "a")}},
		{"l->../outside/secret m->../outside/secret", members{at.Symlink("l", "../outside/secret"), at.Link("m", "l")}},
		{"ro/ ro/f=1", members{at.Dir("ro").With(0, 0, 0), at.File("ro/f", "1").With(0, 0, 0)}},
		{"._a=fork A=upper a=lower", members{at.File("._a", "fork"), at.File("a", "lower"), at.File("A", "upper")}},
		{"-x\n\xff=1", members{at.File("-x\n\xff", "1")}},
	} {
		wantTree(t, at.Tar(t, c.members...), archive.Tar, c.want)
	}
}

func TestHostileTarIsRefused(t *testing.T) {
	for _, c := range []struct {
		message string
		members members
	}{
		{"leads outside", members{at.File("../outside/new", "x")}},
		{"leads outside", members{at.Dir("a/../../outside/new")}},
		{"not a directory", members{at.Symlink("l", "../outside"), at.File("l/secret", "x")}},
		{"not a directory", members{at.Symlink("l", "../outside"), at.Dir("l")}},
		{"not a directory", members{at.File("f", ""), at.Symlink("f/l", "x")}},
		{"directory of that name", members{at.File("d/f", ""), at.Symlink("d", "../outside"), at.File("d/secret", "x")}},
		{"not an earlier file", members{at.Link("l", "../outside/secret")}},
		{"not an earlier file", members{at.Symlink("s", "../outside"), at.Link("l", "s/secret")}},
		{"not an earlier file", members{at.Dir("d"), at.Link("l", "d")}},
		{"not an earlier file", members{at.Link("l", "")}},
		{"special file", members{at.Other(tar.TypeFifo, "pipe", "")}},
		{"special file", members{at.Other(tar.TypeChar, "null", "")}},
		{"no name", members{at.File(".", "x")}},
		{"link target", members{at.Symlink("l", "")}},
		{"link target", members{at.Symlink("l", strings.Repeat("t", 4096))}},
		{"too long", members{at.File(strings.Repeat("n", 256), "")}},
		{"longer than 4095", members{at.File(strings.Repeat("d/", 2048)+"f", "")}},
	} {
		wantRefusal(t, at.Tar(t, c.members...), archive.Tar, c.message)
	}
}

func TestTruncationIsRefusedWhereverItFalls(t *testing.T) {
	whole := at.Tar(t, at.File("a", strings.Repeat("x", 700)), at.Dir("d"), at.File(strings.Repeat("n", 150), "y"))
	for size := 0; size < len(whole); size += 256 {
		wantRefusal(t, whole[:size], archive.Tar, "truncated")
		wantRefusal(t, at.Gzip(t, whole[:size]), archive.TarGz, "truncated")
	}
	for name, data := range samples(t) {
		for _, size := range []int{0, 5, len(data) / 2, len(data) - 5, len(data) - 1} {
			wantRefusal(t, data[:size], archive.ByName(name), "the archive is")
		}
	}
}

func TestWrongChecksumIsRefused(t *testing.T) {
	data := at.Gzip(t, at.Tar(t, at.File("a", "1")))
	data[len(data)-6] ^= 1
	wantRefusal(t, data, archive.TarGz, "checksum")
	wantRefusal(t, bytes.Replace(zipOf(t, zipMember{"a", 0, "content"}), []byte("content"), []byte("changed"), 1), archive.Zip, "checksum")
}

type zipMember struct {
	name string
	mode fs.FileMode // 0: as Windows writes it
	text string
}

func zipOf(t *testing.T, members ...zipMember) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, m := range members {
		header := &zip.FileHeader{Name: m.name}
		if m.mode != 0 {
			header.SetMode(m.mode)
		}
		content, err := w.CreateHeader(header)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = io.WriteString(content, m.text)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestZip(t *testing.T) {
	wantTree(t, zipOf(t), archive.Zip, "")
	wantTree(t, zipOf(t, zipMember{"d/", 0, ""}, zipMember{"/x/run.exe", 0, "1"}), archive.Zip, "d/ x/ x/run.exe=1")
	wantRefusal(t, zipOf(t, zipMember{"../outside/new", 0, "1"}), archive.Zip, "leads outside")
	wantRefusal(t, zipOf(t, zipMember{"l", fs.ModeSymlink, "../outside"}, zipMember{"l/secret", 0, "1"}), archive.Zip, "not a directory")
	wantRefusal(t, zipOf(t, zipMember{"l", fs.ModeSymlink, strings.Repeat("t", 5000)}), archive.Zip, "link target")
	wantRefusal(t, zipOf(t, zipMember{"p", fs.ModeNamedPipe, ""}), archive.Zip, "special file")
	wantRefusal(t, zipOf(t, zipMember{"a\x00b", 0, ""}), archive.Zip, "NUL")
}

func TestMemberLargerThanTheDiskIsRefusedUnread(t *testing.T) {
	var out bytes.Buffer
	if err := tar.NewWriter(&out).WriteHeader(&tar.Header{Name: "bomb", Size: 1 << 60}); err != nil {
		t.Fatal(err)
	}
	dir, err := unpack(t.Context(), t, out.Bytes(), archive.Tar)
	if !strings.Contains(fmt.Sprint(err), "do not fit") || at.Describe(t, dir) != "" {
		t.Errorf("got %v", err)
	}
}

// On a file system that ignores case, the second of two such names finds an entry that it did not make.
func TestNamesThatTheFileSystemConfusesAreRefused(t *testing.T) {
	dir := t.TempDir()
	if err := errors.Join(os.WriteFile(dir+"/file", []byte("first"), 0o644), os.Mkdir(dir+"/dir", 0o755)); err != nil {
		t.Fatal(err)
	}
	x, err := archive.NewExtractor(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer x.Close()
	for _, name := range []string{"file", "dir/x"} {
		if err := x.File(name, false, strings.NewReader("second")); !strings.Contains(fmt.Sprint(err), "differs only in case") {
			t.Errorf("%s: %v", name, err)
		}
	}
	if got := at.Describe(t, dir); got != "dir/ file=first" {
		t.Errorf("got %s", got)
	}
}

func TestCancellationStopsUnpacking(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	dir, err := unpack(ctx, t, at.Gzip(t, at.Tar(t, at.File("a", strings.Repeat("x", 4<<20)))), archive.TarGz)
	if fault.KindOf(err) != fault.Cancelled || at.Describe(t, dir) != "" {
		t.Errorf("got %v", err)
	}
}

// FuzzUnpack shows that no archive writes outside, and that a tar's tree has the hash of its stream.
func FuzzUnpack(f *testing.F) {
	f.Add(at.Tar(f, at.Dir("d"), at.File("d/a", "1"), at.Symlink("l", "../outside"), at.Link("b", "d/a")), false)
	f.Add(at.Tar(f, at.Symlink("l", "../outside"), at.File("l/secret", "x")), false)
	f.Add(samples(f)["pkg.zip"], true)
	f.Fuzz(func(t *testing.T, data []byte, isZip bool) {
		if isZip {
			_, _ = unpack(t.Context(), t, data, archive.Zip)
			return
		}
		data = withChecksums(data)
		dir, err := unpack(t.Context(), t, data, archive.Tar)
		if err != nil {
			return
		}
		got, err := ondisk.HashPath(t.Context(), dir, ondisk.Options{})
		if want, tarErr := object.HashTar(t.Context(), bytes.NewReader(data)); err != nil || tarErr == nil && got.Hash != want {
			t.Errorf("the tree hashes to %v (%v), the stream to %v", got.Hash, err, want)
		}
	})
}

// withChecksums repairs the headers, or hardly any mutation would get past archive/tar.
func withChecksums(data []byte) []byte {
	data = slices.Clone(data)
	for block := range slices.Chunk(data, 512) {
		if len(block) == 512 && string(block[257:262]) == "ustar" {
			copy(block[148:156], "        ")
			sum := 0
			for _, b := range block {
				sum += int(b)
			}
			copy(block[148:], fmt.Sprintf("%06o\x00", sum))
		}
	}
	return data
}
