//go:build linux

package command_test

import (
	"fmt"
	"maps"
	"os"
	"strings"
	"syscall"
	"testing"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"bobr/lib/canon"
	"bobr/lib/testkit"
)

func newShell(t *testing.T, account testkit.Account) *testkit.Shell {
	t.Helper()
	sh := account.NewShell(t, "bobr-hash", "bobr-realize", "bobr-store")
	sh.Run(`mkdir src; echo one >src/a; echo private >secret`)
	return sh
}

func eachShell(t *testing.T, test func(*testing.T, *testkit.Shell)) {
	t.Helper()
	t.Parallel()
	testkit.EachAccount(t, func(t *testing.T, account testkit.Account) { test(t, newShell(t, account)) })
}

// pinScript pins a recipe whose node c is a Command with the config in $1.
const pinScript = `cat >bobr.json <<END
{"goals": ["c"], "nodes": {"src": {"tag": "Source", "origin": {"tag": "Path", "path": "src"}},
"c": {"tag": "Command", "inputs": {"src": "src"}, "config": $1}}}
END
bobr-hash pin bobr.json >request.json`

const realizeScript = `bobr-realize --quiet --field outcome request.json`

type config = map[string]any

// configOf is a Command that runs a script to make out, with some of its config replaced.
func configOf(changes config, script string) string {
	c := config{"argv": []string{"sh", "-euc", script}, "outputs": []string{"out"}, "host": "any"}
	maps.Copy(c, changes)
	maps.DeleteFunc(c, func(_ string, value any) bool { return value == nil })
	return string(canon.MustMarshal(c))
}

// try builds such a Command as the node c, with the input src, and prints the outcome.
func try(sh *testkit.Shell, changes config, script string) testkit.Result {
	return tryAfter(sh, ":", changes, script)
}

func tryAfter(sh *testkit.Shell, setup string, changes config, script string) testkit.Result {
	return sh.Try(setup+"\n"+pinScript+"\n"+realizeScript, configOf(changes, script))
}

func list(items ...string) []string { return items }

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func expectOutcome(t *testing.T, r testkit.Result, want string) {
	t.Helper()
	if r.Code != 0 || strings.TrimSpace(r.Stdout) != want {
		t.Fatalf("exit %d, outcome %q, want %s\n%s", r.Code, r.Stdout, want, r.Stderr)
	}
}

func expectFailure(t *testing.T, r testkit.Result, want ...string) {
	t.Helper()
	for _, text := range want {
		if r.Code != 1 || r.Stdout != "" || !strings.Contains(r.Stderr, text) {
			t.Errorf("exit %d, stdout %q; want a failure that says %q:\n%s", r.Code, r.Stdout, text, r.Stderr)
		}
	}
}

func TestFailureKeepsTheLogAndPublishesNothing(t *testing.T) {
	t.Parallel()
	sh := newShell(t, testkit.Self)
	expectFailure(t, try(sh, nil, "touch out; echo said this; exit 3"), "exited with status 3", "said this", "raw/command.log")
	expectFailure(t, try(sh, nil, "touch out; kill -9 $$"), "killed by signal 9")
	expectFailure(t, try(sh, nil, "true"), "did not write its output out")
	expectFailure(t, try(sh, nil, "mkfifo out"), "out")
	expect(t, sh.Run(`cd "$BOBR_HOME/store"; ls reuses; cat logs/*/*/raw/command.log`), "said this")
}

func TestLeftoversAreKilledBeforeHashing(t *testing.T) {
	testkit.Program(t, "setsid")
	eachShell(t, func(t *testing.T, sh *testkit.Shell) {
		mark := fmt.Sprintf("9%d%07d", len(t.Name()), os.Getpid())
		expectOutcome(t, try(sh, nil, `mkfifo ready; (setsid sh -c 'sleep `+mark+` & echo >ready; while :; do echo more >>out; done' &)
			read -r _ <ready; echo done >>out`), "built")
		if n := testkit.CountProcesses("sleep", mark); n != 0 {
			t.Errorf("%d processes were left", n)
		}
		sh.Run("bobr-store verify")
	})
}

