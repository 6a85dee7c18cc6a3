#!/bin/sh
# Builds a recipe file: pins it, claims a run, records what the run is about
# beside its logs, and realises the goals.
set -eu

usage() {
	cat <<'END'
usage: bobr-build.sh [OPTION...] [FILE [GOAL...]]

Builds the goals of a recipe file (default: bobr.yaml), or the named nodes,
and prints one JSON line for each.

  --store DIR        the build store (default: $BOBR_STORE, then <home>/store)
  --providers FILE   other stores and repositories (default: $BOBR_PROVIDERS)
  -j, --jobs N       run at most N builders at once
  -k, --keep-going   after a failure, finish what does not depend on it
  --dry-run          say what would be built, and why; write nothing
  --check            build again and list the files that differ
  --rehash           read every source again
  -q, --quiet        print only warnings and errors on stderr
  --verbose          trace requests on stderr
  --stats            end with one JSON line of totals on stderr
  --field NAME       print that field of each line
  --table            align the lines for people

example: bobr-build.sh bobr.yaml app | bobr-store checkout --to out
END
}

refuse() {
	printf 'bobr-build.sh: error[usage]: %s\nhint: see bobr-build.sh --help\n' "$1" >&2
	exit 2
}

# Options are taken off the arguments, which end up as one --goal for each goal.
file='' jobs='' field='' switches='' dry_run='' rehash='' pending='' operands_only=''
for arg do
	shift
	if [ -z "$pending$operands_only" ]; then
		case $arg in
		--store=* | --providers=* | --jobs=* | --field=*) pending=${arg%%=*} arg=${arg#*=} ;;
		-j?*) pending=-j arg=${arg#-j} ;;
		esac
	fi
	case $pending in
	--store) export BOBR_STORE="$arg" ;;
	--providers) export BOBR_PROVIDERS="$arg" ;;
	--field) field=$arg ;;
	--jobs | -j)
		case $arg in '' | 0* | *[!0-9]*) refuse "--jobs takes a positive number" ;; esac
		jobs=$arg
		;;
	*)
		case $operands_only$arg in
		-h | --help) usage && exit ;;
		--store | --providers | --field | --jobs | -j) pending=$arg && continue ;;
		-k | --keep-going | --check | -q | --quiet | --verbose | --stats | --table) switches="$switches $arg" ;;
		--dry-run) dry_run=yes ;;
		--rehash) rehash=yes ;;
		--) operands_only=yes ;;
		-?*) refuse "unknown option $arg" ;;
		*) if [ -z "$file" ]; then file=$arg; else set -- "$@" --goal "$arg"; fi ;;
		esac
		;;
	esac
	pending=''
done
[ -z "$pending" ] || refuse "$pending needs a value"
file=${file:-bobr.yaml}

# The request stays in memory: it may hold the values of variables.
request=$(bobr-hash pin ${rehash:+--rehash} "$@" -- "$file")
send_request() { printf '%s\n' "$request"; }

# shellcheck disable=SC2086 # the switches are fixed words
set -- $switches ${jobs:+--jobs "$jobs"} ${field:+--field "$field"}
if [ -n "$dry_run" ]; then
	send_request | bobr-realize run --dry-run "$@"
	exit
fi

git_state() {
	if commit=$(git -C "$1" rev-parse --verify --quiet HEAD 2>/dev/null) &&
		changes=$(git -C "$1" --no-optional-locks status --porcelain --untracked-files=normal 2>/dev/null); then
		dirty=${changes:+true}
		printf '{"git_commit":"%s","git_dirty":%s}' "$commit" "${dirty:-false}"
	else
		printf null
	fi
}

# Recipe names hold no character that JSON would escape.
goals=$(send_request | bobr-hash keys --goals-only --field name | sed 's/.*/"&"/' | paste -s -d , -)
recipes=$(git_state "$(dirname -- "$file")")
build_info=$(bobr-realize --build-info)

logs=$(bobr-store new-run --field logs)
run_id=${logs##*/}
work=${logs%/logs/*}/work/$run_id

install_as() {
	cat >"$logs/.$1"
	mv "$logs/.$1" "$logs/$1"
}

write_context() {
	printf '{"schema":"bobr-run-context-v2","run_id":"%s","goals":[%s],"outcome":"%s","exit_status":%s,"bobr":%s,"recipes":%s}\n' \
		"$run_id" "$goals" "$1" "$2" "$build_info" "$recipes" | install_as context.json
}

send_request | bobr-hash keys --format catalog | install_as recipe-catalog.json
write_context running null

# The realiser runs in the background so that a signal sent to this script alone
# can be passed on. Ctrl-C reaches both, and must not reach it twice.
send_request | bobr-realize run --run-id "$run_id" --logs "$logs" --work "$work" "$@" &
realizer=$!
trap 'interrupted=yes' INT
trap 'interrupted=yes; kill "$realizer" 2>/dev/null || true' TERM HUP
interrupted=yes
while [ -n "$interrupted" ]; do
	interrupted='' status=0
	wait "$realizer" || status=$?
	kill -0 "$realizer" 2>/dev/null || break
done

if [ "$status" -eq 0 ]; then
	write_context success 0
elif [ "$status" -eq 2 ] && [ ! -e "$logs/events.jsonl" ]; then
	# Refused before it started, so there was no run.
	rm -f "$logs/context.json" "$logs/recipe-catalog.json"
	rmdir "$logs" 2>/dev/null || true
else
	write_context failed "$status"
fi
rmdir "$work" 2>/dev/null || true
exit "$status"
