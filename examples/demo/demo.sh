#!/bin/sh
# A tour of both halves of bobr, in a scratch directory with a home of its own.
set -eu

source=$(cd "$(dirname "$0")/../.." && pwd)

if ! command -v cc >/dev/null; then
	echo 'demo.sh: the tour builds a small C program, so it needs a C compiler as cc' >&2
	exit 1
fi

# The tour runs under a chat server on loopback. Its two models only read out replies.jsonl,
# and it prints its counts at the end. $BOBR_DEMO_CHAT may name that server, already built.
if [ "${1-}" != --under-server ]; then
	scratch=$(mktemp -d)
	trap 'rm -rf "$scratch"' EXIT
	[ -n "${BOBR_DEMO_CHAT-}" ] || go build -C "$source" -o "$scratch/chat" ./scripts/dev/chat
	cd "$scratch"
	"${BOBR_DEMO_CHAT:-./chat}" -stats -replies "$source/examples/demo/replies.jsonl" "$source/examples/demo/demo.sh" --under-server 2>&1
	exit
fi

cp "$source"/examples/demo/*.[ch] "$source/examples/demo/Makefile" "$source/examples/demo/sums.txt" .
unset MAKEFLAGS MAKELEVEL BOBR_STORE BOBR_STORAGE BOBR_CATALOG BOBR_PROVIDERS
export BOBR_HOME="$PWD/home" PATH="$source/bin:$source/scripts:$PATH"

say() { printf '\n## %s\n' "$1"; }

run() {
	printf '$ %s\n' "$1"
	eval "$1" 2>&1
}

table='./answer < sums.txt > sums.csv'
evaluate='bobr eval sums.csv --input question --expected answer'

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

say 'One line evaluates a model on the table that the program prints'
run "$table"
run "$evaluate --model small --score number --price 0.15,0.60 --run-name small --table"
run 'bobr runplan results small --status failed --table'

say 'Another scorer takes the same replies, with no call'
run "$evaluate --outputs-from small --score exact --field score.mean"

say 'A second model, and whether it is really better'
run "$evaluate --model large --score number --run-name large --field score.mean"
run 'bobr runplan compare small large --table'

say 'After one question is edited, only that case is asked again'
run "sed 's|7 / 2|8 / 2|' sums.txt > edited && mv edited sums.txt"
run "$table"
run "$evaluate --model small --score number --reuse small --min-score 0.8 --table"

say 'The server counted 8 calls for each model, and 1 for the edit'
