package oci_test

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/zstd"

	at "bobr/lib/builds/archive/archivetest"
	"bobr/lib/builds/builder"
	"bobr/lib/builds/builder/oci"
	"bobr/lib/builds/fstree"
	"bobr/lib/builds/object"
	"bobr/lib/builds/runlog"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
	"bobr/lib/testkit"
)

type members = []at.Member

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type layer struct {
	mediaType types.MediaType
	data      []byte
}

// writeImage also returns the paths of its layers.
func writeImage(t *testing.T, config string, layers ...layer) (dir string, paths []string) {
	dir = t.TempDir()
	add := func(data []byte) v1.Descriptor {
		digest, size, err := v1.SHA256(bytes.NewReader(data))
		check(t, errors.Join(err, oci.Layout(dir).AddBlob(digest, bytes.NewReader(data))))
		return v1.Descriptor{Digest: digest, Size: size}
	}
	manifest := v1.Manifest{Config: add([]byte(config))}
	for _, l := range layers {
		entry := add(l.data)
		entry.MediaType = l.mediaType
		manifest.Layers, paths = append(manifest.Layers, entry), append(paths, dir+"/blobs/sha256/"+entry.Digest.Hex)
	}
	text, err := json.Marshal(manifest)
	check(t, errors.Join(err, oci.Layout(dir).Finish(add(text).Digest, len(text))))
	return dir, paths
}

func imageOf(t *testing.T, layers ...members) string {
	var packed []layer
	for i, l := range layers {
		if data := at.Tar(t, l...); i%2 == 0 {
			packed = append(packed, layer{types.DockerLayer, at.Gzip(t, data)})
		} else {
			packed = append(packed, layer{types.OCIUncompressedLayer, data})
		}
	}
	dir, _ := writeImage(t, "{}", packed...)
	return dir
}

// extract describes the resulting tree on one line, and returns the directory of the run's logs.
func extract(t *testing.T, image string) (tree, logs string, err error) {
	st, err := store.Open(t.Context(), t.TempDir(), store.ReadWrite)
	check(t, err)
	defer st.Close()
	logs = t.TempDir()
	run, err := runlog.Create(runlog.Dirs{ID: "run", Logs: logs, Work: t.TempDir()})
	check(t, err)
	defer run.Finish(t.Context(), runlog.Event{})
	ws, err := run.Open(runlog.Subject{Tag: "OciExtract", Name: "root"})
	check(t, err)
	defer ws.Close(t.Context(), runlog.Event{Status: runlog.Done}, os.RemoveAll)
	output, err := oci.Extract(t.Context(), st, &builder.Job{Inputs: []builder.Input{{Name: "image", Path: image}}, Workspace: ws})
	if err != nil {
		return "", logs, err
	}
	check(t, st.Sync())
	return describe(t, st, output.(builder.Admitted).Hash), logs, nil
}

func describe(t *testing.T, st *store.Store, hash object.Hash) string {
	text, err := os.ReadFile(st.ObjectPath(hash))
	check(t, err)
	var entries []string
	for e, err := range fstree.Scan(bytes.NewReader(text)) {
		check(t, err)
		switch e.Kind {
		case object.Dir:
			entries = append(entries, fmt.Sprintf("%s/(%d:%d %o)", e.Path, e.UID, e.GID, e.Mode))
		case object.Symlink:
			entries = append(entries, fmt.Sprintf("%s->%s(%d:%d)", e.Path, e.Target, e.UID, e.GID))
		default:
			file, attrs, err := st.OpenFsFile(e.Hash)
			check(t, err)
			content, err := io.ReadAll(file)
			check(t, errors.Join(err, file.Close()))
			entries = append(entries, fmt.Sprintf("%s=%s(%d:%d %o)", e.Path, content, attrs.UID, attrs.GID, attrs.Mode))
		}
	}
	usual := strings.NewReplacer("(0:0 755)", "", "(0:0 644)", "", "(0:0)", "")
	return usual.Replace(strings.Join(entries, " "))
}

