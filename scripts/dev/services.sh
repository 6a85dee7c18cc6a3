#!/bin/sh
# Start or stop the servers that tests and benchmarks use, on loopback:
#
#   eval "$(scripts/dev/services.sh start)"    PostgreSQL, versitygw (S3) and, as root, a test account
#   scripts/dev/services.sh stop
#
# Their data lives in $BOBR_SERVICES_DIR, and stop removes it.
set -eu

dir=${BOBR_SERVICES_DIR:-${TMPDIR:-/tmp}/bobr-services-$(id -u)}
account=bobr-test
versitygw=github.com/versity/versitygw/cmd/versitygw@v1.8.0

die() {
	echo "services.sh: $*" >&2
	exit 1
}

is_root() { [ "$(id -u)" = 0 ]; }

# PostgreSQL refuses to run as root.
postgres_tool() {
	tool=$(pg_config --bindir)/$1
	shift
	if is_root; then
		(cd / && runuser -u postgres -- "$tool" "$@")
	else
		"$tool" "$@"
	fi
}

# on_free_port START sets $port to one on which START succeeds.
on_free_port() {
	for _ in 1 2 3 4 5 6 7 8; do
		port=$((20000 + $(od -An -N2 -tu2 /dev/urandom) % 10000))
		"$1" && return
	done
	die "$1 failed; see the logs in $dir"
}

start_postgres() {
	postgres_tool pg_ctl -w -s -D "$dir/postgres" -l "$dir/postgres/log" start \
		-o "-p $port -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c max_connections=400" >&2
}

start_s3() {
	versitygw --port "127.0.0.1:$port" --access test-access --secret test-secret-key --keep-alive --quiet \
		posix "$dir/s3" </dev/null >"$dir/s3.log" 2>&1 &
	echo $! >"$dir/s3.pid"
	for _ in $(seq 100); do
		sleep 0.1
		kill -0 $! 2>/dev/null || return 1
		curl -s --noproxy '*' -o /dev/null "http://127.0.0.1:$port/" && return
	done
	return 1
}

start() {
	[ ! -e "$dir" ] || die "$dir exists: use the variables in $dir/env, or stop first"
	command -v pg_config >/dev/null || die "PostgreSQL is not installed"
	PATH=$PATH:$(go env GOPATH)/bin
	command -v versitygw >/dev/null || go install "$versitygw" >&2
	mkdir -m 755 "$dir" "$dir/s3"
	mkdir -m 700 "$dir/postgres"
	! is_root || chown postgres "$dir/postgres"
	postgres_tool initdb -A trust -U postgres -E UTF8 --no-sync -D "$dir/postgres" >"$dir/initdb.log"
	on_free_port start_postgres
	echo "export BOBR_TEST_POSTGRES='postgres://postgres@127.0.0.1:$port/postgres?sslmode=disable'" >"$dir/env"
	on_free_port start_s3
	cat >>"$dir/env" <<-END
		export BOBR_TEST_S3=http://127.0.0.1:$port BOBR_TEST_S3_DIR='$dir/s3'
		export BOBR_TEST_S3_ACCESS_KEY=test-access BOBR_TEST_S3_SECRET_KEY=test-secret-key
		export AWS_EC2_METADATA_DISABLED=true
	END
	if is_root; then
		# useradd also gives the account a subordinate id range.
		id "$account" >/dev/null 2>&1 || useradd --no-create-home --shell /bin/sh "$account"
		echo "export BOBR_TEST_USER=$account" >>"$dir/env"
	fi
	cat "$dir/env"
}

stop() {
	[ -d "$dir/s3" ] || return 0
	if [ -e "$dir/s3.pid" ]; then
		pid=$(cat "$dir/s3.pid")
		# After a reboot the id may be another program's.
		[ "$(ps -o comm= -p "$pid")" != versitygw ] || kill "$pid"
	fi
	[ ! -e "$dir/postgres/postmaster.pid" ] || postgres_tool pg_ctl -w -s -D "$dir/postgres" -m immediate stop || true
	rm -rf "$dir"
}

case ${1:-} in
start) start ;;
stop) stop ;;
*) die "usage: services.sh start|stop" ;;
esac
