#!/bin/sh
# From a dataset file, and a model or a command, to a report.
set -eu

usage() {
	cat <<'END'
usage: bobr-eval.sh FILE... [OPTION...] --model NAME --score HOW
       bobr-eval.sh FILE... [OPTION...] -- COMMAND [ARG...]

Stores FILE as a dataset, plans a run, evaluates each case and prints the
report. After an interruption the same line goes on where it stopped.

HOW is exact, includes, number, choice, f1 or judge. COMMAND evaluates the
cases by itself; or it scores the replies of --model; or it gives the outputs
for --score. With --outputs-from RUN, no model is needed.

  for the model   --model, --base-url, --prompt[-file], --system[-file], --param,
                  --jobs, --rpm, --tpm, --timeout, --retries, --price,
                  --max-cost, --dry-run
  for the scorer  --score, --extract, --extract-expected, --ignore-case, --binding
  for a judge     --rubric[-file], and the model's options as --judge-model etc.
                  With --judge-base-url, its key is JUDGE_API_KEY.
  for the run     --profile, --min-score, --min-coverage, --repeat, --chunk-size,
                  --meta, --reuse, --outputs-from, --run-id, and --run-name NAME
  for the work    --evaluator, --keep-going, --lease, --max-recoveries; and for
                  a COMMAND without --model, --stream, --jobs, --timeout
  for the report  --format, --field, --table, --by, --cluster, --max-cases
  for every step  --catalog, --storage, --quiet, --verbose, --stats

Any other option, such as --input or --expected, goes to bobr-ingest.
The exit status is 0 only if the run completed and passed.

examples:
  bobr-eval.sh qa.jsonl --input question --expected answer --model small --score number --table
  bobr-eval.sh qa.jsonl --input question --expected answer -- ./score
END
}

