package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	graphNodes    = 10_000
	sandboxBuilds = 1_000
	usualCases    = 200_000
)

func comparisons() []comparison {
	return slices.Concat(
		hashRows(), graphRows(), []comparison{cacheHitRow()}, buildRows(), caseRows(), treeRows(), serviceRows(),
		[]comparison{workRow(), verifyRow()}, startRows(), convertRows(),
		cacheRows(), teamRows(), []comparison{pushRow()}, evaluationRows(),
	)
}

func hashRows() []comparison {
	nixHash := side{run: "nix hash path $W/tree"}
	return []comparison{{
		id: "1", work: "`bobr-hash` of **tree**", peerName: "`nix hash path`", target: 2, runs: 11,
		setup: (*lab).tree, ours: side{run: "bobr-hash $W/tree"}, peer: nixHash,
	}, {
		id: "2", work: "`bobr-hash` of one 1 GiB file", peerName: "`nix hash path`", target: 1,
		setup: func(l *lab) { l.workload("huge", "head -c 1073741824 /dev/urandom > $OUT") },
		ours:  side{run: "bobr-hash $W/huge"}, peer: side{run: "nix hash path $W/huge"},
		floor: floor{"SHA-256 with no reading takes", "sha256/main.go"},
	}, {
		id: "3", work: "`pin` of **tree**, unchanged", peerName: "`nix hash path`", target: 6, runs: 11,
		caveat: "the peer reads every byte, `pin` one `stat` a file",
		setup: func(l *lab) {
			l.tree()
			l.sh(`echo "{goals: [t], nodes: {t: {tag: Source, origin: {tag: Path, path: '$W/tree'}}}}" > bobr.yaml; sleep 2`)
		},
		ours: side{run: "bobr-hash pin bobr.yaml"}, peer: nixHash,
	}}
}

func buildRows() []comparison {
	smallC := func(l *lab) {
		l.sh(`printf '#include <stdio.h>\nint main(void) { return puts("hello") < 0; }\n' > main.c; sleep 2`)
	}
	hit := side{run: "bobr-realize exec --in main.c --out main.o -- cc -O2 -c main.c -o main.o"}
	ccache := side{run: "ccache cc -O2 -c main.c -o peer.o"}
	return []comparison{{
		id: "6e", work: "`exec` hit on one small C file", peerName: "`ccache` hit", target: 1.0 / 3, runs: 201,
		setup: smallC, ours: hit, peer: ccache, floor: realizeFloor,
	}, {
		id: "6r", work: "the same, with a remote provider configured", peerName: "`ccache` hit", target: 1.0 / 3, runs: 201,
		setup: func(l *lab) {
			smallC(l)
			l.sh(hit.run + "; " + keygen)
			l.write("providers.json", fmt.Sprintf(providersFile, l.serveFiles("repo", 0), l.dir))
			l.vars["BOBR_PROVIDERS"] = "providers.json"
		},
		ours: hit, peer: ccache,
	}}
}

func caseRows() []comparison {
	jq := side{run: "jq -cS . $CASES"}
	cases := func(l *lab) { l.cases(prose, usualCases) }
	ingested := func(l *lab) {
		cases(l)
		l.sh("bobr-ingest $CASES > dataset")
		l.vars["DATASET"] = l.sh("bobr-ingest status --field id < dataset")
	}
	return []comparison{{
		id: "7", work: "`bobr-hash dataset` of **cases**", peerName: "`jq -cS .`", target: 12, runs: 3,
		caveat: "jq only sorts and prints", setup: cases, ours: side{run: "bobr-hash dataset $CASES"}, peer: jq,
	}, {
		id: "7b", work: "the same, with AVX-512 switched off", peerName: "`jq -cS .`", target: 12, runs: 3,
		setup: func(l *lab) {
			cases(l)
			l.vars["BLAKE3_DISABLE_AVX512"] = "1"
		},
		ours: side{run: "bobr-hash dataset $CASES"}, peer: jq,
	}, {
		id: "8", work: "`bobr-ingest` of **cases**, embedded defaults", peerName: "`psql \\copy` into `jsonb`", target: 2,
		setup: func(l *lab) {
			cases(l)
			l.postgres()
			l.write("copy.sql", fmt.Sprintf(`\copy cases from '%s' with (format csv, quote e'\x01', delimiter e'\x02')`, l.vars["CASES"]))
		},
		ours: side{run: "BOBR_HOME=$N bobr-ingest $CASES"},
		peer: side{before: `psql -qX "$DATABASE" -c 'drop table if exists cases' -c 'create table cases (doc jsonb)' -c checkpoint`, run: `psql -qX "$DATABASE" -v ON_ERROR_STOP=1 -f copy.sql`},
	}, {
		id: "9a", work: "`bobr-runplan create` on **cases**", peerName: "`jq -cS .`", target: 10, runs: 3,
		setup: ingested, ours: side{run: "bobr-runplan create $DATASET"}, peer: jq,
	}, {
		id: "9b", work: "`bobr-ingest cat` of **cases**", peerName: "`jq -cS .`", target: 10, runs: 3,
		setup: ingested, ours: side{run: "bobr-ingest cat $DATASET"}, peer: jq,
	}}
}

