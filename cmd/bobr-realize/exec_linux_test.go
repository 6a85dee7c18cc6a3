package main

import (
	"path/filepath"
	"strings"
	"testing"

	"bobr/lib/testkit"
)

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestTheFirstManualStillWorks(t *testing.T) {
	testkit.Program(t, "make")
	sh := testkit.NewShell(t, "bobr-realize")
	sh.Env = append(sh.Env, "BOBR_SOURCE="+testkit.Root(t))
	got := sh.Run(`. "$1"`, filepath.Join(testkit.Root(t), "cmd/bobr-realize/testdata/make-0.1.0.sh"))
	if !strings.Contains(got, `"outcome":"built"`) || !strings.Contains(got, `"outcome":"exact"`) {
		t.Errorf("no miss and hit in:\n%s", got)
	}
	expect(t, sh.Run("cat sorted basket all.txt"), "apple\npear\npear\napple\npear\napple\nplum")
}

func compilerShell(t *testing.T) *testkit.Shell {
	testkit.Program(t, "cc")
	testkit.Program(t, "ar")
	t.Parallel()
	sh := testkit.NewShell(t, "bobr-realize")
	sh.Run(`echo 'int f(void) { int unused; return 1; }' > f.c; echo 'int g(void) { return 2; }' > g.c`)
	return sh
}

const defineStep = `step() { bobr-realize exec --quiet --field outcome "$@"; }
`

func TestACompilersOtherOutputsAndWarningsComeBack(t *testing.T) {
	expect(t, compilerShell(t).Run(defineStep+`flags='-Wall -g -MMD -gsplit-dwarf -c f.c'
		SOURCE_DATE_EPOCH=315532800 LC_ALL=C cc $flags 2> said; mkdir plain; mv f.o f.d f.dwo said plain
		for _ in miss hit; do
			step --out f.o -- cc $flags 2> said
			for file in f.o f.d f.dwo said; do cmp $file plain/$file; rm $file; done
		done
		grep -c unused-variable plain/said`), "built\nexact\n1")
}

func TestDebugInformationNamesTheRealDirectory(t *testing.T) {
	expect(t, compilerShell(t).Run(defineStep+`mkdir other; cp f.c other
		for flag in -g --coverage; do
			for dir in . other; do (cd $dir; step --out f.o -- cc $flag -c f.c; grep -q -F "$(pwd -P)" f.o; rm f.o); done
		done
		for dir in . other; do (cd $dir; step --out f.o -- cc -c f.c); done`), "built\nbuilt\nbuilt\nbuilt\nbuilt\nexact")
}

func TestAnArchiveIsUpdated(t *testing.T) {
	expect(t, compilerShell(t).Run(defineStep+`cc -c f.c g.c; ar rc lib.a f.o; cp lib.a before.a
		for _ in miss hit; do cp before.a lib.a; step --in g.o --out lib.a -- ar rc lib.a g.o; ar t lib.a; done`), "built\nf.o\ng.o\nexact\nf.o\ng.o")
}

// The package list is changed in a mount namespace of the test's own.
func TestAnUnrelatedPackageChangesNothing(t *testing.T) {
	sh := compilerShell(t)
	if sh.Try("cp /var/lib/dpkg/status status && unshare -rm mount --bind status /var/lib/dpkg/status").Code != 0 {
		t.Skip("there is no dpkg, or nothing can be mounted over its list")
	}
	expect(t, sh.Run(`for _ in before after; do
			unshare -rm sh -ec 'mount --bind status /var/lib/dpkg/status; bobr-realize exec --quiet --field outcome --out g.o -- cc -c g.c'
			printf 'Package: unrelated\n\n' >> status; rm g.o
		done`), "built\nexact")
}

func TestStepsWithOneOutputTakeTurns(t *testing.T) {
	expect(t, testkit.NewShell(t, "bobr-realize").Run(defineStep+`
		for _ in 1 2 3 4; do step --out dir -- sh -c 'mkdir dir; echo $$ > dir/a; echo $$ > dir/b' >> outcomes & pids="${pids-} $!"; done
		for pid in $pids; do wait "$pid"; done
		cmp dir/a dir/b; sort outcomes`), "built\nexact\nexact\nexact")
}

func TestPushingANamePublishesItsHit(t *testing.T) {
	expect(t, testkit.NewShell(t, "bobr-realize", "bobr-repo", "bobr-import").Run(`
		{
			bobr-repo keygen key; bobr-repo init --repository "$PWD/repo"
			bobr-realize exec --out copy -- cp key.pub copy | bobr-push.sh --repository "$PWD/repo" --signing-key key
		} > /dev/null
		echo "[{name: r, capability: both, backend: {kind: remote, master_url: 'file://$PWD/repo/master', trusted_keys: [key.pub]}}]" > providers.yaml
		rm copy
		for trial in --dry-run ''; do
			bobr-realize exec $trial --store fresh --providers providers.yaml --field outcome --out copy -- cp key.pub copy
		done
		cmp key.pub copy`), "maybe\nexact")
}