# add LIST WORD... appends words to a list, quoted as eval will read them back.
add() {
	list=$1
	shift
	for rest; do
		quoted=''
		while [ "${rest#*\'}" != "$rest" ]; do
			quoted="$quoted${rest%%\'*}'\\''"
			rest=${rest#*\'}
		done
		quoted=" '$quoted$rest'"
		eval "$list=\$$list\$quoted"
	done
}

refuse() {
	printf 'bobr-eval.sh: error[usage]: %s\nhint: see bobr-eval.sh --help\n' "$1" >&2
	exit 2
}

# rehearse LINE runs a line that costs nothing, and ends the script if it is refused as a mistake.
rehearse() {
	complaint=$(eval "$1" 2>&1 >/dev/null </dev/null) || [ $? != 2 ] || {
		printf '%s\n' "$complaint" >&2
		exit 2
	}
}

# The commands installed beside this script, or built in its checkout, come last.
here=$(cd "$(dirname "$0")" && pwd)
PATH=$PATH:$here:$here/../bin

# The options of each step. Those of the two filters come in two lists: what
# decides the results, and the limits, which may change while a run is open.
ingest='' create='' work='' report='' all='' named=''
ask='' ask_limits='' score='' judge='' judge_key='' judge_limits='' shared_limits='' evaluator_options=''
model='' scorer='' server='' model_meta='' outputs='' dry_run='' rehearsal=--allow-empty
while [ $# -gt 0 ] && [ "$1" != -- ]; do
	word=$1 option=${1%%=*}
	shift
	case $word in -j[0-9]*) word=--jobs=${word#-j} option=--jobs ;; esac
	case $option in
	-h | --help) usage && exit ;;
	--dry-run) dry_run=yes && continue ;;
	--table) add report "$word" && continue ;;
	--stream | --keep-going) add work "$word" && continue ;;
	--ignore-case) add score "$word" && add evaluator_options "$word" && continue ;;
	-q | --quiet | --verbose | --stats) add all "$word" && continue ;;
	--model | --base-url | --prompt | --prompt-file | --system | --system-file | --param) step=ask ;;
	--rpm | --tpm | --retries | --price | --max-cost) step=ask_limits ;;
	-j | --jobs | --timeout) step=shared_limits ;;
	--score | --extract | --extract-expected | --binding | --rubric | --rubric-file) step=score ;;
	--judge-jobs | --judge-timeout | --judge-rpm | --judge-tpm | --judge-retries | --judge-price | --judge-max-cost) step=judge_limits ;;
	--judge-?*) step=judge ;;
	--profile | --min-score | --min-coverage | --repeat | --chunk-size | --meta | --reuse | --outputs-from | --run-id | --run-name) step=create ;;
	--lease | --max-recoveries) step=work ;;
	--evaluator) step=named ;;
	--format | --field | --by | --cluster | --max-cases) step=report ;;
	--catalog | --storage) step=all ;;
	*) add ingest "$word" && continue ;;
	esac
	if [ "$option" = "$word" ]; then
		[ $# -gt 0 ] || refuse "$option needs a value"
		value=$1
		shift
	else
		value=${word#*=}
	fi
	case $step in ask | score | judge) add evaluator_options "$option=$value" ;; esac
	case $option in
	# A fingerprint cannot cover a pipe, so the results of one prompt would be taken for those of another.
	--*-file) [ -f "$value" ] || refuse "$option: $value is not a regular file" ;;
	--reuse) rehearsal='--allow-empty --dry-run' ;; # no server is needed if all is reused
	esac
	case $option=$value in
	--score=*) scorer=$value && continue ;;
	--model=*) model=$value ;;
	--base-url=*) server=$value ;;
	--meta=model=*) model_meta=given ;;
	--outputs-from=*) outputs=$value ;;
	--run-name=*) option=--name ;;
	-j=*) option=--jobs ;;
	--judge-*) option=--${option#--judge-} ;;
	esac
	add "$step" "$option=$value"
done
[ $# -eq 0 ] || shift

[ -n "$ingest" ] || refuse 'no dataset file was given'
[ $# -eq 0 ] || command -v "$1" >/dev/null || refuse "$1 is not a command; write ./NAME for one in this directory"
[ -n "$model" ] || [ -z "$ask$ask_limits$dry_run" ] || refuse 'the options for a model need --model; those for a judge begin with --judge-'
[ -n "$scorer" ] || [ -z "$score" ] || refuse 'the options for a scorer need --score'
[ "$scorer" = judge ] || [ -z "$judge$judge_limits" ] || refuse 'the options for a judge need --score judge'
case $scorer in
'' | exact | includes | number | choice | f1) ;;
judge)
	case $judge in *" '--model="*) ;; *) refuse '--score judge needs --judge-model' ;; esac
	case $ask_limits/$judge_limits in
	*/*--max-cost=*) ;;
	*--max-cost=*) refuse '--max-cost does not cover the judge; give --judge-max-cost and --judge-price too' ;;
	esac
	# The model's key is not for a judge on another server.
	# shellcheck disable=SC2016 # the evaluator's shell expands it
	case $judge in
	*" '--base-url="*) judge_key='OPENAI_API_KEY=${JUDGE_API_KEY-} ' ;;
	*) [ -z "$server" ] || add judge "--base-url=$server" ;;
	esac
	;;
*) refuse '--score is exact, includes, number, choice, f1 or judge' ;;
esac

if [ -n "$dry_run" ]; then
	eval "bobr-ingest convert $ingest | bobr-ask --dry-run $ask"
	exit
fi

# The evaluator is the command alone, or a pipe of two stages. A stage's limits reach it
# through the environment, where they are no part of its fingerprint.
command=''
add command "$@"
# shellcheck disable=SC2016 # the evaluator's shell expands these
asker='eval "set -- $BOBR_EVAL_ASK"; bobr-ask'$ask' "$@"' marker='eval "set -- $BOBR_EVAL_JUDGE"; '$judge_key'bobr-score '$scorer$score$judge' "$@"'
case ${model:+model}/${scorer:+scorer}/${1:+command} in
//command) first='' second='' work=$work$shared_limits ;;
/scorer/command) first=$command second=$marker work=$work$shared_limits ;;
model/scorer/) first=$asker second=$marker work="$work --stream" ask_limits=$shared_limits$ask_limits ;;
model//command) first="$asker --failures /dev/fd/4" second=$command work="$work --stream" ask_limits=$shared_limits$ask_limits ;;
/scorer/)
	[ -n "$outputs" ] || refuse '--score needs --model, --outputs-from or a command after --'
	[ "$scorer" != judge ] || judge_limits=$shared_limits$judge_limits
	first='' second=$marker work="$work --stream"
	;;
model//) refuse '--model needs --score, or a command after -- that scores its replies' ;;
//) refuse 'no command was given after --, and no --model' ;;
*) refuse 'give a command after -- with --model or with --score, but not with both' ;;
esac
export BOBR_EVAL_ASK="$ask_limits" BOBR_EVAL_JUDGE="$judge_limits"

# A mistake must show before a call is paid for, and before an empty run takes the name of one to reuse.
[ -z "$model" ] || rehearse "$asker $rehearsal"
[ "$scorer" = judge ] || rehearsal=--allow-empty
[ -z "$scorer" ] || rehearse "$marker $rehearsal"

# A pipe shows only its last status, so the first stage's is passed out of it, on descriptor 4.
# Before it come the errors and the stop line of bobr-ask, which a command must not score; they
# are printed once that has ended. After a failure of bobr-ask the work must stop.
script=$second
if [ -n "$first" ]; then
	[ -n "$model" ] || first="$first 4>&-"
	script="exec 3>&1; aside=\$({ { $first; echo \$? >&4; } | { $second; } >&3 4>&-; } 4>&1); last=\$?"
	# shellcheck disable=SC2016 # the evaluator's shell expands these
	script=$script'; status=$(printf "%s\n" "$aside" | tail -n 1); [ "$aside" = "$status" ] || { echo; printf "%s\n" "$aside" | sed \$d; }; [ $last = 0 ] || exit $last'
	if [ -n "$model" ]; then
		script="$script; [ \"\$status\" = 0 ] || echo '{\"stop\":{\"program\":\"bobr-ask\",\"category\":\"failed\",\"message\":\"it ended with status '\$status'\"}}'"
	else
		script="$script; exit \"\$status\""
	fi
fi

# Digests are recorded rather than text, which may hold a secret.
digest() { printf '%s\0' "$@" | bobr-hash bytes --field digest -; }

# The script ignores its arguments. They let a fingerprint name the option that has changed.
if [ -n "$script" ]; then
	if [ -z "$server" ] && [ -n "${OPENAI_BASE_URL-}" ] && [ -n "$model$judge" ]; then
		add evaluator_options "--base-url=$(digest "$OPENAI_BASE_URL")"
	fi
	eval "set -- sh -c \"\$script\" bobr-eval $evaluator_options"
fi

# A run is continued only by the same command line, and continued or reused only by the same evaluator.
fingerprint=$(eval "bobr-runplan fingerprint $named -- \"\$@\"")
if [ -n "$named" ]; then
	line=$(digest "$named")
else
	line=$(digest "$@")
fi
add create "--fingerprint=$fingerprint" "--meta=command=$line"
[ -z "$model" ] || [ -n "$model_meta" ] || add create "--meta=model=$model"

dataset=$(eval "bobr-ingest upload --wait --field id $all $ingest")
case $ask in
*" '--prompt"* | *" '--system"*)
	# Without the dataset's header, an error's line is the number of the case.
	rehearse "bobr-ingest cat $all $dataset | tail -n +2 | { $asker --dry-run --allow-empty --quiet; }"
	;;
esac
run=$(eval "bobr-runplan create --continue --wait --field run_id $all $create $dataset")
case $report in
'' | " '--table'") ;;
*) rehearse "bobr-runplan report $all $report $run" ;;
esac

# The worker runs in the background so that a signal to this script alone can be passed on.
eval "exec bobr-runplan work $all $work $named $run -- \"\$@\"" >/dev/null &
worker=$! interrupted=''
trap 'interrupted=yes; kill "$worker" 2>/dev/null || true' INT TERM HUP
while :; do
	status=0
	wait "$worker" || status=$?
	kill -0 "$worker" 2>/dev/null || break
done
trap - INT TERM HUP
[ -z "$interrupted" ] || exit 130

# Status 1 means that the run ended badly or was left open, which the report shows.
[ "$status" -le 1 ] || exit "$status"
eval "exec bobr-runplan report $all $report $run"