func TestLayersApplyInOrder(t *testing.T) {
	base := members{at.File("d/a", "1"), at.File("d/sub/b", "2"), at.Symlink("l", "d")}
	for _, c := range []struct {
		want  string
		upper members
	}{
		{"/ d/ d/a=1 d/sub/ d/sub/b=2 l->d", members{at.Dir("./").With(5, 5, 0o700)}},
		{"/ d/(7:8 1770) d/a=1 d/sub/ d/sub/b=2 l->x(9:9)", members{at.Dir("./d/").With(7, 8, 0o1770), at.Symlink("l", "x").With(9, 9, 0)}},
		{"/ d=file(0:0 4755) l/", members{at.File("d", "file").With(0, 0, 0o104755), at.Dir("l")}},
		{"/ d/ d/a=1", members{at.File("d/.wh.sub", ""), at.File(".wh.l", ""), at.File("no/.wh.thing", "")}},
		{`/ d/ d/a=1 d\x2de.slice=3 l->d`, members{at.File(`d\x2de.slice`, "3"), at.File("d/.wh.sub", "")}},
		{"/ app/ app/x=3 h=3", members{at.File("/app/x", "3"), at.Link("/h", "/app/x"), at.File("/.wh..wh..opq", "")}},
		{"/ d/ d/a=1 d/sub/ d/sub/b=2 h->d i=1 l->d", members{at.Link("h", "l").With(0, 0, 0o777), at.Link("i", "l/a")}},
		{"/ d/ d/a=1 d/tool=3 l->d", members{at.File("l/tool", "3"), at.File("l/.wh.sub", "")}},
		{"/ abs->/l/../../new d/ d/x=4 l->d new/ new/x=3 up->../../l", members{
			at.Symlink("abs", "/l/../../new"), at.File("abs/x", "3"), at.Symlink("up", "../../l"), at.File("up/x", "4"), at.File("d/.wh..wh..opq", ""),
		}},
		{"/ d/ d/a=new h=1 i=1 l->d", members{
			at.Link("h", "./d/a"), at.Link("i", "h").With(0, 0, 0o644), at.File("d/a", "new"), at.File("d/.wh.sub", ""),
		}},
		{"/ z=", members{at.File(".wh..wh..opq", ""), at.File("z", "")}},
	} {
		if got, _, err := extract(t, imageOf(t, base, c.upper)); err != nil || got != c.want {
			t.Errorf("got %s (%v)\nwant %s", got, err, c.want)
		}
	}
}

func TestWhiteoutsSpareTheirOwnLayerInAnyOrder(t *testing.T) {
	base := members{at.Dir("d").With(1, 1, 0o700), at.File("d/a", "1"), at.File("d/sub/b", "2"), at.Symlink("l", "d")}
	const d = "d/(1:1 700) d/a=1 d/sub/ d/sub/b=2"
	for _, c := range []struct {
		want, whiteout string
		others         members
	}{
		{"/ d/(1:1 700) d/.env=3 d/sub/ d/sub/c=4 l->d", "d/.wh..wh..opq", members{at.File("d/.env", "3"), at.File("d/sub/c", "4")}},
		{"/ d/ d/new=3 l->d", ".wh.d", members{at.File("d/new", "3")}},
		{"/ " + d + " l=3", ".wh.l", members{at.File("l", "3")}},
		{"/ " + d + " l/ l/x=3", ".wh.l", members{at.File("l/x", "3")}},
		{"/ " + d, ".wh.l", members{at.File("l/.wh.a", "")}},
		{"/ " + d + " l/ l/x=3", "l/.wh..wh..opq", members{at.Dir("l"), at.File("l/x", "3")}},
		{"/ l->d moved=1", ".wh.d", members{at.Link("moved", "d/a")}},
	} {
		for i := range len(c.others) + 1 {
			upper := slices.Insert(slices.Clone(c.others), i, at.File(c.whiteout, ""))
			if got, _, err := extract(t, imageOf(t, base, upper)); err != nil || got != c.want {
				t.Errorf("%s at %d: got %s (%v)\nwant %s", c.whiteout, i, got, err, c.want)
			}
		}
	}
}

func TestNestedIndexesAndZstdLayers(t *testing.T) {
	encoder, err := zstd.NewWriter(nil)
	check(t, err)
	dir, _ := writeImage(t, "{}", layer{types.OCILayerZStd, encoder.EncodeAll(at.Tar(t, at.File("a", "1")), nil)})
	for range oci.MaxIndexDepth {
		if got, _, err := extract(t, dir); err != nil || got != "/ a=1" {
			t.Fatalf("got %s (%v)", got, err)
		}
		index, err := os.ReadFile(dir + "/index.json")
		check(t, err)
		digest, _, err := v1.SHA256(bytes.NewReader(index))
		check(t, errors.Join(err, oci.Layout(dir).AddBlob(digest, bytes.NewReader(index)), oci.Layout(dir).Finish(digest, len(index))))
	}
	wantRefusal(t, dir, "inside one another")
}

func wantRefusal(t *testing.T, image, message string) {
	t.Helper()
	if _, _, err := extract(t, image); err == nil || fault.KindOf(err) == fault.Local || !strings.Contains(err.Error(), message) {
		t.Errorf("got %v (%s), want a refusal with %q", err, fault.KindOf(err), message)
	}
}

