//go:build linux

package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"bobr/lib/builds/cache"
	"bobr/lib/builds/cache/storage"
	"bobr/lib/testkit"
)

// TestScripts adds these commands to testscript:
//
//	hit CMD..., miss CMD...   run CMD, which must succeed and count as exactly that
//	uncached REASON CMD...    the same for a command that is not kept
//	counted COUNTS            what was counted since the last of these, such as "hits=2 misses=1"
//	why FILE                  print the causes of its last run, a line each
func TestScripts(t *testing.T) {
	counted := func(ts *testscript.TestScript, want string) {
		if got := takeCounts(testkit.TestOf(ts), ts.Getenv("BOBR_HOME")); got != want {
			ts.Fatalf("counted %q, want %q\n%s", got, want, lastNote(ts.Getenv("BOBR_HOME")))
		}
	}
	expect := func(ts *testscript.TestScript, counter string, args []string) {
		takeCounts(testkit.TestOf(ts), ts.Getenv("BOBR_HOME"))
		ts.Check(ts.Exec(args[0], args[1:]...))
		counted(ts, counter+"=1")
	}
	shareGoCache := func(env *testscript.Env) error {
		dir, err := exec.Command("go", "env", "GOCACHE").Output()
		env.Setenv("TEST_GOCACHE", strings.TrimSpace(string(dir)))
		env.Setenv("TEST_GOFLAGS", os.Getenv("GOFLAGS"))
		return err
	}
	testkit.Scripts(t, testscript.Params{Setup: shareGoCache, Cmds: map[string]func(*testscript.TestScript, bool, []string){
		"hit":      func(ts *testscript.TestScript, _ bool, args []string) { expect(ts, "hits", args) },
		"miss":     func(ts *testscript.TestScript, _ bool, args []string) { expect(ts, "misses", args) },
		"uncached": func(ts *testscript.TestScript, _ bool, args []string) { expect(ts, args[0], args[1:]) },
		"counted":  func(ts *testscript.TestScript, _ bool, args []string) { counted(ts, strings.Join(args, " ")) },
		"why": func(ts *testscript.TestScript, _ bool, args []string) {
			explanation, _ := cacheIn(ts.Getenv("BOBR_HOME")).Why(context.Background(), ts.MkAbs(args[0]))
			out := ts.Stdout()
			for _, cause := range explanation.Causes {
				fmt.Fprintln(out, strings.TrimSpace(fmt.Sprint(cause.Kind, " ", cause.Name, " ", cause.Detail)))
			}
		},
	}}, "bobr-cache", "bobr-store")
}

func cacheIn(home string) *cache.Cache {
	return &cache.Cache{Store: storage.Store{Dir: filepath.Join(home, "store")}, Home: home}
}

// takeCounts spells the counters that are not zero, and zeroes them.
func takeCounts(t testing.TB, home string) string {
	t.Helper()
	c := cacheIn(home)
	stats, err := c.Stats(context.Background())
	if err == nil {
		err = c.Zero()
	}
	if err != nil {
		t.Fatal(err)
	}
	counts := map[string]int64{"hits": stats.Hits, "remote_hits": stats.RemoteHits, "misses": stats.Misses}
	for reason, count := range stats.Uncached {
		counts[string(reason)] = count
	}
	var spelled []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if counts[name] != 0 {
			spelled = append(spelled, fmt.Sprintf("%s=%d", name, counts[name]))
		}
	}
	return strings.Join(spelled, " ")
}

// lastNote helps to see why a test's command ran.
func lastNote(home string) string {
	for line := range cacheIn(home).Store.Notes() {
		return string(line)
	}
	return ""
}

// shell is a testkit.Shell that knows its cache.
type shell struct{ *testkit.Shell }

func newShell(t testing.TB) shell {
	t.Helper()
	return shell{testkit.NewShell(t, "bobr-cache", "bobr-store")}
}

func (sh shell) home() string {
	at := slices.IndexFunc(sh.Env, func(entry string) bool { return strings.HasPrefix(entry, "BOBR_HOME=") })
	return strings.TrimPrefix(sh.Env[at], "BOBR_HOME=")
}

func (sh shell) counts() string { return takeCounts(sh.T, sh.home()) }

// expect runs a script, which must count as given, and returns its stdout.
func (sh shell) expect(counts, script string) string {
	sh.T.Helper()
	sh.counts()
	stdout := sh.Run(script)
	if got := sh.counts(); got != counts {
		sh.T.Fatalf("%s\ncounted %q, want %q\n%s", script, got, counts, lastNote(sh.home()))
	}
	return stdout
}

func (sh shell) write(name, content string) {
	sh.T.Helper()
	if err := os.WriteFile(filepath.Join(sh.Dir, name), []byte(content), 0o644); err != nil {
		sh.T.Fatal(err)
	}
}

// snapshot prints the type, mode, link target and content of all below the working directory.
const snapshot = `{ find . -printf '%p %y %m %l\n'; find . -type f -exec sha256sum {} +; } | LC_ALL=C sort`