// committed puts the tree in the store "from" and the OSTree repository "ostree".
func committed(mode string) func(*lab) {
	return func(l *lab) {
		l.tree()
		l.vars["TREE"] = l.sh("bobr-store add --store from --fs-tree --name tree --field object_hash $W/tree")
		l.sh("ostree init --repo=ostree --mode=" + mode + "; ostree commit --repo=ostree -b tree $W/tree")
	}
}

func treeRows() []comparison {
	const ostreeInit = "ostree init --repo=$N --mode=bare"
	return []comparison{{
		id: "10", work: "`bobr-store add --fs-tree` of **tree**", peerName: "`ostree commit`, bare", target: 2,
		setup: (*lab).tree,
		ours:  side{run: "bobr-store add --store $N --fs-tree $W/tree"},
		peer:  side{before: ostreeInit, run: "ostree commit --repo=$N -b tree $W/tree"},
	}, {
		id: "11", work: "`bobr-store root` of **tree**", peerName: "`ostree checkout -H`", target: 2, runs: 21,
		caveat: "only bobr flushes",
		setup:  committed("bare"),
		ours:   side{before: "[ ! -e from/fs-trees/$TREE ] || mv from/fs-trees/$TREE $N", run: "bobr-store root --store from $TREE"},
		peer:   side{run: "ostree checkout --repo=ostree -H tree $N/tree"},
	}, {
		id: "12", work: "1,000 one-line `Sandbox` builds, 2 jobs", peerName: "`nix-build`, sandbox on", target: 4.5, runs: 3,
		setup: func(l *lab) {
			l.sandboxGraph(sandboxBuilds)
			l.write("default.nix", nixGraph(sandboxBuilds))
		},
		ours: side{run: "bobr-realize --store $N --jobs 2 sandbox.json"},
		peer: side{run: "nix-build --store $N --option sandbox true --max-jobs 2 --no-out-link default.nix"},
	}, {
		id: "13", work: "`bobr-import --transfer hardlink` of **tree**", peerName: "`ostree pull-local --untrusted`", target: 2,
		setup: committed("bare"),
		ours:  side{run: "bobr-import --store $N --from from --transfer hardlink $TREE"},
		peer:  side{before: ostreeInit, run: "ostree pull-local --repo=$N --untrusted ostree tree"},
	}, {
		id: "14", work: "`bobr-import` of **tree** over loopback HTTP", peerName: "`ostree pull`", target: 4, runs: 7,
		setup: func(l *lab) {
			committed("archive")(l)
			l.vars["URL"], l.vars["PEER_URL"] = l.serveFiles("repo", 0), l.serveFiles("ostree", 0)
			l.sh(keygen + "; bobr-repo init --repository repo; " + push + " --store from tree")
		},
		ours: side{run: importRemote + " --store $N $TREE"},
		peer: side{before: ostreeInit + "; ostree remote add --repo=$N --no-gpg-verify origin $PEER_URL", run: "ostree pull --repo=$N origin tree"},
		counts: func(_ *lab, u usage) string {
			return fmt.Sprintf("%d requests (target: at most 40)", u.Stats["repository_requests"])
		},
	}}
}

func serviceRows() []comparison {
	const ingestAndPlan = "bobr-ingest --stats $CASES > $N/dataset; bobr-runplan --stats < $N/dataset"
	const walPosition = `psql -qXAt "$DATABASE" -c "select pg_current_wal_insert_lsn() - '0/0'"`
	return []comparison{{
		id: "15", work: "`bobr-ingest` of **cases** to S3, 20 ms away", peerName: "the same with `--concurrency 4`", target: 5, runs: 3,
		caveat: "the server and the delaying proxy share the cores",
		setup: func(l *lab) {
			l.cases(prose, usualCases)
			l.bucket(20 * time.Millisecond)
		},
		ours: side{run: "BOBR_HOME=$N bobr-ingest $CASES"}, peer: side{run: "BOBR_HOME=$N bobr-ingest --concurrency 4 $CASES"},
	}, {
		id: "16", work: "50,000 cases: ingest, plan and activate on PostgreSQL and S3", peerName: "the same on the embedded defaults", runs: 3,
		setup: func(l *lab) {
			l.cases(prose, 50_000)
			l.bucket(0)
			l.postgres()
		},
		ours: side{before: emptyCatalog + walPosition + " > wal", run: `export BOBR_CATALOG="$DATABASE"; ` + ingestAndPlan},
		peer: side{run: "export BOBR_HOME=$N BOBR_STORAGE=; " + ingestAndPlan},
		counts: func(l *lab, u usage) string {
			wal := l.sh(`echo $((($(` + walPosition + `) - $(cat wal)) / 1024))`)
			l.sh(emptyCatalog)
			ingest := l.inspect(`bobr-ingest --stats --catalog "$DATABASE" $CASES`).Stats
			return fmt.Sprintf("%d statements (target: at most 300), %d rows, %s KiB of WAL; ingestion makes %d PUTs and %d GETs for 505 objects and the probe, with %d retries",
				u.Stats["sql_statements"], u.Stats["sql_rows_inserted"], wal, ingest["object_puts"], ingest["object_gets"], ingest["object_retries"])
		},
	}}
}

