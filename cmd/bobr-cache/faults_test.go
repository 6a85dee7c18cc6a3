//go:build linux

package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"bobr/lib/testkit"
	"bobr/lib/testkit/sweep"
)

// start runs a script in a process group of its own, and returns when that has printed a line.
func (sh shell) start(script string) (cmd *exec.Cmd, line string) {
	sh.T.Helper()
	cmd = sh.Command(script)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err == nil {
		line, err = bufio.NewReader(stdout).ReadString('\n')
	}
	if err != nil {
		sh.T.Fatal(err)
	}
	return cmd, strings.TrimSpace(line)
}

func (sh shell) await(script string) {
	sh.T.Helper()
	testkit.Await(sh.T, script, func() bool { return sh.Try(script).Code == 0 })
}

// A signal reaches the command, which can still clean up, and bobr-cache ends as that does. Nothing is kept.
func TestSignals(t *testing.T) {
	const waits = `exec bobr-cache sh -c 'echo half > out; %s echo $$; while :; do sleep 0.05; done'`
	const cleansUp = `trap "rm out; exit 0" INT TERM;`
	for _, test := range []struct {
		name, trap string
		signal     syscall.Signal
		target     func(ours, command int) int
		want       string
	}{
		{"Ctrl-C", "", syscall.SIGINT, func(ours, _ int) int { return -ours }, "signal: interrupt"},
		{"Ctrl-C, handled", cleansUp, syscall.SIGINT, func(ours, _ int) int { return -ours }, "exit status 0"},
		{"TERM to bobr-cache alone", cleansUp, syscall.SIGTERM, func(ours, _ int) int { return ours }, "exit status 0"},
		{"KILL to the command", "", syscall.SIGKILL, func(_, command int) int { return command }, "signal: killed"},
		{"KILL to bobr-cache", "", syscall.SIGKILL, func(ours, _ int) int { return ours }, "signal: killed"},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			sh := newShell(t)
			cmd, line := sh.start(fmt.Sprintf(waits, test.trap))
			command, _ := strconv.Atoi(line)
			if err := syscall.Kill(test.target(cmd.Process.Pid, command), test.signal); err != nil {
				t.Fatal(err)
			}
			_ = cmd.Wait()
			if got := cmd.ProcessState.String(); got != test.want {
				t.Errorf("it ended with %s, want %s", got, test.want)
			}
			sh.await(fmt.Sprintf(`! grep -q '^State:.[^Z]' /proc/%d/status`, command))
			if test.trap != "" {
				sh.Run("test ! -e out")
			}
			if counts := sh.counts(); strings.Contains(counts, "misses") {
				t.Errorf("it was kept: %s", counts)
			}
		})
	}
}

// A child that ends while the shell is looking at a file does not make that look fail.
func TestHeldCallsSurviveSignals(t *testing.T) {
	sh := newShell(t)
	sh.Run(`touch file; bobr-cache sh -c 'for i in $(seq 300); do true & for k in 1 2 3 4 5 6 7 8; do test -f file || exit; done; done; wait'`)
}

func TestReaderThatGoesAway(t *testing.T) {
	sh := newShell(t)
	if got := sh.Run(`{ bobr-cache yes || echo $? > status; } | head -n 1; cat status`); got != "y\n141" {
		t.Errorf("got %q", got)
	}
}

func TestTerminalKeepsColours(t *testing.T) {
	testkit.Program(t, "gcc")
	testkit.Program(t, "script")
	sh := newShell(t)
	sh.write("a.c", "int f(void) { int unused; return 0; }\n")
	onTerminal := func(wrapper string) string {
		return `TERM=xterm script -qec "` + wrapper + ` gcc -Wall -c a.c" /dev/null`
	}
	want := sh.Run(onTerminal(""))
	if !strings.Contains(want, "\x1b[") {
		t.Fatalf("gcc itself prints no colours: %q", want)
	}
	for _, counts := range []string{"misses=1", "hits=1"} {
		if got := sh.expect(counts, onTerminal("bobr-cache")); got != want {
			t.Errorf("with %s it printed %q, want %q", counts, got, want)
		}
	}
	if got := sh.expect("misses=1", "bobr-cache gcc -Wall -c a.c 2>&1"); strings.Contains(got, "\x1b[") {
		t.Errorf("a pipe got colours: %q", got)
	}
}

