package main

import (
	"slices"
	"strings"
	"time"
)

func scenarios() []scenario {
	return slices.Concat([]scenario{cacheShapes(), storeVerbs(), realizeVerbs(), shareVerbs(), datasetVerbs(), runVerbs(), reportVerbs()}, evaluationScenarios(), buildShapes(), caseShapes())
}

// plain is a step that its own first words describe.
func plain(line string) step {
	words := strings.Fields(line)
	end := slices.IndexFunc(words, func(word string) bool { return strings.ContainsAny(word, "$<>|") || word == "--stats" })
	if end < 0 {
		end = len(words)
	}
	return step{label: "`" + strings.Join(words[:end], " ") + "`", run: line}
}

func (s step) named(label string) step { s.label = label; return s }
func (s step) after(line string) step  { s.before = line; return s }

var fileCounts = []int{10, 2_000, 20_000}

func usualFiles(l *lab, n int) { l.files("files", n, 4096, inFolders) }

func storeVerbs() scenario {
	return scenario{
		name: "store", title: "Hashing and the store, by number of 4 KiB files", sizes: fileCounts,
		setup: func(l *lab, n int) {
			usualFiles(l, n)
			l.sh("tar -cf files.tar -C $FILES .")
		},
		steps: []step{
			plain("bobr-hash object $FILES"),
			plain("bobr-hash tar files.tar"),
			plain("bobr-hash bytes files.tar"),
			plain("bobr-store add $FILES --name plain"),
			plain("bobr-store add --fs-tree $FILES --name tree"),
			plain("bobr-store ls"),
			plain("bobr-store show tree"),
			plain("bobr-store cat tree/d0/d0/f1"),
			plain("bobr-store diff plain tree"),
			plain("bobr-store checkout plain --to $N/out").named("`bobr-store checkout`"),
			plain("bobr-store root tree"),
			plain("bobr-store verify"),
			plain("bobr-store du"),
			plain("bobr-store new-run"),
			plain("bobr-maintain.sh"),
			plain("bobr-store keep --remove tree plain"),
			plain("bobr-store gc --min-age 0s").named("`bobr-store gc`, removing all"),
		},
	}
}

func realizeVerbs() scenario {
	return scenario{
		name: "realize", title: "Builds, by number of nodes", sizes: []int{10, 1_000, 10_000},
		setup: func(l *lab, n int) {
			l.write("graph.json", wideGraph(n))
			l.write("recipe.json", strings.Replace(wideGraph(n), `"schema":"bobr-request-v6",`, "", 1))
			l.sh(`sed 's/"n0\\n"/"edited"/' graph.json > edited.json`)
		},
		steps: []step{
			plain("bobr-hash pin recipe.json"),
			plain("bobr-hash keys graph.json"),
			plain("bobr-realize --dry-run graph.json"),
			plain("bobr-realize graph.json").named("`bobr-realize`, empty store"),
			plain("bobr-realize graph.json").named("`bobr-realize`, nothing to do"),
			plain("bobr-realize edited.json").named("`bobr-realize`, one node edited"),
			plain("bobr-realize why all"),
			plain("bobr-realize --check graph.json"),
			plain("bobr-build.sh recipe.json"),
			plain("bobr-store runs"),
			plain("bobr-store ls --mappings"),
			plain("bobr-store gc"),
		},
	}
}

func shareVerbs() scenario {
	const repository = " --repository repo --trusted-key key.pub"
	return scenario{
		name: "share", title: "Sharing, by number of 4 KiB files", sizes: fileCounts,
		setup: func(l *lab, n int) {
			usualFiles(l, n)
			l.vars["URL"], l.vars["FAR"] = l.serveFiles("repo", 0), l.serveFiles("repo", 50*time.Millisecond)
			l.sh(`cp -a $FILES edited-$SIZE; for f in edited-$SIZE/d0/d0/f?; do echo >> $f; done
				bobr-store add --store from-$SIZE --fs-tree --name tree --field object_hash $FILES > tree
				bobr-store add --store from-$SIZE --fs-tree --name edited --field object_hash edited-$SIZE > edited`)
		},
		steps: []step{
			plain(keygen).after("for old in key key.pub repo; do [ ! -e $old ] || mv $old $N; done"),
			plain("bobr-repo init --repository repo").named("`bobr-repo init`"),
			plain("bobr-repo prepare --stats --store from-$SIZE --output $N/candidate tree" + repository),
			plain("bobr-repo publish --stats --candidate $N/candidate --signing-key key --yes" + repository),
			plain("bobr-repo status --stats" + repository),
			plain("bobr-import --store $N/copy --from from-$SIZE < tree").named("`bobr-import` from a store"),
			plain(importRemote + " < tree").named("`bobr-import` over HTTP"),
			plain(strings.Replace(importRemote, "$URL", "$FAR", 1) + " --store $N/far < tree").named("the same, 50 ms away"),
			plain(push + " --store from-$SIZE edited").named("`bobr-push.sh`, ten files changed"),
			plain(importRemote + " < edited").named("`bobr-import` of that change"),
			plain("bobr-repo gc --stats" + repository),
		},
	}
}

