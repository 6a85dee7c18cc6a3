package disk

import (
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/object"
	"bobr/lib/fault"
	"bobr/lib/fdlimit"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// walkAll returns the kind and path of everything below dir, sorted.
func walkAll(t *testing.T, dir string) (found []string, _ error) {
	var mu sync.Mutex
	var visit func(Entry) error
	visit = func(e Entry) error {
		mu.Lock()
		found = append(found, string(e.Kind)+" "+e.Rel())
		mu.Unlock()
		if e.Kind != object.Dir {
			return nil
		}
		return e.EachChild(visit)
	}
	root, err := Walk(t.Context(), At(dir))
	check(t, err)
	err = root.EachChild(visit)
	slices.Sort(found)
	return found, err
}

func makeChain(at Place, name string, depth int) error {
	if depth == 0 {
		return at.WriteFile(Form{Mode: 0o444}, []byte("end"))
	}
	return at.MakeDir(Form{Mode: 0o555}, func(dir *Directory) error { return makeChain(dir.At(name), name, depth-1) })
}

func TestWalkFindsEveryEntryAndFollowsNoSymlink(t *testing.T) {
	dir := t.TempDir()
	check(t, errors.Join(os.Mkdir(dir+"/sub", 0o755), os.Symlink("sub", dir+"/link"), unix.Mkfifo(dir+"/fifo", 0o644)))
	want := []string{"? fifo", "d sub", "l link"}
	for i := range 300 { // several buffers of records
		name := "sub/.\xff\n" + strings.Repeat("n", 200) + strconv.Itoa(i)
		check(t, os.WriteFile(dir+"/"+name, nil, 0o644))
		want = append(want, "f "+name)
	}
	slices.Sort(want)
	if got, err := walkAll(t, dir); err != nil || !slices.Equal(got, want) {
		t.Errorf("found %d entries of %d: %v", len(got), len(want), err)
	}
	if _, err := At(dir + "/fifo").Open(); !errors.Is(err, fault.Invalid) {
		t.Errorf("opening a FIFO: %v", err)
	}
	if At(dir).Descend("link/x", func(Place) error { return nil }) == nil {
		t.Error("descended through a symlink")
	}
}

func TestDeepReadOnlyTreesWithinAndPastTheBudget(t *testing.T) {
	const depth = 150
	name := strings.Repeat("n", 50) // so that the path is longer than PATH_MAX
	for _, taken := range []int64{0, int64(fdlimit.Directories())} {
		dir := t.TempDir()
		openDirs.Add(taken)
		check(t, makeChain(At(dir+"/top"), name, depth))
		if found, err := walkAll(t, dir); err != nil || len(found) != depth+1 {
			t.Errorf("found %d entries: %v", len(found), err)
		}
		check(t, At(dir+"/top").Descend(strings.Repeat(name+"/", depth-1)+name, func(p Place) error {
			if held := openDirs.Load() - taken; taken > 0 && held > depth/keptEvery+1 {
				t.Errorf("%d descriptors are held past the budget", held)
			}
			r, err := p.Open()
			check(t, err)
			defer r.Close()
			if text, err := io.ReadAll(r); err != nil || string(text) != "end" {
				t.Errorf("read %q: %v", text, err)
			}
			return nil
		}))
		check(t, errors.Join(RemoveAll(dir+"/top"), RemoveAll(dir+"/top")))
		if found, _ := walkAll(t, dir); found != nil || openDirs.Add(-taken) != 0 {
			t.Errorf("left: %d entries, %d descriptors", len(found), openDirs.Load())
		}
	}
}

func TestNewEntriesGetTheirFormAndReplaceNothing(t *testing.T) {
	dir := t.TempDir()
	file := At(dir + "/file")
	check(t, file.WriteFile(Form{Mode: 0o4777, Stamp: true, WriteBehind: true}, make([]byte, 9<<20)))
	if stat, err := file.Stat(); err != nil || stat.Mode != 0o4777 || stat.Mtime != object.CanonicalTime || stat.Size != 9<<20 {
		t.Errorf("%+v, %v", stat, err)
	}
	if err := file.MakeSymlink(Form{}, "x"); !errors.Is(err, fault.Conflict) {
		t.Errorf("a second entry of one name: %v", err)
	}
	target := strings.Repeat("t", 2000)
	check(t, file.Replace(func(temp Place) error { return temp.MakeSymlink(Form{}, target) }))
	if got, err := file.Readlink(); err != nil || got != target {
		t.Errorf("read a target of %d bytes: %v", len(got), err)
	}
}
