package object_test

import (
	"archive/tar"
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bobr/lib/builds/object"
	"bobr/lib/builds/object/ondisk"
	"bobr/lib/fault"
)

// node is a tree as the vectors describe it.
type node struct {
	Type, Name, Path, Text, Target string
	NameHex                        string `json:"name_hex"`
	TextHex                        string `json:"text_hex"`
	TargetHex                      string `json:"target_hex"`
	Mode                           uint32
	Repeat                         int
	Entries                        []node
}

type vector struct {
	Name              string
	Object            node
	Members           []node
	Hash              object.Hash
	Admissible, Error bool
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func vectors(t testing.TB, file string) []vector {
	data, err := os.ReadFile(filepath.Join("testdata", file))
	must(t, err)
	var all struct{ Cases []vector }
	must(t, json.Unmarshal(data, &all))
	if len(all.Cases) == 0 {
		t.Fatal("no vectors in", file)
	}
	return all.Cases
}

func raw(text, inHex string) string {
	decoded, _ := hex.DecodeString(inHex)
	return text + string(decoded)
}

func (n node) write(t testing.TB, path string) {
	switch n.Type {
	case "file":
		must(t, os.WriteFile(path, []byte(strings.Repeat(raw(n.Text, n.TextHex), max(n.Repeat, 1))), 0o600))
		must(t, os.Chmod(path, fs.FileMode(n.Mode)&fs.ModePerm))
	case "symlink":
		must(t, os.Symlink(raw(n.Target, n.TargetHex), path))
	default:
		must(t, os.Mkdir(path, 0o755))
		for _, child := range n.Entries {
			child.write(t, filepath.Join(path, raw(child.Name, child.NameHex)))
		}
	}
}

func TestObjectVectors(t *testing.T) {
	for _, v := range vectors(t, "object_hash.json") {
		t.Run(v.Name, func(t *testing.T) {
			ctx, dir := t.Context(), t.TempDir()
			v.Object.write(t, dir+"/a")
			expect := func(how string, refused bool) func(ondisk.Summary, error) {
				return func(got ondisk.Summary, err error) {
					if refused != errors.Is(err, fault.Invalid) || (!refused && got.Hash != v.Hash) {
						t.Errorf("%s: got %s, %v; want %s, refused: %t", how, got.Hash, err, v.Hash, refused)
					}
				}
			}
			expect("hash", v.Error)(ondisk.HashPath(ctx, dir+"/a", ondisk.Options{}))
			expect("admission", !v.Admissible)(ondisk.HashPath(ctx, dir+"/a", ondisk.Options{Admissible: true}))
			expect("copy", v.Error)(ondisk.Copy(ctx, dir+"/a", dir+"/b", ondisk.Options{}))
			expect("hash of the copy", v.Error)(ondisk.HashPath(ctx, dir+"/b", ondisk.Options{}))
			expect("link", v.Error)(ondisk.Copy(ctx, dir+"/a", dir+"/c", ondisk.Options{Link: true}))
			expect("normalize", v.Error)(ondisk.Normalize(ctx, dir+"/c", ondisk.Options{}))
		})
	}
}

func archive(t testing.TB, format tar.Format, members []node) []byte {
	types := map[string]byte{
		"file": tar.TypeReg, "dir": tar.TypeDir, "symlink": tar.TypeSymlink, "hardlink": tar.TypeLink, "fifo": tar.TypeFifo,
	}
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	if format == tar.FormatPAX {
		must(t, w.WriteHeader(&tar.Header{Typeflag: tar.TypeXGlobalHeader, Name: "pax_global_header", PAXRecords: map[string]string{"comment": "x"}}))
	}
	for _, m := range members {
		must(t, w.WriteHeader(&tar.Header{
			Typeflag: types[m.Type], Name: m.Path, Linkname: m.Target, Mode: int64(m.Mode), Size: int64(len(m.Text)), Format: format,
		}))
		_, err := w.Write([]byte(m.Text))
		must(t, err)
	}
	must(t, w.Close())
	return out.Bytes()
}

// The pax form also starts with a global header, which is no file.
func TestTarVectors(t *testing.T) {
	for _, v := range vectors(t, "tar_hash.json") {
		for _, format := range []tar.Format{tar.FormatGNU, tar.FormatPAX} {
			got, err := object.HashTar(t.Context(), bytes.NewReader(archive(t, format, v.Members)))
			if v.Error != errors.Is(err, fault.Invalid) || got != v.Hash {
				t.Errorf("%s as %v: got %s, %v; want %s", v.Name, format, got, err, v.Hash)
			}
		}
	}
}

func TestATarCutOffAnywhereIsRefused(t *testing.T) {
	whole := archive(t, tar.FormatGNU, []node{{Type: "file", Path: "a", Text: "x"}, {Type: "dir", Path: "b"}})
	for size := 0; size < len(whole); size += 128 {
		if _, err := object.HashTar(t.Context(), bytes.NewReader(whole[:size])); !errors.Is(err, fault.Invalid) {
			t.Errorf("%d of %d bytes: got %v", size, len(whole), err)
		}
	}
}

// Names are bytes: "._" members are files like any other, and letter case counts.
func TestTarNamesAreTakenLiterally(t *testing.T) {
	var members []node
	var want []object.Node
	for _, name := range []string{"._a", "A", "a"} {
		members = append(members, node{Type: "file", Path: name, Text: name})
		want = append(want, object.Node{Name: name, Kind: object.File, Hash: object.ContentOf([]byte(name)).Hash(false)})
	}
	got, err := object.HashTar(t.Context(), bytes.NewReader(archive(t, tar.FormatGNU, members)))
	if err != nil || got != object.DirHash(want) {
		t.Fatalf("got %s, %v", got, err)
	}
}

func TestOnlyLowercaseHexOfFullLengthParses(t *testing.T) {
	hash := object.DirHash(nil)
	if got, err := object.Parse[object.Hash](hash.String()); err != nil || got != hash {
		t.Fatalf("got %s, %v", got, err)
	}
	for c := range 256 {
		_, ok := object.Decode[object.Hash](append([]byte(hash.String()[1:]), byte(c)))
		if want := strings.IndexByte("0123456789abcdef", byte(c)) >= 0; ok != want {
			t.Errorf("digit %q: accepted: %t", byte(c), ok)
		}
	}
	for _, text := range []string{"", hash.String()[1:], hash.String() + "0"} {
		if _, err := object.Parse[object.Hash](text); !errors.Is(err, fault.Invalid) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}