func TestBadMembers(t *testing.T) {
	base := members{at.File("f", "1"), at.Symlink("l", "f"), at.Symlink("loop", "loop"), at.Dir("d")}
	for _, c := range []struct {
		message string
		member  at.Member
	}{
		{"symlinks", at.File("loop/x", "")},
		{"component", at.File("../x", "")},
		{"component", at.File("a//b", "")},
		{"4095 bytes", at.Symlink("long", strings.Repeat("x", 5000))},
		{"UTF-8", at.File("\xff", "")},
		{"control character", at.File("a\nb", "")},
		{"not a directory", at.File("l/x", "")},
		{"not a directory", at.Dir("f/x")},
		{"names nothing", at.File("d/.wh.", "")},
		{"names nothing", at.File("d/.wh...", "")},
		{"no file or symlink", at.Link("h", "d")},
		{"no file or symlink", at.Link("h", "../f")},
		{"no file or symlink", at.Link("h", "absent")},
		{"another owner or mode", at.Link("h", "f").With(1, 0, 0o644)},
		{"another owner or mode", at.Link("h", "f").With(0, 0, 0o600)},
		{"32 bits", at.Dir("big").With(1<<32, 0, 0o755)},
	} {
		wantRefusal(t, imageOf(t, base, members{c.member}), c.message)
	}
}

func TestBadLayouts(t *testing.T) {
	data := at.Tar(t, at.File("a", strings.Repeat("x", 600)))
	plain := layer{types.OCIUncompressedLayer, data}
	image := func(config string, l layer) string {
		dir, _ := writeImage(t, config, l)
		return dir
	}
	wantRefusal(t, t.TempDir(), "not an OCI layout")
	wantRefusal(t, image("not JSON", plain), "config")
	wantRefusal(t, image("{}", layer{types.OCIConfigJSON, data}), "media type")
	wantRefusal(t, image("{}", layer{types.OCILayer, data}), "damaged")
	wantRefusal(t, image("{}", layer{plain.mediaType, data[:1000]}), "truncated")

	dir, paths := writeImage(t, "{}", plain)
	wantRefusal(t, paths[0], "not an OCI layout")
	check(t, os.WriteFile(paths[0], append(data, 0), 0o644))
	wantRefusal(t, dir, "have the digest")
	elsewhere := filepath.Join(t.TempDir(), "layer")
	check(t, errors.Join(os.WriteFile(elsewhere, data, 0o644), os.Remove(paths[0]), os.Symlink(elsewhere, paths[0])))
	wantRefusal(t, dir, "regular file")
	for index, message := range map[string]string{
		`{"manifests":[]}`: "no manifest", `{"manifests":[{}]}`: "64 hex digits", `{"manifests":[{"digest":"sha256:../x"}]}`: "does not parse",
	} {
		check(t, os.WriteFile(dir+"/index.json", []byte(index), 0o644))
		wantRefusal(t, dir, message)
	}
}

func TestLayerMayLackItsEndMarker(t *testing.T) {
	dir, _ := writeImage(t, "{}", layer{types.OCILayer, at.Gzip(t, at.Tar(t, at.File("a", "1"))[:513])})
	if got, _, err := extract(t, dir); err != nil || got != "/ a=1" {
		t.Errorf("got %s (%v)", got, err)
	}
}

func TestWhatATreeCannotHoldIsListedInOneWarning(t *testing.T) {
	ping := at.File("ping", "1")
	ping.PAXRecords = map[string]string{"SCHILY.xattr.security.capability": "x"}
	got, logs, err := extract(t, imageOf(t, members{at.Other(tar.TypeChar, "dev/null", ""), at.Other(tar.TypeFifo, "pipe", ""), ping}))
	if err != nil || got != "/ ping=1" {
		t.Fatalf("got %s (%v)", got, err)
	}
	events, _ := os.ReadFile(filepath.Join(logs, "events.jsonl"))
	lists, _ := filepath.Glob(logs + "/*/raw/oci-extract-warnings.log")
	if bytes.Count(events, []byte(`"warn"`)) != 1 || len(lists) != 1 {
		t.Fatalf("lists %v; events:\n%s", lists, events)
	}
	if list, _ := os.ReadFile(lists[0]); bytes.Count(list, []byte("\n")) != 3 || !bytes.Contains(list, []byte(`"dev/null"`)) {
		t.Errorf("list:\n%s", list)
	}
}

func TestSparseFilesAreExtractedIfTheyFit(t *testing.T) {
	imageWithHole := func(size string) string {
		cmd := exec.Command("sh", "-ec", `truncate -s "$1" f; printf end >> f; chmod 644 f; "$0" -S --format=gnu --owner=0 --group=0 -cf - f`,
			testkit.Program(t, "tar"), size)
		cmd.Dir = t.TempDir()
		data, err := cmd.Output()
		check(t, err)
		dir, _ := writeImage(t, "{}", layer{types.OCIUncompressedLayer, data})
		return dir
	}
	if got, _, err := extract(t, imageWithHole("64K")); err != nil || got != "/ f="+strings.Repeat("\x00", 64<<10)+"end" {
		t.Errorf("got %.20q (%v)", got, err)
	}
	if _, _, err := extract(t, imageWithHole("15T")); !strings.Contains(fmt.Sprint(err), "do not fit") {
		t.Errorf("got %v", err)
	}
}
