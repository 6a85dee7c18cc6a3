#!/bin/sh
# From a dataset file and a command to a report.
set -eu

usage() {
	cat <<'END'
usage: bobr-eval.sh FILE... [OPTION...] -- COMMAND [ARG...]

Stores FILE as a dataset, plans a run, works it with COMMAND and prints the
report. After an interruption the same line goes on where it stopped.

  for the run     --profile, --min-score, --min-coverage, --chunk-size, --meta,
                  --reuse, --run-id, and --run-name NAME
  for the work    --jobs, --timeout, --lease, --max-recoveries
  for the report  --format, --field, --table
  for every step  --catalog, --storage, --quiet, --verbose, --stats

Any other option, such as --input or --expected, goes to bobr-ingest.
The exit status is 0 only if the run completed and passed.

example: bobr-eval.sh qa.jsonl --input question --expected answer -- ./score
END
}

# quote prints one word, with a space before it, as eval will read it back.
quote() {
	rest=$1
	printf " '"
	while :; do
		case $rest in
		*\'*) printf '%s' "${rest%%\'*}'\\''" && rest=${rest#*\'} ;;
		*) printf "%s'" "$rest" && return ;;
		esac
	done
}

refuse() {
	printf 'bobr-eval.sh: error[usage]: %s\nhint: see bobr-eval.sh --help\n' "$1" >&2
	exit 2
}

ingest='' create='' work='' report='' all=''
while [ $# -gt 0 ] && [ "$1" != -- ]; do
	option=${1%%=*}
	case $option in
	-h | --help) usage && exit ;;
	--table) report=$report$(quote "$1") && shift && continue ;;
	-q | --quiet | --verbose | --stats) all=$all$(quote "$1") && shift && continue ;;
	--profile | --min-score | --min-coverage | --chunk-size | --meta | --reuse | --run-id | --run-name) step=create ;;
	-j | --jobs | --timeout | --lease | --max-recoveries) step=work ;;
	--format | --field) step=report ;;
	--catalog | --storage) step=all ;;
	*) ingest=$ingest$(quote "$1") && shift && continue ;;
	esac
	if [ "$option" = "$1" ]; then
		[ $# -gt 1 ] || refuse "$option needs a value"
		shift
		value=$1
	else
		value=${1#*=}
	fi
	shift
	[ "$option" != --run-name ] || option=--name
	set -- "$(quote "$option=$value")" "$@"
	eval "$step=\$$step\$1"
	shift
done
[ -n "$ingest" ] || refuse 'no dataset file was given'
[ $# -gt 1 ] || refuse 'no command was given after --'
shift
command -v "$1" >/dev/null || refuse "$1 is not a command; write ./NAME for one in this directory"

# The commands installed beside this script, or built in its checkout, come last.
here=$(cd "$(dirname "$0")" && pwd)
PATH=$PATH:$here:$here/../bin

# A run is continued or reused only by the same command line. Its digest is
# recorded rather than its text, which may hold a secret.
digest=$(printf '%s\0' "$@" | bobr-hash bytes --field digest -)

dataset=$(eval "bobr-ingest upload --wait --field id $all $ingest")
run=$(eval "bobr-runplan create --continue --wait --field run_id --meta command=$digest $all $create $dataset")

# A mistake in the report's options must show before the work is paid for.
if [ -n "$report" ]; then
	complaint=$(eval "bobr-runplan report $all $report $run" 2>&1 >/dev/null) || [ $? != 2 ] || {
		printf '%s\n' "$complaint" >&2
		exit 2
	}
fi

# The worker runs in the background so that a signal to this script alone can be passed on.
eval "exec bobr-runplan work $all $work $run -- \"\$@\"" >/dev/null &
worker=$! interrupted=''
trap 'interrupted=yes; kill "$worker" 2>/dev/null || true' INT TERM HUP
while :; do
	status=0
	wait "$worker" || status=$?
	kill -0 "$worker" 2>/dev/null || break
done
trap - INT TERM HUP
[ -z "$interrupted" ] || exit 130

# Status 1 means that the run ended badly, which the report explains.
[ "$status" -le 1 ] || exit "$status"
eval "exec bobr-runplan report $all $report $run"
