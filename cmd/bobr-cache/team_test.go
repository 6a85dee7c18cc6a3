//go:build linux

package main

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"bobr/lib/builds/cache"
	"bobr/lib/objstore/faulty"
	"bobr/lib/testkit"
)

var teamPrograms = []string{"bobr-cache", "bobr-store", "bobr-import", "bobr-repo", "bobr-realize"}

// team is a CI machine that publishes to a bucket, and a laptop of another user that reads it.
type team struct {
	ci, laptop shell
	bucket     testkit.Bucket
	reads      faulty.Injector // the laptop's requests
}

func newTeam(t *testing.T) *team {
	m := &team{bucket: testkit.S3(t)}
	m.ci, m.laptop = shell{testkit.NewShell(t, teamPrograms...)}, shell{testkit.Nobody(t).NewShell(t, teamPrograms...)}
	m.ci.Env = append(m.ci.Env, m.bucket.Env()...)
	m.ci.Run("bobr-repo keygen ci.key")
	m.ci.write("providers.yaml", fmt.Sprintf(
		"[{name: team, capability: both, backend: {kind: remote, master_url: 's3://%s/master', trusted_keys: [ci.key.pub]}}]", m.bucket.Name))

	proxy := httptest.NewServer(m.reads.Proxy(m.bucket.Endpoint))
	t.Cleanup(proxy.Close)
	path := m.laptop.Run(`mkdir unrelated; cp /bin/true unrelated/a-tool; echo "$PWD/unrelated:$PATH:/opt/absent"`)
	m.laptop.Env = append(append(m.laptop.Env, m.bucket.Env()...),
		"AWS_ENDPOINT_URL_S3="+proxy.URL, "PATH="+path, "BOBR_PROVIDERS="+m.ci.Dir+"/providers.yaml", "EDITOR=ed")
	return m
}

func (m *team) push() {
	m.ci.Run(`bobr-push.sh --repository "s3://$1" --signing-key ci.key --built`, m.bucket.Name)
}

func (sh shell) stats() cache.Stats {
	sh.T.Helper()
	stats, err := cacheIn(sh.home()).Stats(context.Background())
	if err != nil {
		sh.T.Fatal(err)
	}
	return stats
}

func expectMatch(t *testing.T, what, got, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(got) {
		t.Errorf("%s is %q, which does not match %q", what, got, pattern)
	}
}