func TestNoProcessOutlivesTheRealiser(t *testing.T) {
	testkit.Program(t, "setsid")
	t.Parallel()
	sh := newShell(t, testkit.Self)
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		mark := fmt.Sprintf("8%d%07d", signal, os.Getpid())
		cmd := sh.Command(pinScript+"; exec "+realizeScript, configOf(nil, `trap '' INT TERM; (setsid sleep `+mark+` &); sleep `+mark+` & wait`))
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = cmd.Process.Kill() })
		testkit.AwaitProcesses(t, 2, "sleep", mark)
		if err := cmd.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		_ = cmd.Wait()
		if code, left := cmd.ProcessState.ExitCode(), testkit.CountProcesses("sleep", mark); signal == syscall.SIGINT && (code != 130 || left != 0) {
			t.Errorf("after an interrupt: exit %d, %d processes left", code, left)
		}
		testkit.AwaitProcesses(t, 0, "sleep", mark)
	}
}

func TestInputsArePrivateCopies(t *testing.T) {
	eachShell(t, func(t *testing.T, sh *testkit.Shell) {
		expectOutcome(t, try(sh, nil, "echo changed >>src/a; cp src/a out"), "built")
		expectOutcome(t, try(sh, nil, "cp src/a out"), "built")
		expect(t, sh.Run("cat src/a; bobr-store cat c/out; bobr-store verify >/dev/null"), "one\none")

		sh.Run("touch -r src/a stamp; echo two >src/a; touch -r stamp src/a")
		expectOutcome(t, try(sh, nil, "cp src/a out"), "built")
		expect(t, sh.Run("bobr-store cat c/out"), "two")
	})
}

func TestToolEditedDuringTheRunPublishesNothing(t *testing.T) {
	t.Parallel()
	sh := newShell(t, testkit.Self)
	// A cache directory is the one place where the command and the test can both write.
	r := tryAfter(sh, `printf '#!/bin/sh\necho >"$C/fifo"; cat "$C/fifo" >out\n' >tool; chmod +x tool
		cache=$BOBR_HOME/store/command-cache/C; mkdir -p "$cache"; mkfifo "$cache/fifo"
		(read -r _ <"$cache/fifo"; echo '# edited' >>tool; echo >"$cache/fifo") >/dev/null 2>&1 &`,
		config{"argv": list("./tool"), "cache_dirs": list("C")}, "")
	expectFailure(t, r, "tool tool changed")
	expect(t, sh.Run(`ls "$BOBR_HOME/store/reuses"`), "")
}

func TestKeyCoversOnlyWhatIsDeclared(t *testing.T) {
	t.Parallel()
	build := func(account testkit.Account, undeclared, declared, said string) string {
		const setup = `export UNDECLARED=$2; mkdir tools; printf '#!/bin/sh\necho %s\n' "$3" >tools/say; chmod +x tools/say; `
		c := configOf(config{"tools": list("tools/say"), "env": config{"DECLARED": declared}}, `echo "${UNDECLARED-unset} $DECLARED $(say) $USER $TZ" >out`)
		return newShell(t, account).Run(setup+pinScript+"; bobr-realize --quiet --field build_key request.json; bobr-store cat c/out", c, undeclared, said)
	}
	first := build(testkit.Self, "a", "b", "c")
	key, said, _ := strings.Cut(first, "\n")
	expect(t, said, "unset b c bobr UTC")
	for _, args := range [][]string{{"a", "other", "c"}, {"a", "b", "other"}} {
		if got := build(testkit.Self, args[0], args[1], args[2]); strings.HasPrefix(got, key) || !strings.Contains(got, "other") {
			t.Errorf("with %q: %s", args, got)
		}
	}
	expect(t, build(testkit.Rangeless, "other", "b", "c"), first)
}

func TestUndeclaredFilesAreOutOfReach(t *testing.T) {
	if _, err := ll.LandlockGetABIVersion(); err != nil {
		t.Skipf("the kernel has no Landlock: %v", err)
	}
	eachShell(t, func(t *testing.T, sh *testkit.Shell) {
		expectFailure(t, try(sh, nil, "cat "+sh.Dir+"/secret >out"), "Permission denied", "hint:", "tools")
		expectFailure(t, try(sh, nil, "cat secret >out"), "No such file", "hint:", "inputs")
		expectFailure(t, try(sh, nil, "touch out "+sh.Dir+"/new"), "Permission denied")
		expectFailure(t, try(sh, nil, "ls /usr/local >out"), "Permission denied")
		expectFailure(t, try(sh, config{"tools": list("./src")}, "touch out; echo >>"+sh.Dir+"/src/a"), "Permission denied")

		sh.Run(`mkdir -p sdk/bin; cp secret sdk; printf '#!/bin/sh\ncat %s/sdk/secret >out 2>&-\n' "$PWD" >sdk/bin/gen; chmod +x sdk/bin/gen`)
		expectFailure(t, try(sh, config{"argv": list("sdk/bin/gen")}, ""), "add the tool "+sh.Dir+"/sdk\n")
		expectOutcome(t, try(sh, config{"argv": list("gen"), "tools": list("./sdk")}, ""), "built")
		expect(t, sh.Run("bobr-store cat c/out"), "private")
		expectOutcome(t, try(sh, config{"tools": list("./secret")}, "cat "+sh.Dir+"/secret >$TMPDIR/x; mv $TMPDIR/x out; echo log >/dev/stderr"), "built")
	})
}

