package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"bobr/lib/testkit"
)

func TestScripts(t *testing.T) {
	testkit.Scripts(t, testscript.Params{Setup: func(env *testscript.Env) error {
		env.Setenv("BOBR_STORE", env.WorkDir+"/store")
		return nil
	}}, "bobr-store", "bobr-hash")
}

// withOwnStore points a shell at the store "store" in its directory.
func withOwnStore(sh *testkit.Shell) *testkit.Shell {
	sh.Env = append(sh.Env, "BOBR_STORE="+sh.Dir+"/store")
	return sh
}

func newShell(t *testing.T, programs ...string) *testkit.Shell {
	return withOwnStore(testkit.NewShell(t, append(programs, "bobr-store", "bobr-hash")...))
}

func decode[T any](t testing.TB, line string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(line), &value); err != nil {
		t.Fatalf("%q: %v", line, err)
	}
	return value
}

func expect(sh *testkit.Shell, script, want string) {
	sh.T.Helper()
	if got := sh.Run(script); got != want {
		sh.T.Fatalf("%s\nprinted %q, want %q", script, got, want)
	}
}

func expectFailure(sh *testkit.Shell, script string, code int, message string) testkit.Result {
	sh.T.Helper()
	r := sh.Try(script)
	if r.Code != code || !strings.Contains(r.Stdout+r.Stderr, message) {
		sh.T.Fatalf("%s\ngot %+v, want exit %d and %q", script, r, code, message)
	}
	return r
}
