#!/bin/sh
# Prepares and publishes in one step, and starts again after losing a race
# to another publisher or to gc.
set -eu

usage() {
	cat <<'END'
usage: bobr-push.sh --repository WHERE --signing-key FILE [OPTION...] [NAME...]

Publishes the named results of the store (given none: those on stdin), and
prints one JSON line whose result is "published" or "unchanged".

  --repository WHERE   s3://bucket[/prefix] or a directory
  --signing-key FILE   the private key
  --trusted-key FILE   a key that may have signed the current master; repeatable
                       (default: the signing key's FILE.pub)
  --attempts N         give up, with exit code 75, after N lost races (default: 8)
  --max-size SIZE      drop the oldest results to stay below SIZE, such as 20G, and
                       delete them once their --retention has passed

These go to bobr-repo prepare, whose --help explains them: --store, --built,
--all, --add-slot, --rotate, --retention, --data-base-url, --no-packs,
--master-url, --cache, --ca-bundle, --assume-single-writer, --allow-empty,
--table, --quiet.

example: bobr-build.sh | bobr-push.sh --repository s3://team-cache --signing-key ci.key
END
}

refuse() {
	printf 'bobr-push.sh: error[usage]: %s\nhint: see bobr-push.sh --help\n' "$1" >&2
	exit 2
}

# quoted prints its arguments as words for eval, each after a space.
quoted() {
	for word do
		printf " '%s'" "$(printf '%s' "$word" | sed "s/'/'\\\\''/g")"
	done
}

both='' prepare='' names='' key='' repository='' trusted='' attempts=8 selected='' from_stdin=''
while [ $# -gt 0 ]; do
	option=$1
	shift
	case $option in
	--all=* | --built=* | --append=* | --add-slot=* | --rotate=* | --no-packs=* | --allow-empty=* | \
		--assume-single-writer=* | --table=* | --quiet=* | --verbose=* | --stats=*) refuse "${option%%=*} takes no value" ;;
	--*=*)
		set -- "${option#*=}" "$@"
		option=${option%%=*}
		;;
	esac
	case $option in
	-h | --help) usage && exit ;;
	--all | --built) prepare="$prepare $option" selected=yes ;;
	--append | --add-slot | --rotate | --no-packs | --allow-empty) prepare="$prepare $option" ;;
	--assume-single-writer | --table | --quiet | -q | --verbose | --stats) both="$both $option" ;;
	--signing-key | --attempts | --trusted-key | --repository | --master-url | --cache | --ca-bundle | \
		--store | --retention | --data-base-url | --max-size)
		[ $# -gt 0 ] || refuse "$option needs a value"
		case $option in
		--signing-key) key=$1 ;;
		--repository) repository=$1 ;;
		--attempts) attempts=$1 ;;
		--trusted-key) trusted=$trusted$(quoted "$option" "$1") ;;
		--store | --retention | --data-base-url | --max-size) prepare=$prepare$(quoted "$option" "$1") ;;
		*) both=$both$(quoted "$option" "$1") ;;
		esac
		shift
		;;
	--) names=$names$(quoted "$@") && break ;;
	-) names="$names -" from_stdin=yes ;;
	-*) refuse "unknown option $option" ;;
	*) names=$names$(quoted "$option") ;;
	esac
done
[ -n "$repository" ] || refuse "--repository is required"
[ -n "$key" ] || refuse "--signing-key is required"
[ -f "$key" ] || refuse "there is no signing key at $key"
case $attempts in '' | *[!0-9]* | 0*) refuse "--attempts takes a number from 1" ;; esac
if [ -z "$trusted" ]; then
	[ -f "$key.pub" ] || refuse "there is no $key.pub, so --trusted-key is required"
	trusted=$(quoted --trusted-key "$key.pub")
fi

scratch=$(mktemp -d)
# With a cache, publish need not download what prepare has read or written. A later --cache wins.
both=$(quoted --cache "$scratch/cache")$both$trusted$(quoted --repository "$repository")
trap 'rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM HUP

# Every attempt needs the names again.
if [ -n "$from_stdin" ] || [ -z "$names$selected" ]; then
	[ ! -t 0 ] || refuse "name what to publish, or pass --built or --all"
	cat >"$scratch/names"
else
	: >"$scratch/names"
fi

# attempt leaves the errors of publish in a file, where their category tells a lost race.
attempt() {
	rm -f "$scratch/candidate"
	: >"$scratch/errors"
	eval "bobr-repo prepare $both $prepare --output \"\$scratch/candidate\" -- $names" <"$scratch/names" >"$scratch/result" || return
	cp "$scratch/result" "$scratch/prepared"
	if [ -f "$scratch/candidate" ]; then
		eval "bobr-repo publish $both --yes --signing-key \"\$key\" --candidate \"\$scratch/candidate\"" \
			</dev/null >"$scratch/result" 2>"$scratch/errors"
	fi
}

# collect runs gc when prepare said that it is due. The results are published by then, whatever gc does.
collect() {
	if grep -Eq '"collect":true| true$' "$scratch/prepared"; then
		eval "bobr-repo gc $both" </dev/null >/dev/null || true
	fi
}

tries=0
while :; do
	tries=$((tries + 1)) status=0
	attempt || status=$?
	if [ $status -eq 0 ] || ! grep -Eq 'error\[(conflict|busy)\]|"category":"(conflict|busy)"' "$scratch/errors"; then
		cat "$scratch/errors" >&2
		[ $status -eq 0 ] || exit $status
		cat "$scratch/result"
		collect
		exit 0
	fi
	if [ $tries -ge "$attempts" ]; then
		cat "$scratch/errors" >&2
		exit 75
	fi
	# The process id spreads publishers that keep meeting.
	sleep $((tries - 1 + ($$ + tries) % 2))
done
