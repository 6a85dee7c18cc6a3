package treeops_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bobr/lib/builds/builder"
	"bobr/lib/builds/builder/treeops"
	"bobr/lib/builds/fstree"
	"bobr/lib/builds/object"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
	"bobr/lib/testkit"
)

func openStore(t testing.TB) *store.Store {
	t.Helper()
	st, err := store.Open(t.Context(), t.TempDir(), store.Create)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = st.Close() })
	return st
}

// tree admits a manifest of "dir/" and "file" words. Its fs-files do not exist, so an operation
// that read content would fail.
func tree(t testing.TB, st *store.Store, name, words string) builder.Input {
	t.Helper()
	m := fstree.Manifest{fstree.Dir("", fstree.Attrs{Mode: 0o750})}
	for word := range strings.FieldsSeq(words) {
		if dir, ok := strings.CutSuffix(word, "/"); ok {
			m = append(m, fstree.Dir(dir, fstree.Attrs{Mode: 0o755}))
		} else {
			m = append(m, fstree.File(word, object.FsFileHash{1}))
		}
	}
	m.Sort()
	hash, err := st.AdmitManifest(m.All())
	if err != nil {
		t.Fatal(err)
	}
	return builder.Input{Name: name, Hash: hash}
}

// apply runs "merge", "subset PATTERN…" or "move PREFIX".
func apply(t testing.TB, st *store.Store, operation string, inputs []builder.Input) (builder.Output, error) {
	t.Helper()
	job := &builder.Job{Inputs: inputs}
	switch words := strings.Fields(operation); words[0] {
	case "merge":
		return treeops.Merge(t.Context(), st, job)
	case "subset":
		return treeops.Subset(t.Context(), st, job, &treeops.SubsetConfig{Include: words[1:]})
	default:
		return treeops.Move(t.Context(), st, job, &treeops.MoveConfig{StripPrefix: words[1]})
	}
}

func TestManifestOperations(t *testing.T) {
	st := openStore(t)
	for _, c := range []struct{ operation, inputs, want, refusal string }{
		{"merge", "a/ a/b z | a-b a/ a/c | a/ a/b", "a/ a-b a/b a/c z", ""},
		{"merge", " | ", "", ""},
		{"merge", "x | a/ a/b | a", "", `disagree on "/a": tree1 has a directory (0:0, mode 0755), tree2 has the fs-file`},
		{"subset a/b/c a-b", "a/ a-b a-c a/b/ a/b/c a/b/d a/c", "a/ a-b a/b/ a/b/c", ""},
		{"subset a nothing", "a/ a/b", "a/", ""},
		{"subset a/**", "a/ b", "a/", ""},
		{"subset *.so", "a/ a/b/ a/b/c.so a/d/", "a/ a/b/ a/b/c.so", ""},
		{"subset **", "", "", "no entry of the tree matches"},
		{"move a/b", "a/ a/b/ a/b/c/ a/b/c-d a/b/c/e", "c/ c-d c/e", ""},
		{"move a", "a/ a-b a/b", "", `"a-b" lies outside`},
		{"move a/b", "a/ a/b/ a/b/c a/z/", "", `"a/z" lies outside`},
		{"move a", "a/", "", "nothing lies below"},
		{"move a", "a", "", "nothing lies below"},
	} {
		var inputs []builder.Input
		for i, words := range strings.Split(c.inputs, "|") {
			inputs = append(inputs, tree(t, st, strings.TrimSuffix(fmt.Sprint("tree", i), "0"), words))
		}
		got, err := apply(t, st, c.operation, inputs)
		if c.refusal != "" && (!errors.Is(err, fault.Build) || !strings.Contains(err.Error(), c.refusal)) ||
			c.refusal == "" && (err != nil || got != builder.Admitted{Hash: tree(t, st, "", c.want).Hash}) {
			t.Errorf("%+v: got %v, error %v", c, got, err)
		}
	}
}

