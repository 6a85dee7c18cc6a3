package main

import (
	"bufio"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
)

// cacheShapes gives the command cache commands that are large in one way each, and then a cache that is.
func cacheShapes() scenario {
	const (
		readFiles = "grep -rl a $FILES > found"
		link      = "gcc -o linked main.o @objects-$SIZE/list"
		generate  = "cp $LARGE large"
	)
	steps := cachedSteps("a command that reads N files", readFiles, "")
	steps = append(steps, cachedSteps("a link of N ÷ 20 objects", link, "rm -f linked")...)
	steps = append(steps, cachedSteps("`cp` of a file of 10 N KB", generate, "rm -f large")...)
	steps = append(steps,
		step{label: "storing 2 N entries of Go's", run: "bobr-cache gocacheprog < $PUTS"},
		step{label: "the link's hit beside them", before: "rm -f linked", run: "bobr-cache " + link},
		step{label: "`bobr-store gc --max-size`, removing all", run: "bobr-store gc --max-size 1K --min-age 0s"},
	)
	return scenario{
		name: "cache", title: "The command cache, by a size N", sizes: []int{10_000, 100_000}, steps: steps, mebibytes: 2048,
		warm: "find $FILES $LARGE $PUTS -type f -print0 | xargs -0 -P 2 cat > /dev/null",
		setup: func(l *lab, n int) {
			l.files("sources", n, 1024, inFolders)
			l.vars["PUTS"] = l.goPuts(2 * n)
			l.vars["LARGE"] = fmt.Sprint(l.dir, "/large-", n)
			l.sh(`head -c $((SIZE * 10000)) /dev/urandom > $LARGE
				echo 'int main(void) { return 0; }' > main.c; echo 'static int __attribute__((used)) f(void) { return 1; }' > part.c
				gcc -c main.c part.c; mkdir objects-$SIZE; seq -f objects-$SIZE/%g.o $((SIZE / 20)) > objects-$SIZE/list
				xargs -n 100 sh -c 'tee "$@" < part.o > /dev/null' sh < objects-$SIZE/list; sleep 2`)
		},
	}
}

func cachedSteps(what, line, clean string) []step {
	return []step{
		{label: what + ", without bobr", before: clean, run: line},
		{label: "the same, a miss", before: clean, run: "bobr-cache " + line},
		{label: "the same, a hit", before: clean, run: "bobr-cache " + line},
	}
}

// goPuts generates the go command's requests to store n small entries.
func (l *lab) goPuts(n int) string {
	return l.stream(fmt.Sprint("puts-", n), func(w *bufio.Writer, _ *rand.Rand) {
		for i := range n {
			body := fmt.Append(nil, "entry ", i)
			action := sha256.Sum256(body)
			writePut(w, i+1, action[:], body)
		}
	})
}