func TestLaptopBuildsCFromWhatCIPushed(t *testing.T) {
	t.Parallel()
	lua, cJSON := project{name: "Lua", source: "lua5.4"}.sourceDir(t), project{name: "cJSON", source: "cjson"}.sourceDir(t)
	for _, program := range []string{"make", "gcc", "cmake"} {
		testkit.Program(t, program)
	}
	m := newTeam(t)
	const (
		checkOut = `mkdir "$3"; cp -R "$1" "$3/lua"; cp -R "$2" "$3/cjson"; cd "$3/cjson"
			bobr-cache cmake -B build -DCMAKE_C_FLAGS="-g -ffile-prefix-map=$PWD=." -DENABLE_CJSON_TEST=OFF -DENABLE_CUSTOM_COMPILER_FLAGS=OFF -DBUILD_SHARED_LIBS=OFF`
		build = `cd "$1"; bobr-cache make -s -j2 -C lua linux MYCFLAGS=-O0 >&2; bobr-cache make -s -C cjson/build >&2
			sha256sum lua/src/*.[oa] lua/src/lua lua/src/luac cjson/build/*.a`
	)
	m.ci.Run(checkOut, lua, cJSON, "job")
	m.ci.counts()
	want := m.ci.Run(build, "job")
	steps := m.ci.stats().Misses
	m.push()

	m.laptop.Run(checkOut, lua, cJSON, "my-projects")
	m.laptop.Run(`rm -r "$BOBR_HOME/store"`)
	before := len(m.reads.Requests())
	if got := m.laptop.Run(build, "my-projects"); got != want {
		t.Errorf("the laptop built\n%s\nand CI\n%s", got, want)
	}
	if got, want := m.laptop.counts(), fmt.Sprint("remote_hits=", steps); got != want || steps < 40 {
		t.Errorf("counted %q, want %q\n%s", got, want, lastNote(m.laptop.home()))
	}
	// Two masters, three indexes and lists, the first command's two objects, and a bundle.
	if requests := len(m.reads.Requests()) - before; requests > 8 {
		t.Errorf("%d steps took %d requests", steps, requests)
	}
	m.laptop.Run("bobr-store verify")

	before = len(m.reads.Requests())
	m.laptop.Run(`make -C my-projects/lua clean; bobr-cache make -C my-projects/lua linux MYCFLAGS=-O0`)
	expectMatch(t, "the second build's count", m.laptop.counts(), `^hits=\d+$`)
	if requests := len(m.reads.Requests()) - before; requests > 0 {
		t.Errorf("local hits took %d requests", requests)
	}

	why := m.laptop.Run(`rm -r "$BOBR_HOME/store"; cd my-projects/lua/src; rm lzio.o
		gcc=$(readlink -f "$(command -v gcc)"); mkdir ~/other; cp "$gcc" ~/other/gcc; echo patched >> ~/other/gcc; ln -s /usr/lib ~/lib
		PATH=~/other:$PATH bobr-cache make lzio.o SYSCFLAGS=-DLUA_USE_LINUX MYCFLAGS=-O0 >&2
		bobr-realize why lzio.o`)
	expectMatch(t, "the count with another compiler", m.laptop.counts(), `^misses=1$`)
	expectMatch(t, "why", why, `the tool gcc changed: PATH now leads to .*/other/gcc`)
}

// This test compiles part of the standard library, so all that needs the real go command is in it.
func TestLaptopBuildsGoFromWhatCIPushed(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	for _, sh := range []shell{m.ci, m.laptop} {
		sh.Env = append(sh.Env, "CGO_ENABLED=0", "GOTOOLCHAIN=local", "GOPROXY=off", "GOFLAGS=-trimpath -vet=off -gcflags=all=-l")
		sh.Run("go telemetry off; mkdir -p app/sum")
		sh.write("app/go.mod", "module example.org/app\n\ngo 1.24\n")
		sh.write("app/main.go", "package main\n\nimport \"example.org/app/sum\"\n\nfunc main() { println(sum.Of(2, 3)) }\n")
		sh.write("app/sum/sum.go", "package sum\n\nfunc Of(a, b int) int { return a + b }\n")
		sh.write("app/sum/sum_test.go", "package sum\n\nimport \"testing\"\n\nfunc TestOf(t *testing.T) {\n\tif Of(1, 1) != 2 {\n\t\tt.Fail()\n\t}\n}\n")
	}
	const (
		compiled = `cd app; rm -f app; bobr-cache go build -v 2>&1`
		test     = `cd app; eval "$(bobr-cache env)"; go test -v ./sum 2>&1`
		ran      = `ok  \texample.org/app/sum\t[\d.]+s$`
		cached   = `ok  \texample.org/app/sum\t\(cached\)$`
	)
	expectMatch(t, "a cold build", m.ci.Run(compiled), `(?m)^runtime$`)
	expectMatch(t, "a first test", m.ci.Run(test), ran)
	expectMatch(t, "a warm build", m.ci.Run(compiled), `^$`)
	expectMatch(t, "a second test", m.ci.Run(test), cached)
	expectMatch(t, "Go's own cache", m.ci.Run(`find "$(go env GOCACHE)" -name '*-[ad]'`), `^$`)
	m.push()

	expectMatch(t, "the laptop's build", m.laptop.Run(compiled), `^$`)
	m.laptop.Run(`cmp app/app "$1/app/app"`, m.ci.Dir)
	expectMatch(t, "the laptop's test", m.laptop.Run(test), cached)
	if stats, requests := m.laptop.stats().Go, len(m.reads.Requests()); stats.RemoteHits < 100 || requests > 25 {
		t.Errorf("%d requests for %+v", requests, stats)
	}

	// A result from before `go clean -testcache` is not used, even if it arrives afterwards.
	m.laptop.Run(`go clean -testcache; rm -r "$BOBR_HOME/store"`)
	expectMatch(t, "a test after go clean", m.laptop.Run(test), ran)
	expectMatch(t, "the test after that", m.laptop.Run(test), cached)

	// The go command checks only an archive's size, and would move one that it installs.
	archive := m.ci.Run(`cd app; bobr-cache go list -export -f '{{.Export}}' ./sum`)
	m.ci.Run(`cd app; bobr-cache go build -o sum.a ./sum; cmp sum.a "$1"`, archive)
	m.ci.Run(`printf damaged | dd of="$1" bs=1 seek=400 conv=notrunc`, archive)
	expectMatch(t, "a build after damage", m.ci.Run(compiled), `^example.org/app/sum$`)
	m.ci.Run(`cmp app/app "$1/app/app"; bobr-store verify`, m.laptop.Dir)
}

