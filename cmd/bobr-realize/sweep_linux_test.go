package main

import (
	"path/filepath"
	"testing"

	"bobr/lib/testkit"
	"bobr/lib/testkit/sweep"
)

// Whichever step of a run fails or is its last, the store verifies and the same command then succeeds (S1, S4).
func TestRunSurvivesAFaultAtAnyStep(t *testing.T) {
	const run = "bobr-realize request.json --quiet --field object_hash"
	prepare := func(t *testing.T) *testkit.Shell {
		sh := testkit.NewShell(t, "bobr-realize", "bobr-hash", "bobr-store")
		write(t, filepath.Join(sh.Dir, "bobr.yaml"), `
goals: [all]
nodes:
  src: {tag: Source, origin: {tag: Path, path: src}}
  file: {tag: Tree, config: {tree: {entries: [{type: file, path: f, text: text, executable: true}]}}}
  all: {tag: Bundle, inputs: {a: src, b: file}}`)
		sh.Run("mkdir src; echo source > src/file; bobr-hash pin bobr.yaml > request.json")
		return sh
	}
	want := prepare(t).Run(run)
	sweep.Run(t, prepare, "exec "+run, func(t *testing.T, sh *testkit.Shell, broken testkit.Result) {
		if broken.Code == 0 {
			sh.Run(`test "$(bobr-store show all --field object_hash)" = "$1"`, want)
		}
		sh.Run(`test ! -d "$BOBR_HOME/store/fs-tree-refs" || bobr-store verify`)
		if got := sh.Run(run + "; bobr-store verify"); got != want {
			t.Errorf("the next run gave %s, want %s", got, want)
		}
	})
}
