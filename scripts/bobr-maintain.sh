#!/bin/sh
# For cron: verifies and collects the build store, and cleans up after abandoned
# uploads and plans. Every step runs, whatever became of the one before.
set -eu

usage() {
	cat <<'END'
usage: bobr-maintain.sh [OPTION...]

Prints one JSON line: "ok", and for each step (verify, gc, uploads, plans) its
"exit_code" and the "lines" that it printed. Exits 0 only if every step did,
and 75 if all that failed may succeed when run again.

  --max-size SIZE     evict the least recently used until the store fits
  --older-than AGE    evict what was not used for this long
  --min-age AGE       remove nothing used more recently (default: 1h)
  --repair            move damaged content aside
  --only builds|cases leave out the other half
  --store DIR, --catalog WHERE, --storage FILE
                      as for the commands, whose variables work here too

example: bobr-maintain.sh --repair --max-size 50G >> maintenance.jsonl
END
}

refuse() {
	printf 'bobr-maintain.sh: error[usage]: %s\nhint: see bobr-maintain.sh --help\n' "$1" >&2
	exit 2
}

store='' max_size='' older_than='' min_age='' repair='' only='' storage=''
while [ $# -gt 0 ]; do
	option=$1
	shift
	case $option in
	--repair=*) refuse "--repair takes no value" ;;
	--*=*)
		set -- "${option#*=}" "$@"
		option=${option%%=*}
		;;
	esac
	case $option in
	-h | --help) usage && exit ;;
	--repair) repair=--repair && continue ;;
	--max-size | --older-than | --min-age | --only | --store | --catalog | --storage) ;;
	*) refuse "unknown option $option" ;;
	esac
	[ -n "${1-}" ] || refuse "$option needs a value"
	case $option in
	--max-size) max_size=$1 ;;
	--older-than) older_than=$1 ;;
	--min-age) min_age=$1 ;;
	--only) only=$1 ;;
	--store) store=$1 ;;
	--catalog) export BOBR_CATALOG="$1" ;;
	--storage) storage=${storage:+$storage:}$1 && export BOBR_STORAGE="$storage" ;;
	esac
	shift
done
case $only in '' | builds | cases) ;; *) refuse "--only takes builds or cases" ;; esac
set -- ${max_size:+--max-size "$max_size"} ${older_than:+--older-than "$older_than"} ${min_age:+--min-age "$min_age"}

# The limits are tried on a store that does not exist, so that a slip stops us before anything is changed.
BOBR_STORE=/nonexistent/bobr bobr-store gc --dry-run "$@" >/dev/null

trap 'exit 130' INT TERM HUP
steps='' status=0

# step NAME COMMAND... adds to $steps. It needs no file, since the disk may be full.
step() {
	name=$1 code=0
	shift
	lines=$("$@" </dev/null) || code=$?
	[ $code -ne 130 ] || exit 130
	steps="$steps,\"$name\":{\"exit_code\":$code,\"lines\":[$(printf '%s' "$lines" | tr '\n' ,)]}"
	case $status,$code in
	*,0) ;;
	0,75 | 75,75) status=75 ;;
	*) status=1 ;;
	esac
}

if [ "$only" != cases ]; then
	step verify bobr-store verify ${store:+--store "$store"} $repair
	step gc bobr-store gc ${store:+--store "$store"} "$@"
fi
if [ "$only" != builds ]; then
	step uploads bobr-ingest cleanup --all
	step plans bobr-runplan cleanup --all
fi

ok=false
[ $status -ne 0 ] || ok=true
printf '{"ok":%s,"exit_code":%s%s}\n' "$ok" "$status" "$steps"
exit $status