// shelf is a shell with a repository in a directory. Its own store stands for a laptop's, and the store "ci" publishes.
type shelf struct{ shell }

func newShelf(t *testing.T) shelf {
	t.Parallel()
	sh := shelf{shell{testkit.NewShell(t, teamPrograms...)}}
	sh.Run("bobr-repo keygen key; bobr-repo init --repository repo")
	sh.readFrom("file://" + sh.Dir + "/repo")
	sh.Env = append(sh.Env, "BOBR_PROVIDERS=providers.yaml")
	return sh
}

func (sh shelf) readFrom(url string) {
	sh.write("providers.yaml", "[{name: team, capability: both, backend: {kind: remote, master_url: '"+url+"/master', allow_http: true, trusted_keys: [key.pub]}}]")
}

// publish runs a script on a new CI machine, pushes, and returns the push's stderr.
func (sh shelf) publish(script string) string {
	sh.T.Helper()
	return sh.Run(`rm -rf ci; export BOBR_STORE=$PWD/ci BOBR_PROVIDERS=; ` + script + `
		bobr-push.sh --repository repo --signing-key key --built 2>&1 >/dev/null`)
}

func (sh shelf) writeMakefile() {
	sh.write("Makefile", "all: 1.out 2.out 3.out 4.out 5.out 6.out\n%.out:\n\t@$(RUN) sh -c 'echo $* > $@' 2>>$(HOME)/hidden\n")
}

const makeSix = `rm -f *.out; make -j3 RUN=bobr-cache`

func TestPathSetsOfEveryPushStayFindable(t *testing.T) {
	sh := newShelf(t)
	const versions, step = 11, `echo "part$1" > list; echo "$1" > "part$1"; bobr-cache sh -c 'read name < list; cat $name'`
	for i := range versions { // more than one index holds
		sh.publish(fmt.Sprintf("set -- %d; %s > /dev/null; rm part$1", i, step))
	}
	for _, i := range []int{0, 5, versions - 1} {
		if got := sh.expect("remote_hits=1", fmt.Sprintf("set -- %d; %s; rm part$1", i, step)); got != fmt.Sprint(i) {
			t.Errorf("version %d printed %q", i, got)
		}
	}
}

