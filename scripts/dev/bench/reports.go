package main

import (
	"fmt"
	"math/rand/v2"
)

// grouped cases are short, and each has one of 38 topics and one of 100,000 passages.
var grouped = shape{"grouped", func(r *rand.Rand) string {
	return fmt.Sprintf(`"input":"%s","expected":"%d","metadata":{"topic":"topic %d","passage":%d}`,
		escape(sentence(r, 100)), r.IntN(1000), r.IntN(38), r.IntN(100_000))
}}

// chanceScorer is right seven times in ten, for other cases with each seed.
const chanceScorer = `BEGIN { FS = "\""; srand(seed + ENVIRON["BOBR_CHUNK_INDEX"]) }
{ print "{\"case_id\":\"" $8 "\",\"value\":" (rand() < 0.7) "}" }`

// reportVerbs reads two finished runs, which every pass shares. The first step is the measure of the next three.
func reportVerbs() scenario {
	read := func(arguments string) step {
		return step{label: "`bobr-runplan " + arguments + "`", run: "env BOBR_HOME=$RUNS bobr-runplan " + arguments + " --stats"}
	}
	return scenario{
		name: "reports", title: "Reports, by number of results", sizes: []int{200_000, 2_000_000},
		warm: "cat $RUNS/catalog.db > /dev/null",
		setup: func(l *lab, n int) {
			l.cases(grouped, n)
			l.write("chance.awk", chanceScorer)
			l.vars["RUNS"] = fmt.Sprint(l.dir, "/runs-", n)
			l.sh(`export BOBR_HOME=$RUNS; bobr-ingest $CASES > dataset
				bobr-runplan --name a < dataset | bobr-runplan work --jobs 2 -- awk -v seed=0 -f chance.awk
				bobr-runplan --name b < dataset | bobr-runplan work --jobs 2 -- awk -v seed=100000 -f chance.awk`)
		},
		steps: []step{
			read("results a"),
			read("report a --by topic"),
			read("report a --cluster passage"),
			read("compare a b"),
			read("report a --by topic --format html"),
			read("results a --format parquet"),
		},
	}
}
