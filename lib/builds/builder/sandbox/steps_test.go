//go:build linux

package sandbox_test

import (
	"regexp"
	"testing"

	"bobr/lib/testkit"
)

func TestEnvironmentIsFixed(t *testing.T) {
	eachBench(t, func(t *testing.T, b bench) {
		b.build(sandbox(object{"run_as": "root", "cwd": "@{build}", "argv": []string{"env"}, "env": object{"TZ": "CET", "X": "@{data} @@{data}"}}))
		got := b.Run(`cat "$BOBR_HOME"/store/logs/*/*-n0/raw/sandbox-step-s0-stdout.log`)
		b.equal(regexp.MustCompile(`[0-9a-f]{64}`).ReplaceAllString(got, "HEX"), `BOBR_BUILD_DIR=/__bobr/build
BOBR_BUILD_SEED=HEX
BOBR_CONFIG_DIR=/__bobr/config
BOBR_INPUTS_DIR=/__bobr/inputs
BOBR_OUT_DIR=/__bobr/out
BOBR_STEP_NAME=s0
HOME=/__bobr/build
LANG=C
LC_ALL=C
PATH=/usr/local/bin:/usr/local/sbin:/usr/bin:/usr/sbin:/bin:/sbin
PYTHONDONTWRITEBYTECODE=1
PYTHONHASHSEED=0
SOURCE_DATE_EPOCH=315532800
TMPDIR=/tmp
TZ=CET
USER=bobr
X=/__bobr/inputs/data @{data}`)
	})
}

func TestStepsShareFilesButNoProcesses(t *testing.T) {
	eachBench(t, func(t *testing.T, b bench) {
		node := sandbox(
			root(`test $$ != 1; echo one >/tmp/a; echo first; echo second >/dev/stdout; setsid sleep 1000 &`),
			root(`exec >@{out}/said; ps -o comm | grep -c sleep || :; cat /tmp/a @{config}/list/00000001; stat -c '%a %Y' @{config}/text
				mkdir @{out}/closed; touch @{out}/closed/program; chmod 4711 @{out}/closed/program; chmod 0 @{out}/closed`))
		node["config"].(object)["script_config"] = object{"text": "", "list": []string{"a", "b\n"}}
		b.equal(b.Run(`cd "$1"; cat said; stat -c %a closed closed/program; cd "$BOBR_HOME"/store/logs/*/*-n0/raw; cat *s0-stdout.log
			grep -o '"name":"s1","run_as":"root","exit_code":0' sandbox-result.log`, b.build(node)),
			"0\none\nb\n644 315532800\n755\n755\nfirst\nsecond\n"+`"name":"s1","run_as":"root","exit_code":0`)
	})
}

func TestBuildUser(t *testing.T) {
	eachBench(t, func(t *testing.T, b bench) {
		node := sandbox(
			user(`cd; { id -u; id -g; grep CapEff /proc/self/status; stat -c %u:%g .; } >said; echo log >/dev/stderr
				for path in @{out}/x /x /etc/conf; do if touch $path 2>/dev/null; then exit 1; fi; done`),
			root(`cp -p @{build}/said @{out}`))
		if b.account == testkit.Rangeless {
			b.refuses(node, `step "s0" runs as build-user`, "without a subordinate id range", "usermod")
			return
		}
		b.equal(b.Run(`cat "$1/said"; test -O "$1/said"; find "$BOBR_HOME/store/work" -mindepth 2`, b.build(node)),
			"1\n1\nCapEff:\t0000000000000000\n1:1")
	})
}

func TestFailuresNameTheStepAndItsLogs(t *testing.T) {
	t.Parallel()
	b := newBench(t, testkit.Self)
	b.refuses(sandbox(root("true"), root("echo out of cheese >&2; exit 3"), root("true")),
		`step "s1" exited with status 3`, "sandbox-step-s1-stdout.log", "sandbox-step-s1-stderr.log", "out of cheese")
	b.refuses(sandbox(root("kill -9 $$")), "killed by signal 9")
	b.refuses(sandbox(with(root(""), object{"argv": []string{"absent"}})), `could not start: no program "absent"`)
	b.refuses(sandbox(with(root("true"), object{"cwd": "/absent"})), "could not start: cwd")
	b.refuses(sandbox(root("mkfifo @{out}/pipe")), "pipe")
	b.refuses(with(sandbox(root("true")), object{"inputs": object{"_rootfs": "root"}}), "fs-tree")
	b.Run("mkdir root/__bobr")
	b.refuses(sandbox(root("true")), "contains /__bobr")
}

func TestStorePathNeedsNoEscaping(t *testing.T) {
	t.Parallel()
	b := newBench(t, testkit.Self)
	b.Run(`mkdir 'a,b:c\ d'; chmod g+s 'a,b:c\ d'; ln -s 'a,b:c\ d' link`)
	b.Env = append(b.Env, "BOBR_HOME="+b.Dir+"/link")
	b.expect("stat -c %a / @{build}", "755\n755")
}