func TestOutputBehindASymlinkIsRefused(t *testing.T) {
	t.Parallel()
	sh := newShell(t, testkit.Self)
	expectFailure(t, try(sh, config{"outputs": list("out", "dir/secret")}, "touch out; rmdir dir; ln -s "+sh.Dir+" dir"), "dir is a symlink")
	expect(t, sh.Run("cat secret"), "private")
}

func TestReadOnlyOutputs(t *testing.T) {
	eachShell(t, func(t *testing.T, sh *testkit.Shell) {
		for _, text := range []string{"first", "second"} {
			expectOutcome(t, try(sh, config{"outputs": list("out", "deep/er/file")}, "mkdir -p out/a $HOME/mod/x; echo "+text+" | tee deep/er/file >out/a/f; chmod -R a-w . $HOME"), "built")
			expect(t, sh.Run(`bobr-store cat c/out/a/f c/deep/er/file; find "$BOBR_HOME/store/work" -mindepth 2`), text+"\n"+text)
		}
		expect(t, sh.Run(`bobr-store gc --min-age 0s --max-size 0 >/dev/null; ls "$BOBR_HOME/store/objects"`), "")
	})
}

func TestCacheDirectoryPersistsAndStaysApartFromResults(t *testing.T) {
	t.Parallel()
	sh := newShell(t, testkit.Self)
	expectOutcome(t, try(sh, config{"cache_dirs": list("C")}, `echo kept >"$C/f"; ln "$C/f" out || cp "$C/f" out`), "built")
	expectOutcome(t, try(sh, config{"cache_dirs": list("C")}, `cat "$C/f" >out; echo changed >>"$C/f"`), "built")
	expect(t, sh.Run("bobr-store cat c/out; bobr-store verify >/dev/null"), "kept")
}

func TestStalePinsAreRefused(t *testing.T) {
	t.Parallel()
	sh := newShell(t, testkit.Self)
	const recipe = `printf '{"goals":["a"],"nodes":{"a":{"tag":"Command","config":{"argv":["./tool"],"outputs":["out"],"host":"%s"}}}}' "$1" >bobr.json
		printf '#!/bin/sh\ntouch out\n' >tool; chmod +x tool; bobr-hash pin bobr.json >request.json; eval "$2"; bobr-realize request.json`
	expectFailure(t, sh.Try(recipe, strings.Repeat("0", 64), ""), "host")
	expectFailure(t, sh.Try(recipe, "any", "echo >>tool"), "tool tool changed")
	sh.Run(recipe, "any", "")
}

// A request with an fs-tree in it is realised as root of a user namespace, which must not show.
func TestCommandRunsAsTheUserBesideFsTrees(t *testing.T) {
	eachShell(t, func(t *testing.T, sh *testkit.Shell) {
		expect(t, sh.Run(`cat >bobr.yaml <<'END'
goals: [id]
nodes:
  src: {tag: Source, origin: {tag: Path, path: src}}
  tree:
    tag: FsTreeImport
    inputs: {input: src}
    config: {install: {rules: [{path: "**", attrs: {uid: 0, gid: 0, directory_mode: 448, regular_file_mode: 0}}]}}
  id:
    tag: Command
    inputs: {_tree: tree}
    config: {argv: [sh, -c, "cat a >out; id -u >>out; id -g >>out"], outputs: [out], paths: {_tree: .}, host: any}
END
			cat "$(bobr-hash pin bobr.yaml | bobr-realize --field path)/out"`), sh.Run("echo one; id -u; id -g"))
	})
}
