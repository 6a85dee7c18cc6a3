package testkit

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// Scripts runs testscript files against the named programs (none: all), each in
// the environment of Env, with $ROOT the source tree. Dir defaults to "testdata".
// It adds these commands:
//
//	status N PROGRAM ARG...   like exec, but the exit code must be N
//	capture NAME              set $NAME to the last stdout, without its last newline
//	shared NAME PATH          set $NAME to that public data, or skip
//	needs PROGRAM...          skip unless these programs are installed
func Scripts(t *testing.T, params testscript.Params, programs ...string) {
	t.Helper()
	path, root := path(t, programs), Root(t)
	if params.Dir == "" && params.Files == nil {
		params.Dir = "testdata"
	}
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		home := filepath.Join(env.WorkDir, ".home")
		env.Vars = append(append(env.Vars, isolated(home, path)...), "ROOT="+root)
		env.Values[testKey{}] = env.T()
		if err := os.Mkdir(home, 0o755); err != nil || setup == nil {
			return err
		}
		return setup(env)
	}
	commands := map[string]func(*testscript.TestScript, bool, []string){
		"status": status, "capture": capture, "shared": shared, "needs": needs,
	}
	maps.Copy(commands, params.Cmds)
	params.Cmds = commands
	params.RequireExplicitExec = true
	testscript.Run(t, params)
}

type testKey struct{}

// TestOf returns the test that runs a script, for a command that needs a service.
func TestOf(ts *testscript.TestScript) testing.TB { return ts.Value(testKey{}).(testing.TB) }

func status(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: status N PROGRAM ARG...")
	}
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

func capture(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 1 {
		ts.Fatalf("usage: capture NAME")
	}
	ts.Setenv(args[0], strings.TrimSuffix(ts.ReadFile("stdout"), "\n"))
}

func shared(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 2 {
		ts.Fatalf("usage: shared NAME PATH")
	}
	ts.Setenv(args[0], Shared(TestOf(ts), args[1]))
}

func needs(ts *testscript.TestScript, _ bool, programs []string) {
	for _, program := range programs {
		Program(TestOf(ts), program)
	}
}
