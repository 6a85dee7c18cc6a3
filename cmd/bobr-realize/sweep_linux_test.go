package main

import (
	"path/filepath"
	"slices"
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

// Whichever step of an exec fails or is its last, each output is the old one or the new one, whole (S1, S4, S14).
func TestExecSurvivesAFaultAtAnyStep(t *testing.T) {
	const exec = `bobr-realize exec --quiet --in src --out dir --out sub/file -- sh -ec 'mkdir dir; cp src dir/a; cp src dir/b; cp src sub/file'`
	for name, before := range map[string]string{
		"a miss": "echo old > src; " + exec,
		"a hit":  "echo new > src; " + exec + "; echo old > src; " + exec,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			prepare := func(t *testing.T) *testkit.Shell {
				sh := testkit.NewShell(t, "bobr-realize", "bobr-store")
				sh.Run(before + "; echo new > src")
				return sh
			}
			sweep.Run(t, prepare, "exec "+exec, func(t *testing.T, sh *testkit.Shell, broken testkit.Result) {
				const outputs = `echo $(cat dir/*), $(cat sub/file)`
				got := sh.Run(outputs + "; bobr-store verify")
				if whole := []string{"old old, old", "new new, old", "old old, new"}; got != "new new, new" && (broken.Code == 0 || !slices.Contains(whole, got)) {
					t.Errorf("the outputs are %q after %+v", got, broken)
				}
				if got := sh.Run(exec + " > /dev/null; bobr-store verify; " + outputs); got != "new new, new" {
					t.Errorf("the next run left %q", got)
				}
			})
		})
	}
}