func TestOutageIsOneWarningForTheBuild(t *testing.T) {
	sh := newShelf(t)
	sh.writeMakefile()
	sh.readFrom(testkit.Down(t))
	const oneWarning = `^[^\n]*warning[^\n]*provider "team"[^\n]*going on without it\n$`
	expectMatch(t, "stderr of make", sh.Try(makeSix).Stderr, oneWarning)
	expectMatch(t, "the count", sh.counts(), `^misses=6$`)

	sh.write("build.sh", "for i in 1 2 3; do bobr-cache echo $i; done")
	expectMatch(t, "stderr of a script", sh.Try("bobr-cache all sh build.sh").Stderr, oneWarning)

	sh.write("Makefile", "all: a b c\na b c:\n\t@bobr-realize exec --quiet --out $@ -- touch $@\n")
	expectMatch(t, "stderr of exec", sh.Try("make -j2").Stderr, oneWarning)

	sh.write("providers.yaml", "[{name: team}]")
	expectMatch(t, "stderr with a bad file", sh.Try("bobr-cache echo 4").Stderr, `^bobr-cache: warning: .*providers.yaml.*backend.*\n$`)
}

func TestMaintenanceHoldsUpNoStepThatAsksProviders(t *testing.T) {
	testkit.Program(t, "flock")
	sh := newShelf(t)
	sh.publish("bobr-cache echo 1; bobr-cache echo 2")
	sh.Run("bobr-cache true")
	sh.counts()
	sh.write("build.sh", `flock --close "$BOBR_HOME/store" bobr-cache echo 1; bobr-cache echo 2`)
	if got := sh.expect("remote_hits=1 store=1", "bobr-cache all sh build.sh"); got != "1\n2" {
		t.Errorf("the build printed %q", got)
	}
}

func TestPrivateEntriesStayHome(t *testing.T) {
	sh := newShelf(t)
	told := sh.publish(`echo hunter2 > passphrase; chmod 600 passphrase
		bobr-cache cat passphrase > /dev/null
		bobr-realize exec --out copy -- sh -c 'cat passphrase > copy' > /dev/null 2>&1`)
	expectMatch(t, "the push's stderr", told, `leaving out 4 private objects`)
	expectMatch(t, "what was published", sh.Run("find repo -path 'repo/o/*'"), `^$`)

	sh.write("providers.yaml", "[{name: ci, capability: both, backend: {kind: local, store: ci}}]")
	sh.expect("misses=1", "bobr-cache cat passphrase")
}

func TestAnotherStoreAsProvider(t *testing.T) {
	sh := newShelf(t)
	sh.writeMakefile()
	sh.publish(makeSix)
	sh.write("providers.yaml", "[{name: ci, capability: both, backend: {kind: local, store: ci}}]")
	sh.expect("remote_hits=6", makeSix)
}

func TestDamagedAndForgedEntriesAreNeverUsed(t *testing.T) {
	sh := newShelf(t)
	sh.writeMakefile()
	sh.publish(makeSix + "; rm -r ci/cache-notes") // so that no sketches are published
	sh.Run("cp -R repo sound")
	values, _ := filepath.Glob(sh.Dir + "/repo/o/*")
	bundle, singles := "", []string{}
	for _, path := range values {
		if _, err := os.Stat(sh.Dir + "/ci/objects/" + filepath.Base(path)); err != nil {
			bundle = path
		} else {
			singles = append(singles, path)
		}
	}
	if len(singles) != 12 || bundle == "" {
		t.Fatalf("the repository has %d entries and the bundle %q", len(singles), bundle)
	}
	for _, c := range []struct{ name, harm, counts, warning string }{
		{"a bundle cut short", "truncate -s 300 " + bundle, "remote_hits=6", `provider "team"`},
		{"a lost bundle", "rm " + bundle, "remote_hits=6", "listed but absent"},
		{"objects swapped", "rm " + bundle + "; set -- " + strings.Join(singles, " ") + `; mv $1 first; while [ $# -gt 1 ]; do mv $2 $1; shift; done; mv first $1`,
			"misses=6", "hashes to(?s:.*)further warnings"},
		{"another signer", "bobr-repo keygen other; rm -r repo; bobr-repo init --repository repo; bobr-push.sh --store ci --repository repo --signing-key other --built",
			"misses=6", `^[^\n]*going on without it\n$`},
	} {
		sh.Run(`rm -rf repo "$BOBR_HOME"; cp -R sound repo; ` + c.harm)
		result := sh.Try(makeSix + "; cat *.out")
		if got := sh.counts(); got != c.counts || result.Stdout != "1\n2\n3\n4\n5\n6\n" {
			t.Errorf("%s: counted %q and got %+v", c.name, got, result)
		}
		expectMatch(t, c.name, result.Stderr, c.warning)
		sh.Run("bobr-store verify")
	}
}

