//go:build linux

package sandbox_test

import (
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"bobr/lib/testkit"
)

func TestStepSeesNothingOfTheHost(t *testing.T) {
	eachBench(t, func(t *testing.T, b bench) {
		b.expect(`echo $(ls -A /) / $(ls /dev) / $(ls -A /__bobr) / $(find /tmp /run /dev/shm /__bobr/build -mindepth 1)
			test ! -e `+b.Dir+`/bobr.json
			hostname; umask; cat; ls /proc/self/fd | grep -c .
			for path in /proc/1/environ /proc/1/task/*/root/host/etc/passwd /proc/1/fd/0; do cat $path 2>/dev/null && echo read $path; done
			grep -l HOST_SECRE[T] /proc/[0-9]*/environ 2>/dev/null || echo no secret
			stat -c '%n %u:%g %a' / /tmp /run /dev/shm /__bobr/out
			grep -E '^(CapEff|CapBnd|CapInh|NoNewPrivs)' /proc/self/status`,
			`__bobr bin dev etc proc run tmp / fd full null random shm stderr stdin stdout urandom zero / build config inputs out /
bobr
0022
4
no secret
/ 0:0 755
/tmp 0:0 1777
/run 0:0 755
/dev/shm 0:0 1777
/__bobr/out 0:0 755
CapInh:	0000000000000000
CapEff:	00000000000001fb
CapBnd:	00000000000001fb
NoNewPrivs:	1`)
	})
}

func TestStepHasOnlyItsOwnLoopback(t *testing.T) {
	eachBench(t, func(t *testing.T, b bench) {
		server, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer server.Close()
		go func() {
			for {
				conn, err := server.Accept()
				if err != nil {
					return
				}
				fmt.Fprintln(conn, "reached the host")
				_ = conn.Close()
			}
		}()
		_, port, _ := net.SplitHostPort(server.Addr().String())
		b.equal(b.Run(`root/bin/nc 127.0.0.1 "$1"`, port), "reached the host")
		b.expect(`nc 127.0.0.1 `+port+` 2>&1 | grep -o 'Connection refused\|reached'; ip -o link | grep UP | grep -o '^1: lo\|^[2-9].*'; ip route`,
			"Connection refused\n1: lo")
	})
}

func TestStepCannotAlterInputsOrTheHost(t *testing.T) {
	eachBench(t, func(t *testing.T, b bench) {
		node := sandbox(root(`exec >@{out}/said
			cat @{data}/file @{file} @{_tree}/etc/conf
			for path in @{data}/file @{data}/new @{file} @{_tree}/etc/conf @{config}/new /__bobr/new /dev/new; do
				if (echo changed >>$path) 2>/dev/null || chmod 666 $path 2>/dev/null; then echo altered $path; fi
			done
			if mount -o remount,rw,bind @{data} 2>/dev/null; then echo remounted; fi
			grep -cE ' (/proc/sys|/proc/cpuinfo|/dev/null) [a-z]+ ro,' /proc/mounts
			echo changed >/etc/conf; rm /etc/link; chmod 700 /bin/busybox; cat /etc/conf`))
		node["inputs"] = object{"_rootfs": "rootfs", "data": "data", "file": "file", "_tree": "rootfs"}
		b.equal(b.Run(`cat "$1/said"`, b.build(node)), "given\ngiven\noriginal\n3\nchanged")
		b.expect(`cat /etc/link @{data}/file`, "original\ngiven")
		b.Run("bobr-store verify")
	})
}

func TestBuildsOfOneInitShareNothing(t *testing.T) {
	eachBench(t, func(t *testing.T, b bench) {
		const script = `exec >@{out}/said
			find /tmp /run /dev/shm /__bobr/build /etc -name left; grep lo: /proc/net/dev; ps -o comm | grep -c sleep || :
			touch /tmp/left /run/left /dev/shm/left /__bobr/build/left /etc/left
			setsid sleep 1000 & nc 127.0.0.1 9 2>/dev/null || : # `
		r := b.realize(sandbox(root(script+"a")), sandbox(root(script+"b")), sandbox(root(script+"c")))
		paths := strings.Fields(r.Stdout)
		if len(paths) != 3 || paths[0] != paths[1] || paths[0] != paths[2] {
			t.Fatalf("the builds saw different things: %s%s", b.Run(`for p; do cat "$p/said"; done`, paths...), r.Stderr)
		}
	})
}

func TestNoProcessOutlivesAnInterrupt(t *testing.T) {
	eachBench(t, func(t *testing.T, b bench) {
		for i, stop := range []struct {
			signal syscall.Signal
			group  bool // as a terminal sends it
			code   int
		}{{syscall.SIGINT, true, 130}, {syscall.SIGTERM, false, 130}, {syscall.SIGKILL, false, -1}} {
			mark := fmt.Sprintf("%d%07d%d", len(t.Name()), os.Getpid(), i)
			b.write(sandbox(root(`trap '' INT TERM HUP; setsid sleep ` + mark + ` & sleep ` + mark + ` & wait`)))
			cmd := b.Command(`bobr-hash pin bobr.json >request.json; exec bobr-realize --quiet request.json`)
			if cmd.SysProcAttr == nil {
				cmd.SysProcAttr = new(syscall.SysProcAttr)
			}
			cmd.SysProcAttr.Setpgid = true
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = cmd.Process.Kill() })
			testkit.AwaitProcesses(t, 2, "sleep", mark)
			target := cmd.Process.Pid
			if stop.group {
				target = -target
			}
			if err := syscall.Kill(target, stop.signal); err != nil {
				t.Fatal(err)
			}
			_ = cmd.Wait()
			b.equal(strconv.Itoa(cmd.ProcessState.ExitCode()), strconv.Itoa(stop.code))
			if stop.signal == syscall.SIGKILL {
				testkit.AwaitProcesses(t, 0, "sleep", mark)
			} else if n := testkit.CountProcesses("sleep", mark); n != 0 {
				t.Errorf("%d processes outlived the realiser after %v", n, stop.signal)
			} else {
				b.equal(b.Run(`find "$BOBR_HOME/store/work" -mindepth 2`), "")
			}
		}
	})
}

// The limits belong to a user namespace of the test's own, so the machine's stay as they are.
func TestRefusalNamesTheRemedyAndRunsNothing(t *testing.T) {
	t.Parallel()
	testkit.Program(t, "unshare")
	for name, prefix := range map[string]string{
		"root": "echo 0 >/proc/sys/user/max_pid_namespaces;",
		"user": "echo 1 >/proc/sys/user/max_user_namespaces; unshare --map-user 4321 --map-group 4321",
	} {
		b := newBench(t, testkit.Self)
		b.write(sandbox(root("true")))
		cmd := b.Command(`bobr-hash pin bobr.json >request.json; ` + prefix + ` bobr-realize request.json`)
		cmd.SysProcAttr = new(syscall.SysProcAttr)
		testkit.AsNamespaceRoot(cmd.SysProcAttr)
		output, err := cmd.CombinedOutput()
		// Logical 0 needs no namespace, so the root file system is still built.
		for _, want := range []string{"rootfs: built", "cannot set up the sandbox: creating namespaces", "sysctl user.max_user_namespaces"} {
			if err == nil || !strings.Contains(string(output), want) {
				t.Errorf("%s: %v, and no %q in:\n%s", name, err, want, output)
			}
		}
	}
}
