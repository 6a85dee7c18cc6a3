//go:build linux

package main

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/google/go-cmp/cmp"

	"bobr/lib/testkit"
)

// project is a real C or C++ project, built in the directory "work" from its unmodified sources.
type project struct {
	name, source string
	needs        []string
	heavy        bool   // only under make soak
	configure    string // $B is "bobr-cache" or nothing, and $MAP a prefix map for the checkout
	build, clean string
	products     string // a find expression
	// bound is set if some products hold the checkout's name whatever the flags, as a run path does.
	bound bool
}

var projects = []project{
	{
		name: "Lua", source: "lua5.4", needs: []string{"make", "gcc"},
		build: `$B make -j2 linux`, clean: `make clean`, products: `-name '*.[oa]' -o -name lua -o -name luac`,
	},
	{
		name: "zlib", source: "zlib", needs: []string{"make", "gcc"},
		configure: `CFLAGS="-O1 -g $MAP" $B ./configure`, build: `$B make -j2`, clean: `make clean`,
		products: `-name '*.[oa]' -o -name '*.lo' -o -name 'libz.so*' -o -name 'example*' -o -name 'minigzip*'`,
	},
	{
		name: "cJSON with Make", source: "cjson", needs: []string{"make", "gcc", "cmake"},
		configure: `$B cmake -S . -B build -DCMAKE_C_FLAGS="-g $MAP" -DENABLE_CJSON_TEST=OFF -DENABLE_CJSON_UTILS=ON -DBUILD_SHARED_LIBS=OFF`,
		build:     `$B make -C build -j2`, clean: `make -C build clean`, products: `-path '*.dir/*' -name '*.[od]' -o -name '*.a'`,
	},
	{
		name: "cJSON with ninja", source: "cjson", needs: []string{"ninja", "gcc", "cmake"}, bound: true,
		configure: `$B cmake -G Ninja -S . -B build -DCMAKE_C_FLAGS="$MAP" -DENABLE_CUSTOM_COMPILER_FLAGS=OFF`,
		build:     `$B ninja -C build`, clean: `ninja -C build clean`, products: `-path './build/*' ! -path '*/CMakeFiles/3*' ( -name '*.[oa]' -o -perm -100 )`,
	},
	{
		name: "gzip", source: "gzip", needs: []string{"make", "gcc"}, heavy: true,
		configure: `$B ./configure CFLAGS="-O1 -g $MAP"`, build: `$B make -j2`, clean: `make clean`, products: `-name '*.[oa]' -o -name '*.Po' -o -name gzip -o -name config.h`,
	},
	{
		name: "googletest", source: "/usr/src/googletest", needs: []string{"ninja", "g++", "cmake"}, heavy: true,
		configure: `$B cmake -G Ninja -S . -B build -DCMAKE_CXX_FLAGS="$MAP"`,
		build:     `$B ninja -C build`, clean: `ninja -C build clean`, products: `-name '*.[oa]'`,
	},
}

func (p project) sourceDir(t *testing.T) string {
	dir := p.source
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(os.Getenv("BOBR_TEST_PROJECTS"), dir)
	}
	if _, err := os.Stat(dir); err != nil || !filepath.IsAbs(dir) {
		t.Skipf("the sources of %s are absent; run scripts/dev/projects.sh DIR and set BOBR_TEST_PROJECTS", p.name)
	}
	return dir
}

// After a clean every step is a hit, and every product equals a plain build's. The same holds in a second checkout.
func TestRealProjects(t *testing.T) {
	for i, p := range projects {
		if p.heavy && !testkit.Soak() {
			continue
		}
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			source := p.sourceDir(t)
			for _, program := range p.needs {
				testkit.Program(t, program)
			}
			sh := newShell(t)
			if i%2 == 1 && os.Geteuid() == 0 {
				sh.Shell = testkit.Nobody(t).NewShell(t, "bobr-cache", "bobr-store")
			}
			p.check(t, sh, source)
		})
	}
}

func (p project) check(t *testing.T, sh shell, source string) {
	in := func(dir, wrapper, script string) string {
		return sh.Run(`cd "$1"; B=$2 MAP=-ffile-prefix-map=$PWD=.; `+script, dir, wrapper)
	}
	checkOut := func(dir, wrapper string) {
		sh.Run(`rm -rf "$2"; cp -R --preserve=timestamps "$1" "$2"`, source, dir)
		in(dir, wrapper, p.configure)
		sh.counts()
	}
	products := func(dir string) string {
		return in(dir, "", `set -f; find . -type f \( `+regexp.MustCompile(`[()]`).ReplaceAllString(p.products, `\$0`)+` \) -printf '%m ' -exec sha256sum {} \; | sort -k3`)
	}
	plainProducts := func(dir string) string {
		checkOut(dir, "")
		in(dir, "", p.build)
		return products(dir)
	}
	build := func(dir, wantCounts, want string) {
		t.Helper()
		in(dir, "bobr-cache", p.build)
		if counts := sh.counts(); !regexp.MustCompile("^" + wantCounts + "$").MatchString(counts) {
			t.Errorf("%s: counted %q, want %q\n%s", dir, counts, wantCounts, lastNote(sh.home()))
		} else {
			t.Logf("%s: %s", dir, counts)
		}
		if diff := cmp.Diff(want, products(dir)); diff != "" || want == "" {
			t.Errorf("%s: the products differ from a plain build's:\n%s", dir, diff)
		}
	}

	want := plainProducts("first")
	checkOut("first", "bobr-cache")
	build("first", `(hits=\d+ )?misses=\d+`, want)
	in("first", "", p.clean)
	sh.counts()
	build("first", `hits=\d+`, want)

	const second = "a-second-checkout-with-a-longer-name"
	if p.configure != "" { // dependency files and run paths name the checkout
		want = plainProducts(second)
	}
	sh.Run("rm -r first")
	checkOut(second, "bobr-cache")
	if p.bound {
		build(second, `hits=\d+ misses=\d+`, want)
	} else {
		build(second, `hits=\d+`, want)
	}
	sh.Run("bobr-store verify")
}
