package examples

import (
	"path/filepath"
	"strings"
	"testing"

	"bobr/lib/testkit"
)

// inCopyOf returns a shell in a copy of an example.
func inCopyOf(t *testing.T, example string, needs ...string) *testkit.Shell {
	for _, program := range needs {
		testkit.Program(t, program)
	}
	sh := testkit.NewShell(t)
	sh.Env = append(sh.Env, "BOBR_MK="+filepath.Join(testkit.Root(t), "scripts/bobr.mk"))
	sh.Run(`cp -R "$1/." .`, filepath.Join(testkit.Root(t), "examples", example))
	return sh
}

// wantSteps runs a script and counts the steps that were built and those that were hits.
func wantSteps(t *testing.T, sh *testkit.Shell, script string, built, hits int) {
	t.Helper()
	result := sh.Try(script)
	if result.Code != 0 || strings.Count(result.Stderr, ": built in") != built || strings.Count(result.Stderr, " hit\n") != hits {
		t.Fatalf("%s: want %d built and %d hits, got %+v", script, built, hits, result)
	}
}

// Make sees a restored output as new, so a second make does nothing.
func TestCProject(t *testing.T) {
	sh := inCopyOf(t, "c-make", "make", "cc")
	wantSteps(t, sh, "make clean; make -j; make -q", 3, 0)
	wantSteps(t, sh, "make clean; make -j; make -q", 0, 3)
	// A comment changes no object file, so the link is a hit.
	wantSteps(t, sh, "echo '/* note */' >> src/main.c; touch -t 200001010000 obj/main.o primes; make -j; make -q", 1, 1)
	if got := sh.Run("./primes | tail -n 1; bobr-realize why obj/main.o --field cause"); got != "19\nthe input file src/main.c changed" {
		t.Errorf("got %q", got)
	}
}

func TestGoProject(t *testing.T) {
	sh := inCopyOf(t, "go-make", "make", "go")
	wantSteps(t, sh, "make clean; make -j; make -q", 2, 0)
	wantSteps(t, sh, "make clean; echo '// Note.' >> cmd/hello/main.go; make -j; make -q", 1, 1)
	if got := sh.Run("bin/hello 2>&1"); got != "hello, world" {
		t.Errorf("got %q", got)
	}
}

func TestDatasetRecipe(t *testing.T) {
	sh := inCopyOf(t, "dataset-recipe", "awk")
	if got := sh.Run("./run.sh"); !strings.Contains(got, `"case_count":5`) || !strings.Contains(got, `"run_id"`) {
		t.Errorf("got %s", got)
	}
	wantSteps(t, sh, "echo '# a comment' >> capitals.txt; ./run.sh", 1, 1)
}
