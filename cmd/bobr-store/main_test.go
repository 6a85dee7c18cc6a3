package main

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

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

func TestSizesAndAges(t *testing.T) {
	for text, want := range map[string]int64{
		"0": 0, "123": 123, "5B": 5, "1k": 1024, "1.5M": 3 << 19, "20G": 20 << 30, "2GiB": 2 << 30, "2 GB": 2e9,
		"": -1, "G": -1, "-1": -1, "1X": -1, "1GG": -1, "1e3": -1, "99999P": -1,
	} {
		if got, err := parseSize("size", text); (err != nil) != (want < 0) || (err == nil && got != want) {
			t.Errorf("size %q: got %d, %v", text, got, err)
		}
	}
	for text, want := range map[string]time.Duration{
		"0": 0, "90m": 90 * time.Minute, "1h30m": 90 * time.Minute, "1.5d": 36 * time.Hour, "2w": 336 * time.Hour,
		"": -1, "30": -1, "-1h": -1, "d": -1, "999999w": -1,
	} {
		if got, err := parseAge("age", text); (err != nil) != (want < 0) || (err == nil && got != want) {
			t.Errorf("age %q: got %v, %v", text, got, err)
		}
	}
}