func workRow() comparison {
	return comparison{
		id: "17", work: "`bobr-runplan work` on **cases**, a one-line awk scorer", peerName: "`split --lines 100 --filter`", target: 0.5, runs: 3,
		caveat: "split verifies and records nothing",
		setup: func(l *lab) {
			l.cases(prose, usualCases)
			l.scorer()
			l.sh("bobr-ingest $CASES > dataset; bobr-runplan < dataset | bobr-runplan work --jobs 1 -- sh -c 'tee -a lines | ./score'")
		},
		ours: side{before: "bobr-runplan --name timed < dataset", run: "bobr-runplan work timed --jobs 1 -- ./score"},
		peer: side{run: "split --lines 100 --filter ./score lines"},
	}
}

func verifyRow() comparison {
	return comparison{
		id: "18", work: "`bobr-store verify` of **tree**", peerName: "`ostree fsck`", target: 2,
		setup: committed("bare"), ours: side{run: "bobr-store verify --store from"}, peer: side{run: "ostree fsck --repo=ostree"},
	}
}

// startFloor links the libraries that a binary needs, and nothing of bobr.
func startFloor(libraries ...string) floor {
	return floor{"starting its libraries takes", "floor/" + strings.Join(append(libraries, "main.go"), ".go floor/")}
}

var realizeFloor = startFloor("s3", "zstd", "cose", "sources")

func startRows() (rows []comparison) {
	floors := map[string]floor{
		"realize": realizeFloor, "import": startFloor("s3", "zstd", "cose"), "repo": startFloor("s3", "zstd", "cose"),
		"ingest": startFloor("s3", "zstd", "catalog", "parquet", "xlsx"), "runplan": startFloor("s3", "catalog", "parquet"),
	}
	for i, program := range []string{"hash", "realize", "import", "store", "repo", "ingest", "runplan", "cache", "ask", "score"} {
		rows = append(rows, comparison{
			id: fmt.Sprintf("19%c", 'a'+i), work: "`bobr-" + program + " --version`", peerName: "an empty Go program", target: 1.0 / 6, runs: 501,
			// Both are linked now: how a file came into the page cache changes its start by a tenth.
			setup: func(l *lab) {
				l.compile("empty", "empty/main.go")
				l.compile("bobr-"+program, "$SOURCE/cmd/bobr-"+program)
				l.sh("cp $SOURCE/bin/bobr-cache-verbs .") // which bobr-cache runs for --version
			},
			ours: side{run: "$HOME/bobr-" + program + " --version"}, peer: side{run: "$HOME/empty"}, floor: floors[program],
		})
	}
	return rows
}

func convertRows() (rows []comparison) {
	for i, format := range []string{"jsonl", "csv", "parquet", "json"} {
		ours := side{run: "BOBR_HOME=$N bobr-ingest --input question --expected answer $RECORDS"}
		work := "converting and ingesting **records** as " + format
		rows = append(rows, comparison{
			id: fmt.Sprintf("20%c", 'a'+i), work: work, peerName: "ingesting them in native form", target: 1 / 1.5,
			setup: func(l *lab) {
				l.records(format, usualCases)
				l.sh("bobr-ingest convert --input question --expected answer $RECORDS > native.jsonl")
			},
			ours: ours, peer: side{run: "BOBR_HOME=$N bobr-ingest native.jsonl"},
		}, comparison{
			id: fmt.Sprintf("21%c", 'a'+i), work: work, peerName: "Hugging Face `datasets`, loading", target: 1, runs: 3,
			caveat: "the peer's time includes starting Python; it hashes and flushes nothing",
			setup: func(l *lab) {
				l.records(format, usualCases)
				l.python()
				l.write("load.py", "import sys, datasets\nkind = sys.argv[1].rsplit('.', 1)[1].replace('jsonl', 'json')\n"+
					fmt.Sprintf("assert len(datasets.load_dataset(kind, data_files=sys.argv[1], split='train')) == %d\n", usualCases))
			},
			ours: ours, peer: side{run: "HF_HOME=$N HF_HUB_OFFLINE=1 HF_DATASETS_OFFLINE=1 $BOBR_BENCH_PYTHON load.py $RECORDS"},
		})
	}
	slices.SortStableFunc(rows, func(a, b comparison) int { return int(a.id[1]) - int(b.id[1]) })
	return rows
}
