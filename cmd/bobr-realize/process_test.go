package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"bobr/lib/testkit"
)

// An interrupt stops the command, undoes its output and publishes nothing.
func TestInterruptLeavesNothing(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		sh := testkit.NewShell(t, "bobr-realize")
		cmd := sh.Command(`exec bobr-realize exec --host any --out o -- sh -c 'touch o; echo $$; exec sleep 600'`)
		stderr, err := cmd.StderrPipe()
		if err == nil {
			err = cmd.Start()
		}
		var child int
		if err == nil {
			_, err = fmt.Fscanln(bufio.NewReader(stderr), &child)
		}
		if err := errors.Join(err, cmd.Process.Signal(signal)); err != nil {
			t.Fatal(err)
		}
		_, _ = io.Copy(io.Discard, stderr)
		_ = cmd.Wait()
		if cmd.ProcessState.ExitCode() != 130 || syscall.Kill(child, 0) == nil {
			t.Errorf("after %v: %v, and signalling the child gives %v", signal, cmd.ProcessState, syscall.Kill(child, 0))
		}
		sh.Run(`test ! -e o; cd "$BOBR_HOME/store"; test -z "$(find builds objects work -mindepth 1 2>/dev/null)"`)
	}
}

// The slow builder would outlast the test; the first failure must stop it, and be the error.
func TestFirstFailureCancelsTheRest(t *testing.T) {
	sh := testkit.NewShell(t, "bobr-realize", "bobr-hash")
	write(t, filepath.Join(sh.Dir, "bobr.yaml"), `
goals: [slow, bad]
nodes:
  slow: {tag: Command, config: {argv: [sleep, "3600"], outputs: [o], host: any}}
  bad: {tag: Command, config: {argv: [sh, -c, "exit 7"], outputs: [o], host: any}}`)
	result := sh.Try("bobr-hash pin bobr.yaml | bobr-realize --jobs 2")
	if result.Code != 1 || !strings.Contains(result.Stderr, "bad: sh exited with status 7") || strings.Contains(result.Stderr, "slow") {
		t.Errorf("%+v", result)
	}
}

// Each builder holds a lock directory for a moment; with one job none finds it taken.
func TestJobsBoundsBuilders(t *testing.T) {
	sh := testkit.NewShell(t, "bobr-realize", "bobr-hash")
	recipe := "goals: [a, b, c, d]\nnodes:\n"
	for _, id := range "abcd" {
		recipe += fmt.Sprintf(`  %c: {tag: Command, config: {argv: [sh, -c, 'mkdir "$C/lock" && sleep 0.05 && rmdir "$C/lock" && touch %[1]c'],`+
			` outputs: [%[1]c], cache_dirs: [C], host: any}}`+"\n", id)
	}
	write(t, filepath.Join(sh.Dir, "bobr.yaml"), recipe)
	sh.Run("bobr-hash pin bobr.yaml | bobr-realize --jobs 1")
}

// Processes that build one key at once all end with a whole tree, never a mix of two.
func TestRacingBuildsOfOneKey(t *testing.T) {
	testkit.NewShell(t, "bobr-realize", "bobr-store").Run(`
		for i in 1 2 3 4 5 6 7 8; do
			mkdir $i
			(cd $i; bobr-realize exec --host any --out o -- sh -c 'mkdir o; for f in a b c; do echo $$ > o/$f; done') &
			pids="${pids-} $!"
		done
		for pid in $pids; do wait "$pid"; done
		for i in 1 2 3 4 5 6 7 8; do cmp $i/o/a $i/o/b; cmp $i/o/a $i/o/c; done
		bobr-store verify`)
}

// Read-only directories are admitted, cleaned up, replaced and collected without privileges.
func TestReadOnlyDirectories(t *testing.T) {
	programs := []string{"bobr-realize", "bobr-store"}
	sh := testkit.NewShell(t, programs...)
	if os.Geteuid() == 0 {
		sh = testkit.Nobody(t).NewShell(t, programs...)
	}
	result := sh.Try(`
		mkdir -p src/sub; echo text > src/sub/file; chmod 555 src/sub src
		for name in one two; do
			bobr-realize exec --quiet --host any --in src --out o -- \
				sh -c "mkdir -p o/sub; cp src/sub/file o/sub/$name; chmod 555 o/sub o"
			chmod 555 o/sub
		done
		chmod 755 o o/sub src/sub src
		test "$(ls o/sub)" = two
		test -z "$(ls -A "$BOBR_HOME/outputs")"
		bobr-store gc --min-age 0s --quiet`)
	if result.Code != 0 || result.Stderr != "" {
		t.Errorf("%+v", result)
	}
}

// A build pinned to this host follows one that was not, and why says so.
func TestWhyNamesTheHost(t *testing.T) {
	const build = `echo "{goals: [o], nodes: {o: {tag: Command, config: {argv: [touch, o], outputs: [o], $1}}}}" > bobr.yaml
		bobr-hash pin bobr.yaml > request.json; bobr-realize request.json`
	sh := testkit.NewShell(t, "bobr-realize", "bobr-hash")
	sh.Run(build, "host: any")
	if result := sh.Try(build, ""); result.Code != 0 {
		t.Skipf("this host has no known package list: %s", result.Stderr)
	}
	if got := sh.Run("bobr-realize why o --field kind"); got != "host" {
		t.Errorf("got %s", got)
	}
}

// A signal sent to the driver alone reaches the realiser, and the driver records the end.
func TestDriverPassesOnTermination(t *testing.T) {
	sh := testkit.NewShell(t, "bobr-realize", "bobr-hash", "bobr-store")
	write(t, filepath.Join(sh.Dir, "bobr.yaml"), `{goals: [slow], nodes: {slow: {tag: Command, config: {argv: [sleep, "3600"], outputs: [o], host: any}}}}`)
	sh.Run(`
		bobr-build.sh &
		until grep -qs 'running sleep' "$BOBR_HOME"/store/logs/*/events.jsonl; do kill -0 $!; sleep 0.05; done
		grep '"outcome":"running","exit_status":null' "$BOBR_HOME"/store/logs/*/context.json
		kill $!
		if wait $!; then exit 1; else test $? = 130; fi
		grep '"outcome":"failed","exit_status":130' "$BOBR_HOME"/store/logs/*/context.json
		tail -n 1 "$BOBR_HOME"/store/logs/*/events.jsonl | grep '"cancelled":1,.*"error_class":"cancelled"'`)
}
