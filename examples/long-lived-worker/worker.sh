#!/bin/sh
# A worker that stays alive from chunk to chunk, as one with a model in memory would.
# usage: worker.sh RUN
set -eu
run=$1

scratch=$(mktemp -d)
lease='' heart=''
finish() {
	[ -z "$heart" ] || kill "$heart" 2>/dev/null || true
	# A chunk that is given back is free at once, and loses no recovery.
	[ -z "$lease" ] || bobr-runplan release "$lease" >/dev/null 2>&1 || true
	rm -rf "$scratch"
}
trap finish EXIT
trap 'exit 130' INT TERM

# This stands for the slow set-up that is done only once.
echo 'loading the model' >&2
evaluate() { "$(dirname "$0")/../shell-scorer/score.sh"; }

# patiently repeats a step for as long as it exits 75, so that an outage costs no results.
patiently() {
	while :; do
		"$@" && return
		code=$?
		[ $code = 75 ] || return $code
		sleep 5
	done
}

while lease=$(patiently bobr-runplan claim "$run" --wait --field lease_token 2>"$scratch/why"); do
	while sleep 15 && patiently bobr-runplan heartbeat "$lease"; do :; done >/dev/null 2>&1 &
	heart=$!

	status=0
	{ bobr-runplan cases "$lease" >"$scratch/cases" &&
		evaluate <"$scratch/cases" >"$scratch/results" &&
		patiently bobr-runplan settle "$lease" "$scratch/results"; } || status=$?
	case $status in
	0) ;;
	75) bobr-runplan release "$lease" || true ;;
	*) bobr-runplan release --failed "$lease" || true ;;
	esac
	kill "$heart" 2>/dev/null || true
	lease='' heart=''
done

# claim fails once the run has ended; any other reason is worth showing.
[ "$(bobr-runplan status "$run" --field status)" = completed ] || {
	cat "$scratch/why" >&2
	exit 1
}