func TestExportDestinations(t *testing.T) {
	sh := testkit.NewShell(t, "bobr-hash", "bobr-realize")
	sh.Run(`mkdir -p src/bin src/lib/x src/empty; touch src/bin/a src/bin-b src/lib/c.so src/lib/x/d.so src/lib/e.a; chmod +x src/bin/a; ln -s a src/bin/link`)
	const export = `cat >bobr.yaml <<END
goals: [export]
nodes:
  src: {tag: Source, origin: {tag: Path, path: src}}
  tree:
    tag: FsTreeImport
    inputs: {input: src}
    config: {install: {rules: [{path: "**", attrs: {uid: 0, gid: 0, directory_mode: 448, regular_file_mode: 256, executable_file_mode: 2368}}]}}
  export: {tag: FsTreeExport, inputs: {input: tree}, config: {copies: [$1]}}
END
bobr-hash pin bobr.yaml | bobr-realize --quiet --field path`
	for copies, want := range map[string]string{
		`{from: bin, to: ""}`:                            "a* link@",
		`{from: bin/a, to: x/y}, {from: bin/a, to: z}`:   "x/ x/y* z*",
		`{from: "lib/*.so", to: so}`:                     "so/ so/c.so so/x/ so/x/d.so",
		`{from: "l?b/x/*", to: ""}`:                      "lib/ lib/x/ lib/x/d.so",
		`{from: bin/a, to: ""}`:                          `error: cannot be copied to ""`,
		`{from: bin, to: b}, {from: absent, to: c}`:      `error: copies[1]: "absent" selects no file`,
		`{from: bin/link, to: l}, {from: lib, to: l/in}`: "error: another destination lies below it",
	} {
		r := sh.Try(export, copies)
		if refusal, ok := strings.CutPrefix(want, "error: "); ok {
			if r.Code != 1 || !strings.Contains(r.Stderr, refusal) {
				t.Errorf("%s: exit %d, %s", copies, r.Code, r.Stderr)
			}
		} else if got := list(t, strings.TrimSpace(r.Stdout)); got != want {
			t.Errorf("%s: got %q, want %q\n%s", copies, got, want, r.Stderr)
		}
	}
}

// list names what is in dir as ls -F would.
func list(t *testing.T, dir string) string {
	t.Helper()
	var names []string
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, _ fs.DirEntry, _ error) error {
		info, err := os.Lstat(filepath.Join(dir, path))
		if err == nil && path != "." {
			names = append(names, path+map[fs.FileMode]string{fs.ModeDir | 0o755: "/", 0o755: "*", fs.ModeSymlink | 0o777: "@"}[info.Mode()])
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
	return strings.Join(names, " ")
}

func BenchmarkManifestOperations(b *testing.B) {
	for _, size := range []int{100_000, 1_000_000} {
		st := openStore(b)
		var words [2]strings.Builder
		for i := range size {
			half := &words[i%2]
			if i%100 < 2 {
				fmt.Fprintf(half, "usr/package-%d/ ", i/100)
			}
			fmt.Fprintf(half, "usr/package-%d/file-%d.%s ", i/100, i, []string{"so", "h", "txt"}[i%3])
		}
		halves := []builder.Input{tree(b, st, "a", "usr/ "+words[0].String()), tree(b, st, "b", "usr/ "+words[1].String())}
		merged, err := apply(b, st, "merge", halves)
		if err != nil {
			b.Fatal(err)
		}
		whole := []builder.Input{{Name: "tree", Hash: merged.(builder.Admitted).Hash}}
		for _, c := range []struct {
			operation string
			inputs    []builder.Input
		}{{"merge", halves}, {"subset usr/**/*.{so,a} etc/**", whole}, {"move usr", whole}} {
			b.Run(fmt.Sprint(strings.Fields(c.operation)[0], "/", size), func(b *testing.B) {
				for b.Loop() {
					if _, err := apply(b, st, c.operation, c.inputs); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