func TestPushSendsEachEntryOnceAndNoDamagedOne(t *testing.T) {
	sh := newShelf(t)
	sh.writeMakefile()
	told := sh.publish(makeSix + `; echo >> "$(grep -l bobr-command-result ci/objects/* | head -n 1)"`)
	expectMatch(t, "the push's stderr", told, `leaving out 1 damaged`)
	sh.expect("misses=1 remote_hits=5", makeSix)
	sh.Run(`touch ci/objects/*; test "$(bobr-push.sh --store ci --repository repo --signing-key key --built | grep -c unchanged)" = 1`)
}

func TestProvidersEntryWritesOnlyWhereItWasAsked(t *testing.T) {
	sh := newShelf(t)
	const asked, unasked = `bobr-cache sh -c 'echo new > $1' sh ../asked`, `bobr-cache sh -c 'echo new > ../unasked'`
	const enter = `export BOBR_PROVIDERS=$PWD/providers.yaml; mkdir -p work; rm -f asked unasked; cd work; `
	sh.publish("mkdir work; (cd work; " + asked + "; " + unasked + ")")
	sh.expect("remote_hits=1", enter+asked+"; grep new ../asked")
	sh.expect("misses=1", enter+unasked)
	expectMatch(t, "why", sh.Run("bobr-realize why unasked"), `"kind":"forbidden","subject":"../unasked"`)
	sh.expect("hits=1", enter+unasked)

	sh.Run(`rm -r "$BOBR_HOME"; bobr-import --from repo --trusted-key key.pub --all --mappings`)
	sh.expect("hits=1 misses=1", enter+"BOBR_PROVIDERS=; "+asked+"; "+unasked)
}

// A bundle brings results that nobody asked for, and they are then the cache's own objects.
func TestImportedKeyStaysForeignThoughItsResultWasFetched(t *testing.T) {
	sh := newShelf(t)
	sh.write("harmless", "for i in 1 2; do bobr-cache echo $i; done")
	const unasked = `cd work; rm -f ../unasked; bobr-cache sh -c 'echo new > ../unasked'`
	sh.publish("mkdir work; bobr-cache all sh harmless; (" + unasked + ")")
	sh.expect("remote_hits=2", "bobr-cache all sh harmless")
	sh.Run("bobr-import --from repo --trusted-key key.pub --all --mappings")
	sh.expect("misses=1", "BOBR_PROVIDERS=; "+unasked)
	sh.expect("hits=1", "BOBR_PROVIDERS=; "+unasked)
}

func TestWhyComparesWithTheProvidersEntry(t *testing.T) {
	sh := newShelf(t)
	const step = `rm -f out; bobr-cache sh -c 'cat in > out' `
	sh.publish("echo 1 > in; export MODE=hunter2; " + step + "fast hunter3; " + step + "quite another command")
	for change, want := range map[string]string{
		"export MODE=slow; " + step + "fast hunter3":                 `^the variable MODE changed$`,
		"export MODE=hunter2; " + step + "slow hunter3":              `^the argument slow was added\nthe arguments are without 1 that`,
		"export MODE=hunter2; echo 2 > in; " + step + "fast hunter3": `^the input file in changed$`,
	} {
		expectMatch(t, change, sh.Run(`rm -rf "$BOBR_HOME"; echo 1 > in; `+change+"; bobr-realize why out --field cause"), want)
	}
	sh.Run(`bobr-import --store all --from repo --trusted-key key.pub --all; grep -rq MODE all/objects; ! grep -rq hunter all/objects`)
}
