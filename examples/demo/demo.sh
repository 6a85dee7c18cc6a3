#!/bin/sh
# A tour of both halves of bobr, in a scratch directory with a home of its own.
set -eu

source=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp "$source"/examples/demo/*.[ch] "$source/examples/demo/Makefile" "$source/examples/demo/sums.txt" .
cp "$source/examples/shell-scorer/score.sh" .
unset MAKEFLAGS MAKELEVEL BOBR_STORE BOBR_STORAGE BOBR_CATALOG BOBR_PROVIDERS
export BOBR_HOME="$scratch/home" PATH="$source/bin:$PATH"

say() { printf '\n## %s\n' "$1"; }

run() {
	printf '$ %s\n' "$1"
	eval "$1" 2>&1
}

publish='./answer < sums.txt | bobr-ingest --name sums --input-format csv --input question --expected answer'
score='tee -a evaluated | ./score.sh'

say 'An unmodified Makefile: a cold build compiles twice and links'
run 'bobr-cache make'
run 'bobr-cache stats --field misses'

say 'After a clean, all three steps are hits'
run 'make -s clean && bobr-cache make'
run 'bobr-cache stats --field hits'

say 'A new comment recompiles one file; its object is unchanged, so the link is a hit'
run "echo '/* Fractions are allowed. */' >> calculate.c"
run 'make -s clean && bobr-cache make'
run 'bobr-cache stats --field misses'
run 'bobr-realize why calculate.o --field cause'

say 'The table that the program prints becomes a dataset, with a run plan'
run "$publish --field case_count"
run 'bobr-runplan sums --name first --min-score 0.8 --field status'

say 'Any command can work the plan; this calculator knows only whole numbers'
run "bobr-runplan work first -- sh -c '$score' | bobr-runplan report --table"
run 'wc -l < evaluated && rm evaluated'

say 'After one question is edited, a second run evaluates that case alone'
run "sed 's|7 / 2|8 / 2|' sums.txt > edited && mv edited sums.txt"
run "$publish | bobr-runplan --name second --min-score 0.8 --reuse first --field status"
run "bobr-runplan work second -- sh -c '$score' | bobr-runplan report --table"
run 'wc -l < evaluated'
