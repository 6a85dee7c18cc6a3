package main

import (
	"path/filepath"
	"strings"
	"testing"

	"bobr/lib/cases/casetest"
	"bobr/lib/testkit"
	"bobr/lib/testkit/sweep"
)

func TestDeletionLeavesNoTrace(t *testing.T) {
	const marker = "Zq7marker"
	casetest.EachCatalog(t, func(t *testing.T, env *casetest.Env) {
		shell := env.Shell(programs...)
		home := filepath.Join(shell.Dir, "home")
		shell.Env = append(shell.Env, "BOBR_HOME="+home, "MARKER="+marker)
		shell.Run(`printf %s "$1" > score.sh
			seq -f '{"q": "other %g"}' 5 | bobr-ingest --input q --name other | bobr-runplan --name kept | bobr-runplan work -- sh score.sh
			bobr-runplan results kept > kept
			seq -f "{\"q\": \"case $MARKER %g\"}" 250 | bobr-ingest --input q --name "$MARKER" --label "$MARKER"
			bobr-runplan "$MARKER" --name first --meta "note=$MARKER" | bobr-runplan work -- sh score.sh "$MARKER"
			bobr-runplan "$MARKER" --reuse first --meta "note=$MARKER"
			bobr-runplan "$MARKER" --outputs-from first

			# A killed worker leaves its journal.
			bobr-runplan "$MARKER" --name killed
			bobr-runplan work killed -- sh -c 'head -n 60 | sh score.sh "$MARKER"
				until grep -qrs "$MARKER" home/journals; do sleep 0.05; done; kill -9 $PPID' || true
			BOBR_HOME=elsewhere bobr-runplan cancel killed`, casetest.Scorer)
		for _, text := range []string{"case " + marker, "output " + marker, "message " + marker} {
			if len(env.Holding(text)) == 0 {
				t.Fatalf("%q is not found before the deletion", text)
			}
		}
		if !strings.Contains(strings.Join(env.Holding(marker, home), " "), "journals") {
			t.Fatal("no journal is found before the deletion")
		}
		env.Advance(quarantine)
		// This connection stays open, so SQLite's log does.
		if _, err := env.SQL().Exec(`SELECT 1 FROM runs`); err != nil {
			t.Fatal(err)
		}

		wantOutput(t, shell, `bobr-ingest delete "$MARKER" --with-runs --yes --field kind`, "run run run run dataset")
		if places := env.Holding(marker, home); len(places) > 0 {
			t.Errorf("the marker is still in %v", places)
		}
		wantOutput(t, shell, `bobr-ingest list | bobr-ingest verify --field verified; bobr-runplan results kept | cmp - kept`, "true")
	})
}

func TestCleanupRemovesTheJournalsOfRunsDeletedElsewhere(t *testing.T) {
	shell := casetest.Embedded(t).Shell(programs...)
	wantOutput(t, shell, `export BOBR_HOME=$PWD/here; echo '{"q": 1}' | bobr-ingest --input q > dataset
		gone=$(bobr-runplan --field run_id < dataset) kept=$(bobr-runplan --field run_id < dataset)
		mkdir -p "here/journals/$gone" "here/journals/$kept"
		BOBR_HOME=$PWD/there bobr-runplan delete "$gone" --yes > /dev/null
		bobr-runplan cleanup --all; ls here/journals | sed "s/$kept/kept/"`, "kept")
}

func TestDeletionAndImportSurviveEveryFileSystemFault(t *testing.T) {
	stream := string(casetest.Exported(t))
	prepare := func(first string) func(*testing.T) *testkit.Shell {
		return func(t *testing.T) *testkit.Shell {
			shell := testkit.NewShell(t, programs...)
			writeFile(t, filepath.Join(shell.Dir, "run.tar.zst"), stream)
			shell.Run(first)
			return shell
		}
	}
	const importing, deleting = `bobr-runplan import run.tar.zst`, `bobr-ingest delete qa --with-runs --yes`
	t.Run("import", func(t *testing.T) {
		sweep.Run(t, prepare(":"), importing, func(_ *testing.T, shell *testkit.Shell, _ testkit.Result) {
			shell.Run(importing + ` | bobr-runplan export | cmp - run.tar.zst`)
		})
	})
	t.Run("delete", func(t *testing.T) {
		sweep.Run(t, prepare(importing), deleting, func(t *testing.T, shell *testkit.Shell, r testkit.Result) {
			if r.Code != 0 {
				shell.Run(deleting + ` 2> error || grep -q 'has no dataset' error`)
			}
			wantOutput(t, shell, `bobr-runplan list; bobr-ingest list --all; grep -rlaE 'message |output |"input"' "$BOBR_HOME" || true`, "")
		})
	})
}
