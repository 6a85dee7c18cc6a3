// Package test_test holds what all the commands promise together: what a release
// has stored opens in every later one, what they acknowledge is flushed, and
// input past a limit is refused.
package test_test

import (
	"path/filepath"
	"testing"

	"bobr/lib/testkit"
)

// eachRelease runs test for what each release has written, which is in $WRITTEN.
func eachRelease(t *testing.T, test func(*testkit.Shell)) { eachReleaseWith(t, "store.tar.gz", test) }

// eachReleaseWith is eachRelease for an entry that only later releases have.
func eachReleaseWith(t *testing.T, entry string, test func(*testkit.Shell)) {
	testkit.Program(t, "tar")
	releases, _ := filepath.Glob(testkit.Root(t) + "/test/testdata/[0-9]*/" + entry) // the pattern is well formed
	if len(releases) == 0 {
		t.Fatal("no release is kept")
	}
	for _, path := range releases {
		dir := filepath.Dir(path)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			t.Parallel()
			sh := testkit.NewShell(t)
			sh.Env = append(sh.Env, "WRITTEN="+dir, "BOBR_HOME="+sh.Dir+"/home")
			test(sh)
		})
	}
}

func unpack(sh *testkit.Shell, archive string) {
	sh.Run(`tar --no-same-owner -xpzf "$WRITTEN/$1.tar.gz"`, archive)
}

func expect(sh *testkit.Shell, script, want string) {
	sh.T.Helper()
	if got := sh.Run(script); got != want {
		sh.T.Errorf("%s\nprinted %q, want %q", script, got, want)
	}
}

func TestAKeptStoreOpens(t *testing.T) {
	eachRelease(t, func(sh *testkit.Shell) {
		unpack(sh, "store")
		expect(sh, "bobr-store verify", "")
		expect(sh, "bobr-store ls --refs --field name", "all\nplain\nsrc\ntree\nword")
		expect(sh, "bobr-store ls --history --field history | grep -c true", "2")
		expect(sh, "bobr-store show tree --field kept_by", `["keep","ref:tree","fs-tree-ref:tree"]`)
		expect(sh, "bobr-store runs --field outcome", "success\nsuccess")
		expect(sh, "bobr-realize why all --field cause", "the config field tree.entries[word] changed in word")

		// The mappings answer for both versions of the recipe.
		expect(sh, "bobr-build.sh | bobr-store checkout --to out > /dev/null; cat out/word", "second")
		expect(sh, "sed s/second/first/ bobr.yaml > first.yaml; bobr-hash pin first.yaml | bobr-realize --field outcome", "exact")
		expect(sh, "bobr-store runs --last 2 --field built", "0\n0")

		sh.Run("bobr-store gc --older-than 0 --min-age 0")
		for _, name := range []string{"plain", "tree"} {
			expect(sh, "bobr-store checkout "+name+" --to out > /dev/null; bobr-hash out --field object_hash", sh.Run("bobr-hash tree --field object_hash"))
		}
		expect(sh, `cat "$(bobr-store root tree --field path)/link"`, "hello")
		expect(sh, "bobr-store keep --remove plain tree > /dev/null; bobr-store gc --older-than 0 --min-age 0 --field remaining_bytes", "0")
	})
}

// Whether an entry hits depends on this machine's cp, so that is not checked.
func TestAKeptCommandCacheOpens(t *testing.T) {
	eachReleaseWith(t, "cache.tar.gz", func(sh *testkit.Shell) {
		unpack(sh, "cache")
		expect(sh, "bobr-store verify", "")
		expect(sh, "bobr-cache stats --field misses", "1")
		expect(sh, "bobr-cache cp in.txt out.txt; cat out.txt", "kept")
	})
}

