package main

import (
	"fmt"
	"strings"
	"time"
)

const execMiss = "bobr-realize exec --out out -- sh -c 'echo $0 > out' $N"

// whileBusy runs a line while 1 GiB that another program wrote is still unflushed.
func whileBusy(line string) step {
	return step{run: line, before: "head -c 1G /dev/zero > $N/busy-$$", unsettled: true}
}

func buildShapes() []scenario {
	graphSteps := []step{
		plain("bobr-realize graph.json").named("`bobr-realize`, empty store"),
		plain("bobr-realize graph.json").named("`bobr-realize`, nothing to do"),
	}
	treeSteps := []step{
		plain("bobr-hash object $FILES"),
		plain("bobr-store add $FILES --name plain"),
		plain("bobr-store add --fs-tree $FILES --name tree"),
		plain("bobr-store root tree"),
		plain("bobr-store verify"),
		plain("cp -a $FILES $N/copy; sync -f $N").named("for comparison, `cp -a` and `sync -f`"),
	}
	return []scenario{{
		name: "chain", title: "A chain of builds, by depth", sizes: []int{1_000, 10_000}, steps: graphSteps,
		setup: func(l *lab, n int) { l.write("graph.json", layeredGraph(n, 1)) },
	}, {
		name: "diamonds", title: "Layers of 50 builds, each taking the whole layer below, by number of builds", sizes: []int{500, 5_000}, steps: graphSteps,
		setup: func(l *lab, n int) { l.write("graph.json", layeredGraph(n, 50)) },
	}, {
		name: "flat", title: "One directory, by number of small files", sizes: []int{20_000, 200_000}, mebibytes: 1_500, steps: treeSteps,
		setup: func(l *lab, n int) { l.files("flat", n, 100, nth) },
	}, {
		name: "deep", title: "Directories nested 500 deep, by number of small files", sizes: []int{1_000, 10_000}, steps: treeSteps,
		setup: func(l *lab, n int) {
			l.files("deep", n, 100, func(i int) string { return strings.Repeat("d/", i*500/n) + nth(i) })
		},
	}, {
		name: "huge", title: "Four large files, by MiB in all", sizes: []int{200, 2_000}, mebibytes: 2_500, steps: treeSteps,
		setup: func(l *lab, n int) {
			l.workload(fmt.Sprint("huge-", n), "mkdir $OUT; for i in 1 2 3 4; do head -c $((SIZE / 4))M /dev/urandom > $OUT/$i; done")
			l.vars["FILES"] = fmt.Sprint(*dataDir, "/huge-", n)
		},
	}, {
		name: "full", title: "A store that is already full, by number of fs-files", sizes: []int{100_000, 1_000_000},
		warm: "bobr-store ls > /dev/null; bobr-store du",
		setup: func(l *lab, n int) {
			l.files("flat", 20_000, 100, nth)
			l.vars["BOBR_STORE"] = fmt.Sprint(l.dir, "/store-", n)
			// Another owner makes other fs-files of the same bytes.
			l.sh(`cp -a $FILES files-$SIZE; for i in $(seq $((SIZE / 20000))); do
				chown -R $i files-$SIZE; bobr-store add --fs-tree --name tree$i files-$SIZE; done`)
		},
		steps: []step{
			plain(execMiss).named("`bobr-realize exec`, a miss"),
			plain("bobr-store ls"),
			plain("bobr-store du"),
			plain("bobr-store gc"),
		},
	}, {
		name: "make", title: "`make -j32` of `exec` steps, by number of steps", sizes: []int{100, 1_000},
		setup: func(l *lab, n int) {
			l.files("flat", n, 100, nth)
			l.write("Makefile", "all: $(patsubst %,%.out,$(wildcard n*[0-9]))\n%.out: %\n\t@bobr-realize exec -q --in $< --out $@ -- cp $< $@\n")
		},
		steps: []step{
			plain("make -j32 -C $N/src -f $HOME/Makefile").after("cp -a $FILES $N/src").named("all misses"),
			plain("make -j32 -C $N/src -f $HOME/Makefile").after("rm $N/src/*.out").named("all hits, outputs restored"),
		},
	}, {
		name: "busy", title: "Beside 1 GiB of another program's unflushed writes, by number of 4 KiB files", sizes: fileCounts[1:],
		setup: usualFiles,
		steps: []step{
			whileBusy(execMiss).named("`bobr-realize exec`, a miss"),
			whileBusy("bobr-store add --fs-tree $FILES").named("`bobr-store add --fs-tree`"),
		},
	}}
}

