//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"bobr/lib/testkit"
)

const smallProject = `
mkdir early late lib bin
echo '#define VALUE 1' > late/value.h
echo '#define OTHER 1' > late/one.h
echo '#define OTHER 2' > late/two.h
ln -s one.h late/other.h
ln -s late include
printf '#include "value.h"\n#include <other.h>\nint extra(void), part(void);\nint main(void) { int unused; return VALUE + OTHER + extra() + part(); }\n' > main.c
echo 'int part(void) { return 10; }' > part.c
echo 'int extra(void) { return 20; }' | gcc -xc -c -o extra.o - && ar rcD lib/libextra.a extra.o && rm extra.o
echo 'word 1' > words
touch flags settings
cat > Makefile <<'END'
CFLAGS = -Wall -MMD -Iearly -Iinclude $(shell cat flags)
all: app sorted
app: main.o libpart.a
	gcc -o $@ main.o -L. -Llib -lpart -lextra
libpart.a: $(patsubst %.c,%.o,$(wildcard part*.c))
	ar rcD $@ $^
%.o: %.c
	gcc $(CFLAGS) -c $<
sorted:
	@$(CACHE) sh -c 'sort words* > $@; echo "$$GREETING" >> log; cp words copy; cat $@'
END
`

// A change is a shell line, in which $N is a digit. Many keep a file's size and time.
var changes = []string{
	`edit late/value.h "s/VALUE ./VALUE $N/"`,
	`edit part*.c "s/return 1./return 1$N/"`,
	`edit words "s/word ./word $N/"`,
	`echo "#define VALUE $N" > early/value.h`,
	`echo "#define OTHER $N" > early/other.h`,
	`rm -f early/*`,
	`rm -f late/value.h`,
	`echo '#define VALUE 1' > late/value.h`,
	`mv part*.c next; mv next part$N.c`,
	`echo more > words$N`,
	`rm -f words?`,
	`ln -sf two.h late/other.h`,
	`ln -sf one.h late/other.h`,
	`ln -sfn early include`,
	`ln -sfn late include`,
	`echo "int extra(void) { return 2$N; }" | gcc -xc -c -o extra.o - && ar rcD lib/libextra.a extra.o && rm extra.o`,
	`echo "int extra(void) { return 3$N; }" | gcc -xc -shared -o lib/libextra.so -`,
	`rm -f lib/libextra.so`,
	`printf '#!/bin/sh\nexec /usr/bin/as --defsym mark=%s "$@"\n' $N > bin/as; chmod +x bin/as`,
	`cp /usr/bin/tac bin/sort`,
	`rm -f bin/*`,
	`echo "-O$((N % 3))" > flags`,
	`echo -g > flags`,
	`: > flags`,
	`echo "export GREETING=$N" >> settings`,
	`echo "export CPATH=late" >> settings`,
	`echo "umask 0$((N % 2 * 5 + 2))7" >> settings`,
	`echo "umask 002" >> settings`,
	`: > settings`,
	`chmod 6$((N % 2 * 4))0 words`,
	`chmod 600 *.o *.d sorted 2>/dev/null || true`,
}

const (
	editFunction = `edit() { [ ! -e "$1" ] || { touch -r "$1" ../stamp; sed "$2" "$1" > ../edited; cat ../edited > "$1"; touch -r ../stamp "$1"; }; }; `
	cleanProject = `rm -f *.[oad] app sorted log copy`
	buildProject = `PATH=$PWD/bin:$PATH; . ./settings; $1 make -kB CACHE=$1`
)

// Whatever changes, a build through the cache gives the files, modes, output and status of a plain one.
func TestCachedBuildsEqualPlainOnes(t *testing.T) {
	testkit.Program(t, "gcc")
	testkit.Program(t, "make")
	seeds, steps := uint64(3), 14
	if testkit.Soak() {
		seeds, steps = 12, 60
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			sh, random := newShell(t), rand.New(rand.NewPCG(seed, 0))
			sh.Run("mkdir cached; cd cached; " + smallProject)
			sh.Run("cp -a cached plain")
			var history []string
			for range steps {
				change := fmt.Sprintf("N=%d; %s", random.IntN(3), changes[random.IntN(len(changes))])
				if random.IntN(3) > 0 {
					change += "; " + cleanProject
				}
				history = append(history, change)
				// Each copy is built at the same path, since debug information names it.
				build := func(copyName, wrapper string) (result testkit.Result, files string) {
					sh.Run(`mv "$1" work; cd work; `+editFunction+change, copyName)
					result = sh.Try("cd work; "+buildProject, wrapper)
					return result, sh.Run(`cd work; `+snapshot+`; mv ../work "../$1"`, copyName)
				}
				want, wantFiles := build("plain", "")
				got, gotFiles := build("cached", "bobr-cache")
				if diff := cmp.Diff(want, got) + cmp.Diff(wantFiles, gotFiles); diff != "" {
					t.Fatalf("after\n%s\nthe cached build differs:\n%s", strings.Join(history, "\n"), diff)
				}
			}
			counts := sh.counts()
			t.Log(counts)
			if !strings.Contains(counts, "hits=") {
				t.Error("nothing was a hit, so nothing was compared")
			}
		})
	}
}