// Installing a library rewrites the loader's cache, of which only the entries that were used count.
func TestUnrelatedLibrary(t *testing.T) {
	testkit.Program(t, "gcc")
	sh := newShell(t)
	testkit.MountNamespace(t)
	got := sh.Run(`mkdir used unrelated newer
		echo 'int value(void) { return 1; }' | gcc -xc -shared -o used/libvalue.so.1 -Wl,-soname,libvalue.so.1 -
		echo 'int value(void) { return 2; }' | gcc -xc -shared -o newer/libvalue.so.1 -Wl,-soname,libvalue.so.1 -
		echo 'int other;' | gcc -xc -shared -o unrelated/libother.so.1 -Wl,-soname,libother.so.1 -
		echo 'int value(void), putchar(int); int main(void) { putchar(48 + value()); return 0; }' | gcc -xc - -xnone used/libvalue.so.1 -o app
		for dirs in used "used unrelated" "newer used"; do
			for dir in $dirs; do echo $PWD/$dir; done > conf
			unshare -m sh -ec 'mount -t tmpfs none /var/cache; /sbin/ldconfig -X -f conf -C table; mount --bind table /etc/ld.so.cache; bobr-cache ./app'
		done`)
	if counts := sh.counts(); got != "112" || counts != "hits=1 misses=2" {
		t.Errorf("it printed %q and counted %s", got, counts)
	}
}

const manySteps = `cat > Makefile <<'END'
all: $(addprefix out,$(shell seq 48))
out%:
	@bobr-cache sh -c 'seq $*000 > $@'
END
`
const checkSteps = `for i in $(seq 48); do seq ${i}000 | cmp - out$i; done; rm out*`

func TestParallelBuildsBesideCollection(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.Run(manySteps + "make -j32; " + checkSteps)
	sh.Run("bobr-store gc --min-age 0s")
	sh.expect("hits=48", "make -j32; "+checkSteps)
	sh.Run(`(until test -e stop; do bobr-store gc --min-age 0s --max-size 1 || true; done >/dev/null 2>&1) &
		trap 'touch stop; wait' EXIT
		for round in 1 2 3; do make -j32; ` + checkSteps + `; done`)
	sh.Run("bobr-store verify; make -j32; bobr-cache stats; bobr-store gc --min-age 0s --older-than 0s")
	if size := sh.Run("bobr-cache stats --field bytes"); size != "0" {
		t.Errorf("an emptied cache has %s bytes", size)
	}
}

func TestSizeIsBounded(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.Env = append(sh.Env, "BOBR_CACHE_SIZE=1M")
	const favourite = "bobr-cache seq 20000 > /dev/null"
	sh.Run(`seq 300000 > big; bobr-store add big --name mine`)
	sh.Run(`for i in $(seq 30); do ` + favourite + `; bobr-cache seq $i 20000 > /dev/null; bobr-cache seq -f $i%g 12000 > /dev/null; done`)
	sh.await(`test $(bobr-cache stats --field bytes) -le 1048576 && flock -n $BOBR_HOME/store/cache-notes/trim true`)
	sh.expect("hits=1", favourite)
	sh.expect("hits=1", "bobr-cache seq -f 30%g 12000 > /dev/null")
	sh.Run("bobr-store verify; bobr-store cat mine | cmp - big")
	sh.expect("misses=1", "BOBR_CACHE_SIZE=1G bobr-cache seq -f 1%g 12000 > /dev/null")
	if r := sh.Try("BOBR_CACHE_SIZE=lots bobr-cache echo runs"); r.Stdout != "runs\n" || !strings.Contains(r.Stderr, `BOBR_CACHE_SIZE: "lots" is not a size`) {
		t.Errorf("%+v", r)
	}
}

// Any damage is a miss, and the miss mends it.
func TestDamage(t *testing.T) {
	const run = `rm -f out; bobr-cache sh -c 'cat in > out; echo printed' | grep -qx printed; cmp in out`
	for name, damage := range map[string]string{
		"a byte of each object":    `for f in objects/*; do printf X | dd of=$f bs=1 seek=$(($(stat -c %s $f) - 2)) conv=notrunc 2>/dev/null; done`,
		"a byte of the result":     `f=$(grep -l bobr-command-result objects/*); printf X | dd of=$f bs=1 seek=500 conv=notrunc 2>/dev/null`,
		"objects cut by a crash":   `truncate -s 0 objects/*`,
		"objects gone":             `rm objects/*`,
		"mappings that are files":  `for f in builds/* reuses/*; do rm $f; echo x > $f; done`,
		"mappings to one another":  `a=$(readlink builds/*) b=$(readlink reuses/*); ln -sfn $a reuses/*; ln -sfn $b builds/*`,
		"all of it, and the notes": `rm -r objects builds; head -c 999 /dev/urandom | tee cache-notes/runs ../hashes/files-v1 > cache-notes/counters`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sh := newShell(t)
			sh.Run("seq 1000 > in; " + run + `; cd "$BOBR_HOME/store"; ` + damage)
			sh.Run(run)
			sh.expect("hits=1", run)
			sh.Run(`test "$(ls -A)" = "$(printf 'in\nout')"; bobr-store verify --repair; bobr-store verify`)
			sh.expect("hits=1", run)
		})
	}
}

