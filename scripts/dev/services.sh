#!/bin/sh
# Start or stop the servers that tests and benchmarks use, on loopback:
#
#   eval "$(scripts/dev/services.sh start)"    PostgreSQL, PgBouncer, versitygw (S3) and, as root, a test account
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

# PostgreSQL and PgBouncer refuse to run as root.
as_postgres() {
	if is_root; then
		(cd / && runuser -u postgres -- "$@")
	else
		"$@"
	fi
}

postgres_tool() {
	tool=$(pg_config --bindir)/$1
	shift
	as_postgres "$tool" "$@"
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

# The pools are small, so that clients do share server connections.
start_pooler() {
	cat >"$dir/pooler/ini" <<-END
		[databases]
		* = host=127.0.0.1 port=$postgres_port
		[pgbouncer]
		listen_addr = 127.0.0.1
		listen_port = $port
		unix_socket_dir =
		auth_type = trust
		auth_file = $dir/pooler/users
		pool_mode = transaction
		default_pool_size = 3
		max_client_conn = 400
		pidfile = $dir/pooler/pid
		logfile = $dir/pooler/log
	END
	as_postgres "$(command -v pgbouncer)" -q -d "$dir/pooler/ini" </dev/null >&2
	for _ in $(seq 50); do
		sleep 0.1
		[ ! -s "$dir/pooler/pid" ] || return 0
	done
	return 1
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
	PATH=$PATH:$(go env GOPATH)/bin:/usr/sbin
	command -v versitygw >/dev/null || go install "$versitygw" >&2
	mkdir -m 755 "$dir" "$dir/s3"
	mkdir -m 700 "$dir/postgres"
	! is_root || chown postgres "$dir/postgres"
	postgres_tool initdb -A trust -U postgres -E UTF8 --no-sync -D "$dir/postgres" >"$dir/initdb.log"
	on_free_port start_postgres
	echo "export BOBR_TEST_POSTGRES='postgres://postgres@127.0.0.1:$port/postgres?sslmode=disable'" >"$dir/env"
	if command -v pgbouncer >/dev/null; then
		mkdir "$dir/pooler"
		echo '"postgres" ""' >"$dir/pooler/users"
		! is_root || chown postgres "$dir/pooler"
		postgres_port=$port
		on_free_port start_pooler
		echo "export BOBR_TEST_POOLER='postgres://postgres@127.0.0.1:$port/postgres?sslmode=disable'" >>"$dir/env"
	fi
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

# end PID_FILE PROGRAM checks the name, since after a reboot the id may be another program's.
end() {
	[ -s "$1" ] || return 0
	pid=$(cat "$1")
	[ "$(ps -o comm= -p "$pid")" != "$2" ] || kill "$pid"
}

stop() {
	[ -d "$dir/s3" ] || return 0
	end "$dir/s3.pid" versitygw
	end "$dir/pooler/pid" pgbouncer
	[ ! -e "$dir/postgres/postmaster.pid" ] || postgres_tool pg_ctl -w -s -D "$dir/postgres" -m immediate stop || true
	rm -rf "$dir"
}

case ${1:-} in
start) start ;;
stop) stop ;;
*) die "usage: services.sh start|stop" ;;
esac
