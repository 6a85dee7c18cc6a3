#!/bin/sh
# Works the run $1 with the model $2 until it ends. Start it on any number of machines.
set -eu

# With exec, the worker itself gets the scheduler's SIGTERM.
# shellcheck disable=SC2016 # the inner shell expands it
exec bobr-runplan work "$1" --stream --lease "${LEASE:-60s}" -- \
	sh -c 'bobr-ask --model "$1" | bobr-score number' sh "$2"
