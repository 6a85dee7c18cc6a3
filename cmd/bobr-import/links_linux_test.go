package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"bobr/lib/builds/repo/repotest"
	"bobr/lib/testkit"
)

// manyFiles is enough for hard links to be made without staging.
const manyFiles = 260

// storeOfManyFiles returns a store with one fs-tree, "tree", whose files are too old to need staging.
func storeOfManyFiles(t *testing.T) string {
	source := testkit.NewShell(t, programs...)
	source.Run(`bobr-store add --store store --name tree --fs-tree "$1"`, repotest.WriteFiles(t, repotest.Files(manyFiles)))
	time.Sleep(50 * time.Millisecond)
	return filepath.Join(source.Dir, "store")
}

func TestAnImportOfManyLinksBrokenAtAnyStepLeavesASoundStore(t *testing.T) {
	sweepImport(t, storeOfManyFiles(t)+" --transfer hardlink", "already_present")
}

func TestManyLinksComeAfterAFlushAndAreFlushedBeforeAMapping(t *testing.T) {
	testkit.Program(t, "strace")
	events := map[string]*regexp.Regexp{
		"flush":   regexp.MustCompile(`syncfs\(|fsync\(\d+<[^>]*/mine/fs-files`),
		"link":    regexp.MustCompile(` linkat\(.*, \d+<[^>]*/mine/fs-files/`),
		"name":    regexp.MustCompile(`rename.*/mine/objects/`),
		"mapping": regexp.MustCompile(` symlinkat\(.*/mine/builds/`),
		"answer":  regexp.MustCompile(`write\(1<`),
	}
	sh := testkit.NewShell(t, programs...)
	trace := sh.Run(`echo x >x; bobr-store add --store mine x >/dev/null
		ln -s "$(readlink "$1/object-refs/tree")" "$1/builds/$2"
		strace -fy -s 200 -e trace=syncfs,fsync,write,linkat,symlinkat,/rename -o trace \
			bobr-import --store mine --from "$1" --transfer hardlink --mappings tree >/dev/null
		cat trace`, storeOfManyFiles(t), repotest.BuildKey("tree").String())
	var order []string
	for line := range strings.Lines(trace) {
		for name, call := range events {
			if call.MatchString(line) {
				order = append(order, name)
			}
		}
	}
	if got := strings.Join(slices.Compact(order), " "); got != "flush link name flush mapping answer" {
		t.Errorf("got %s", got)
	}
}

func TestAFailedFlushBeforeManyLinksNamesNothing(t *testing.T) {
	testkit.Program(t, "strace")
	sh := testkit.NewShell(t, programs...)
	sh.Run("echo x >x; bobr-store add --store mine x")
	r := sh.Try(`strace -f -o trace -e trace=syncfs -e inject=syncfs:error=EIO \
		bobr-import --store mine --from "$1" --transfer hardlink tree`, storeOfManyFiles(t))
	linked, err := os.ReadDir(filepath.Join(sh.Dir, "mine/fs-files"))
	if r.Code != 1 || r.Stdout != "" || !strings.Contains(r.Stderr, "input/output error") || len(linked) > 0 || err != nil {
		t.Errorf("%+v; %d shards, %v", r, len(linked), err)
	}
}

func TestFilesAtTheLinkLimitAreCopied(t *testing.T) {
	testkit.Program(t, "strace")
	got := testkit.NewShell(t, programs...).Run(`strace -f -o trace -e trace=linkat -e inject=linkat:error=EMLINK \
			bobr-import --store mine --from "$1" --transfer hardlink tree --field files
		bobr-store verify --store mine >/dev/null
		find mine/fs-files -type f -links 1 | wc -l`, storeOfManyFiles(t))
	if got != "260\n260" {
		t.Errorf("imported and independent files: %q", got)
	}
}

func TestARefusedLinkSuggestsCopying(t *testing.T) {
	testkit.Program(t, "strace")
	sh := testkit.NewShell(t, programs...)
	sh.Run("mkdir d; echo x >d/x; bobr-store add --store theirs --name plain d; bobr-store add --store theirs --name tree --fs-tree d")
	for _, name := range []string{"plain", "tree"} {
		r := sh.Try(`strace -f -o trace -e trace=linkat -e inject=linkat:error=EPERM bobr-import --from theirs --transfer hardlink "$1"`, name)
		if r.Code != 1 || !strings.Contains(r.Stderr, "use the transfer copy") {
			t.Errorf("%s: %+v", name, r)
		}
	}
}
