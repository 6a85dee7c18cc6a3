package main

import (
	"path/filepath"
	"slices"
	"testing"

	"bobr/lib/testkit"
	"bobr/lib/testkit/sweep"
)

// Whichever step of a run fails or is its last, the store verifies and the same command then succeeds.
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

const (
	twoOutputs  = ` exec --quiet --in src --out dir --out sub/file -- sh -ec 'mkdir dir; cp src dir/a; cp src dir/b; cat src > sub/file'`
	showOutputs = `echo $(cat dir/*), $(cat sub/file)`
)

// sweepExec breaks each step of an exec, on a miss and on a hit. The store then verifies, the outputs
// are new if it succeeded and otherwise allowed, and the same command succeeds.
func sweepExec(t *testing.T, program string, allowed func(outputs string, broken testkit.Result) bool) {
	exec := program + twoOutputs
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
				got := sh.Run(showOutputs + "; bobr-store verify")
				if got != "new new, new" && (broken.Code == 0 || !allowed(got, broken)) {
					t.Errorf("the outputs are %q after %+v", got, broken)
				}
				if got := sh.Run(exec + " > /dev/null; bobr-store verify; " + showOutputs); got != "new new, new" {
					t.Errorf("the next run left %q", got)
				}
			})
		})
	}
}

// A failure leaves the old outputs. A kill may leave them as a killed command would.
func TestExecSurvivesAFaultAtAnyStep(t *testing.T) {
	sweepExec(t, "bobr-realize", func(outputs string, broken testkit.Result) bool { return outputs == "old old, old" || broken.Code < 0 })
}

// A hit keeps no copy of an older file, so a failure after it must not bring back the older directory alone.
func TestExecKeepsAHitWholeAfterALaterFailure(t *testing.T) {
	testkit.Program(t, "strace")
	const exec = "bobr-realize" + twoOutputs + " > /dev/null"
	for _, fault := range []string{"lsetxattr:error=ENOSPC", "symlinkat:signal=INT:delay_exit=100ms:when=1"} {
		sh := testkit.NewShell(t, "bobr-realize")
		sh.Run("echo new > src; " + exec + "; echo old > src; " + exec + "; echo new > src")
		broken := "strace -f -o /dev/null -e inject=" + fault + " " + exec + " || true; " // the signal may come too late
		if got := sh.Run(broken + showOutputs); got != "new new, new" {
			t.Errorf("%s: the outputs are %q", fault, got)
		}
		if got := sh.Run("echo old > src; " + exec + "; " + showOutputs); got != "old old, old" {
			t.Errorf("%s: the next run left %q", fault, got)
		}
	}
}

// Without tracing, each output is the old one or the new one, whole.
func TestLoweredExecSurvivesAFaultAtAnyStep(t *testing.T) {
	testkit.Program(t, "setarch")
	sweepExec(t, "setarch --uname-2.6 bobr-realize", func(outputs string, _ testkit.Result) bool {
		return slices.Contains([]string{"old old, old", "new new, old", "old old, new"}, outputs)
	})
}