func caseShapes() []scenario {
	steps := []step{
		plain("bobr-hash dataset $CASES"),
		plain("bobr-ingest upload --stats $CASES > $N/dataset"),
		plain("bobr-runplan create --stats < $N/dataset"),
	}
	ofShape := func(s shape, title string, largest int) scenario {
		return scenario{
			name: s.name, title: title + ", by number of cases", sizes: []int{largest / 10, largest}, steps: steps,
			setup: func(l *lab, n int) { l.cases(s, n) },
		}
	}
	many := ofShape(prose, "Cases of 1 KB", 2_000_000)
	many.mebibytes = 5_000
	return []scenario{
		many,
		ofShape(tiny, "Cases of 100 bytes", 1_000_000),
		ofShape(massive, "Cases of 1 MiB", 200),
		ofShape(numbers, "Cases that are mostly numbers", 100_000),
		ofShape(escapes, "Cases that are mostly escapes", 100_000),
		ofShape(manyKeys, "Cases with 10,000 keys", 500),
		{
			name: "gates", title: "A profile with 64 gates, by number of cases", sizes: caseCounts[1:],
			setup: func(l *lab, n int) {
				l.cases(prose, n)
				l.scorer()
				l.write("profile.json", gateProfile())
			},
			steps: []step{
				plain("bobr-runplan create --stats --profile profile.json --name run < $N/dataset").after("bobr-ingest $CASES > $N/dataset"),
				plain("bobr-runplan work --stats run -- ./score"),
			},
		}, {
			name: "chunks", title: "Claiming, by number of chunks", sizes: []int{20, 2_000, 20_000},
			setup: func(l *lab, n int) { l.cases(tiny, n) },
			steps: []step{
				plain("bobr-runplan claim --stats run").after("bobr-ingest $CASES | bobr-runplan --name run --chunk-size 1"),
			},
		}, {
			name: "catalog", title: "A catalog that is already full, by number of datasets and of runs", sizes: []int{1_000, 10_000},
			setup: func(l *lab, _ int) {
				l.records("jsonl", 10)
				l.sh(`export BOBR_HOME=$HOME/full; have=$(bobr-ingest list | wc -l)
					seq $((have + 1)) $SIZE | xargs -P 4 -I @ bobr-ingest $RECORDS --input question --name set@ | bobr-runplan > /dev/null`)
			},
			steps: []step{
				plain("bobr-ingest upload --stats $RECORDS --input question --name ${N##*/} > $N/dataset").after("ln -s $HOME/full $BOBR_HOME"),
				plain("bobr-runplan create --stats < $N/dataset"),
				plain("bobr-ingest status --stats set500"),
				plain("bobr-ingest list --stats"),
				plain("bobr-runplan list --stats"),
			},
		}, {
			name: "far", title: "S3 50 ms away, with PostgreSQL, by number of 1 KB cases", sizes: []int{5_000, 50_000},
			setup: func(l *lab, n int) {
				l.cases(prose, n)
				l.scorer()
				l.bucket(50 * time.Millisecond)
				l.postgres()
				l.vars["BOBR_CATALOG"] = l.vars["DATABASE"]
			},
			steps: []step{
				steps[1].after(emptyCatalog),
				plain("bobr-runplan create --stats --name run < $N/dataset"),
				plain("bobr-ingest cat --stats < $N/dataset"),
				plain("bobr-runplan work --stats run -- ./score"),
			},
		},
	}
}