func TestStoreThatCannotBeWritten(t *testing.T) {
	const first, second = `bobr-cache cp in one; cmp in one; rm one; `, `bobr-cache cp in two; cmp in two; rm two; `
	t.Run("read-only", func(t *testing.T) {
		sh := newShell(t)
		if os.Geteuid() == 0 {
			sh.Shell = testkit.Nobody(t).NewShell(t, "bobr-cache")
		}
		t.Cleanup(func() { sh.Run(`chmod -R u+w "$BOBR_HOME"`) })
		sh.Run(`seq 99999 > in; bobr-cache sh -c 'echo $$' > pid; ` + first + `chmod -R a-w "$BOBR_HOME"`)
		if r := sh.Try(first + second + `bobr-cache sh -c 'echo $$' | cmp - pid`); r != (testkit.Result{}) {
			t.Errorf("%+v", r)
		}
		if r := sh.Try(`bobr-cache all echo built`); r.Stdout != "built\n" || strings.Count(r.Stderr, "warning") != 1 {
			t.Errorf("%+v", r)
		}
	})
	t.Run("full", func(t *testing.T) {
		sh := newShell(t)
		testkit.MountNamespace(t)
		r := sh.Try(`seq 99999 > in; mkdir "$BOBR_HOME"; unshare -m sh -ec 'mount -t tmpfs -o size=1M none "$BOBR_HOME"; ` +
			first + `echo more >> in; ` + second + second + `bobr-cache stats --field uncached.store; cat /dev/zero > "$BOBR_HOME/rest" 2>/dev/null || ` + first + `'`)
		if r != (testkit.Result{Stdout: "2\n"}) {
			t.Errorf("%+v", r)
		}
	})
	t.Run("no home", func(t *testing.T) {
		sh := newShell(t)
		sh.Run(`seq 9 > in; export BOBR_HOME=/dev/null/home; ` + first + `unset BOBR_HOME HOME; ` + first + `bobr-cache all true`)
	})
}

// Whichever step of a hit fails, the command runs instead and sees the files as they were. After a kill each file is whole.
func TestRestoringSurvivesAFaultAtAnyStep(t *testing.T) {
	const run = `bobr-cache sh -ec 'cat in >> log; mkdir dir; cp in dir/a; cp in out; rm gone'`
	const reset = `rm -rf dir; echo old > log; echo old > out; touch gone; `
	prepare := func(t *testing.T) *testkit.Shell {
		sh := newShell(t)
		sh.Run("echo new > in; " + reset + run + "; " + reset)
		return sh.Shell
	}
	sweep.Run(t, prepare, "exec "+run, func(t *testing.T, sh *testkit.Shell, broken testkit.Result) {
		if broken.Code == 0 {
			sh.Run(`test "$(echo $(cat log out dir/a) $(ls -A | grep -v '^\.tmp~'))" = "old new new new dir in log out"`)
		} else if broken.Code != -1 {
			t.Errorf("a fault in the cache failed the command: %+v", broken)
		}
		sh.Run(`case $(echo $(cat log)) in old | "old new") ;; *) exit 1 ;; esac; grep -qxE 'old|new' out; test ! -e dir/a || cmp in dir/a`)
	})
}

// Under another program's listener, as in some containers, commands run uncached and that is said once.
func TestTracingRefused(t *testing.T) {
	r := sweep.Undisturbed(newShell(t).Shell, `bobr-cache echo one; bobr-cache echo two; bobr-cache stats --field uncached.no_tracing`)
	if r.Stdout != "one\ntwo\n2\n" || strings.Count(r.Stderr, "warning: commands run uncached") != 1 {
		t.Errorf("%+v", r)
	}
}