func TestAKeptRunWithRepeatsOpensAndImports(t *testing.T) {
	eachReleaseWith(t, "repeats.tar.gz", func(sh *testkit.Shell) {
		unpack(sh, "repeats")
		expect(sh, "bobr-runplan report twice --field usage.output_tokens --field pass_all.2", "20\t1")
		expect(sh, `export BOBR_HOME=moved; bobr-runplan import < "$WRITTEN/run.bobr" | bobr-runplan results`, sh.Run("bobr-runplan results twice"))
	})
}

func TestAKeptRepositoryImports(t *testing.T) {
	eachRelease(t, func(sh *testkit.Shell) {
		sh.Run(`bobr-import --from "$WRITTEN/repository" --trusted-key "$WRITTEN/repository/key.pub" --all --stats > lines 2> stats`)
		expect(sh, `grep -c '"outcome":"imported"' lines; grep -c '"files":17,' lines`, "2\n1")
		expect(sh, `grep -o '"repository_requests":[0-9]*' stats`, `"repository_requests":7`) // so the pack was understood
		expect(sh, "bobr-store verify", "")
	})
}

func TestAKeptSQLiteCatalogOpens(t *testing.T) {
	eachRelease(t, func(sh *testkit.Shell) {
		unpack(sh, "sqlite")
		useCases(sh)
	})
}

func TestAKeptPostgreSQLCatalogOpens(t *testing.T) {
	eachRelease(t, func(sh *testkit.Shell) {
		unpack(sh, "postgres")
		sh.Env = append(sh.Env, "BOBR_CATALOG="+testkit.Postgres(sh.T))
		sh.Run(`psql -qX -v ON_ERROR_STOP=1 -f catalog.sql "$BOBR_CATALOG"`)
		useCases(sh)
	})
}

// useCases reads what was finished, and finishes the rest.
func useCases(sh *testkit.Shell) {
	const allPassed = `{"planned":3,"passed":3,"failed":0,"error":0,"missing":0}`
	expect(sh, "bobr-ingest verify done --field verified", "true")
	expect(sh, `bobr-ingest cat done | grep -o '"input":"."'`, `"input":"a"`+"\n"+`"input":"b"`+"\n"+`"input":"c"`)
	expect(sh, "bobr-ingest done.jsonl --input q --batch-cases 2 --field id", sh.Run("bobr-runplan status finished --field dataset"))
	expect(sh, "bobr-ingest resume $(bobr-ingest list --unfinished --field id) halted.jsonl --input q --field status", "finalized")
	expect(sh, "bobr-ingest verify halted --field verified", "true")

	expect(sh, "bobr-runplan report finished --field cases", allPassed)
	expect(sh, `bobr-runplan results finished | grep -c '"output":"answer"'`, "3")
	expect(sh, "bobr-runplan list --unfinished --field name", "pending")
	expect(sh, "bobr-runplan work pending -- sh score.sh | bobr-runplan report --field cases", allPassed)
	expect(sh, "bobr-runplan create done --reuse finished | bobr-runplan work -- sh score.sh | bobr-runplan report --field reused.cases", "3")

	// All of it can be moved and deleted. 0.1.0 recorded no users, so its names belong to nobody.
	user := sh.Run(`case $WRITTEN in */0.1.0) echo null ;; *) echo release ;; esac`)
	expect(sh, "bobr-ingest name done --history --field named_by; bobr-runplan status finished --field created_by", user+"\n"+user)
	if user != "null" {
		sh.Env = append(sh.Env, "BOBR_USER="+user)
	}
	expect(sh, `bobr-runplan export finished | BOBR_CATALOG= BOBR_HOME=moved bobr-runplan import --field status
		BOBR_CATALOG= BOBR_HOME=moved bobr-runplan results finished`, "completed\n"+sh.Run("bobr-runplan results finished"))
	expect(sh, "bobr-ingest name done halted --field name", "done")
	sh.Run("bobr-ingest list | bobr-ingest delete --with-runs --yes")
	expect(sh, "bobr-runplan list; ls home/blobs", "")
}
