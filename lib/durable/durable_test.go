package durable

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantFiles requires dir to hold exactly these "name=content" files.
func wantFiles(t *testing.T, dir string, want ...string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	check(t, err)
	var got []string
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		check(t, err)
		got = append(got, entry.Name()+"="+string(content))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCreateNeverOverwritesAndReplaceDoes(t *testing.T) {
	dir := t.TempDir()
	check(t, CreateFile(dir+"/f", []byte("first"), 0o666))
	if err := CreateFile(dir+"/f", []byte("second"), 0o666); !errors.Is(err, fs.ErrExist) {
		t.Errorf("second create: %v", err)
	}
	wantFiles(t, dir, "f=first")
	check(t, ReplaceFile(dir+"/f", []byte("third"), 0o666))
	wantFiles(t, dir, "f=third")
	if info, err := os.Stat(dir + "/f"); err != nil || info.Mode() != 0o666 {
		t.Errorf("the umask changed the mode: %v, %v", info, err)
	}
}

// Each operation has a second form for file systems that know only the plain rename.
func TestRenameAndExchange(t *testing.T) {
	for _, way := range [][2]func(from, to string) error{{Rename, Exchange}, {renameByLink, exchangeInSteps}} {
		rename, exchange := way[0], way[1]
		dir := t.TempDir()
		check(t, errors.Join(os.WriteFile(dir+"/a", []byte("1"), 0o644), os.WriteFile(dir+"/b", []byte("2"), 0o644)))
		if err := rename(dir+"/a", dir+"/b"); !errors.Is(err, fs.ErrExist) {
			t.Errorf("onto a file: %v", err)
		}
		check(t, exchange(dir+"/a", dir+"/b"))
		check(t, rename(dir+"/a", dir+"/c"))
		if exchange(dir+"/absent", dir+"/b") == nil {
			t.Error("exchanged with nothing")
		}
		wantFiles(t, dir, "b=1", "c=2")
		if err := rename(t.TempDir(), t.TempDir()); !errors.Is(err, fs.ErrExist) {
			t.Errorf("onto an empty directory: %v", err)
		}
	}
}

func TestUnnamedFilesLeaveOnlyTheirLink(t *testing.T) {
	dir := t.TempDir()
	for i, want := range []error{nil, fs.ErrExist} {
		f, err := StageUnnamed(dir, 0o644, func() (string, error) { return TempPath(dir), nil })
		check(t, err)
		_, err = f.WriteString(strconv.Itoa(i))
		check(t, err)
		if err := f.Link(dir + "/f"); !errors.Is(err, want) {
			t.Errorf("link %d: %v", i, err)
		}
		f.Discard()
	}
	wantFiles(t, dir, "f=0")
}

func TestListTreesStopsPastItsLimit(t *testing.T) {
	dir := t.TempDir()
	check(t, errors.Join(MkdirAll(dir+"/a/b", 0o755), Symlink("nowhere", dir+"/a/link")))
	for i := range 300 {
		check(t, os.WriteFile(dir+"/a/b/"+strconv.Itoa(i), nil, 0o644))
	}
	all, err := listTrees([]string{dir + "/a"}, 1000)
	if err != nil || len(all) != 302 {
		t.Errorf("listed %d paths: %v", len(all), err)
	}
	some, err := listTrees([]string{dir + "/a"}, 10)
	if err != nil || len(some) <= 10 || len(some) > 100 {
		t.Errorf("listed %d paths: %v", len(some), err)
	}
}

func TestSyncfsIsForLargeGroupsAndNotAfterAFailure(t *testing.T) {
	f := OpenFileSystem(t.TempDir())
	defer f.Close()
	if done, _ := f.FlushAll(fewEntries); done {
		t.Error("a few entries waited for the whole file system")
	}
	if !f.prefersSyncfs(fewEntries + 1) {
		t.Error("many entries are flushed singly")
	}
	f.entries, f.slowRuns = 1000, maxSlowRuns
	if f.prefersSyncfs(fewEntries) {
		t.Error("small groups go on using a slow syncfs")
	}
	f.failed = true
	if done, _ := f.FlushAll(1000); done {
		t.Error("syncfs was trusted after it had reported its one failure")
	}
	if done, _ := OpenFileSystem("/no/such/directory").FlushAll(1000); done {
		t.Error("flushed without a descriptor")
	}
}