var caseCounts = []int{10, 20_000, 200_000}

func datasetVerbs() scenario {
	const mapping = " $RECORDS --input question --expected answer"
	return scenario{
		name: "datasets", title: "Datasets, by number of 1 KB cases", sizes: caseCounts,
		setup: func(l *lab, n int) {
			l.cases(prose, n)
			l.records("csv", n)
			l.sh("sed 2d $CASES > edited.jsonl")
			l.vars["UPLOAD"] = "00000000-0000-4000-a000-000000000001"
		},
		steps: []step{
			plain("bobr-hash dataset $CASES"),
			plain("bobr-hash cases $CASES"),
			plain("bobr-ingest check $CASES"),
			plain("bobr-ingest convert" + mapping).named("`bobr-ingest convert`, CSV"),
			plain("bobr-ingest upload --stats $CASES > $N/dataset"),
			plain("bobr-ingest upload --stats $CASES").named("the same again"),
			plain("bobr-ingest resume --stats $(cat $N/id) $CASES").after("bobr-ingest status --field id < $N/dataset > $N/id").named("`bobr-ingest resume`, already finished"),
			plain("bobr-ingest cat --stats < $N/dataset"),
			plain("bobr-ingest verify --stats < $N/dataset"),
			plain("bobr-ingest sample --stats --count 5 --seed 1 < $N/dataset"),
			plain("bobr-ingest diff --stats $(cat $N/id) edited.jsonl"),
			plain("bobr-ingest status --stats < $N/dataset"),
			plain("bobr-ingest list --stats"),
			// A file where the batches belong stops the upload, which leaves one to abort.
			plain("bobr-ingest abort --stats $UPLOAD").after("echo > $BOBR_HOME/blobs/uploads/$UPLOAD; ! bobr-ingest edited.jsonl --upload-id $UPLOAD"),
			plain("bobr-ingest expire --stats"),
			plain("bobr-ingest cleanup --all --stats"),
		},
	}
}

func runVerbs() scenario {
	const claim = "bobr-runplan claim --stats steps > $N/lease"
	return scenario{
		name: "runs", title: "Runs, by number of 1 KB cases", sizes: caseCounts,
		setup: func(l *lab, n int) {
			l.cases(prose, n)
			l.scorer()
		},
		steps: []step{
			plain("bobr-runplan create --stats --name first < $N/dataset").after("bobr-ingest $CASES > $N/dataset"),
			plain("bobr-runplan chunks --stats first"),
			plain("bobr-runplan work --stats first -- ./score"),
			plain("bobr-runplan status --stats first"),
			plain("bobr-runplan report --stats first"),
			plain("bobr-runplan report --format junit --stats first"),
			plain("bobr-runplan results --stats first"),
			plain("bobr-runplan create --reuse first --stats --name second < $N/dataset"),
			plain("bobr-runplan work --stats second -- ./score").named("`bobr-runplan work`, all reused"),
			plain("bobr-runplan compare --stats first second"),
			plain("bobr-runplan activate --stats steps").after("bobr-runplan --prepare-only --name steps < $N/dataset"),
			plain(claim),
			plain("bobr-runplan heartbeat --stats < $N/lease"),
			plain("bobr-runplan cases --stats < $N/lease > $N/lines"),
			plain("bobr-runplan release --stats < $N/lease"),
			plain(`bobr-runplan settle --stats "$(cat $N/lease)" $N/results`).after(claim + " --field lease_token; ./score < $N/lines > $N/results"),
			plain("bobr-runplan cancel --stats cancelled").after("bobr-runplan --name cancelled < $N/dataset"),
			plain("bobr-runplan cleanup --all --stats"),
			plain("bobr-runplan list --stats"),
			plain("bobr-runplan export --stats first > $N/first.tar.zst"),
			plain("BOBR_HOME=$N/imported bobr-runplan import --stats $N/first.tar.zst").named("`bobr-runplan import`"),
			plain("bobr-runplan delete --yes --stats second"),
			plain("BOBR_HOME=$N/imported bobr-ingest delete --with-runs --yes --stats < $N/dataset").named("`bobr-ingest delete --with-runs`"),
			plain("BOBR_HOME=$N/eval bobr-eval.sh $CASES -- ./score").named("`bobr-eval.sh`"),
		},
	}
}
