#!/bin/sh
# Builds the cases, publishes them as a dataset, and plans a run over it.
set -eu
cd "$(dirname "$0")"

built=$(bobr-build.sh bobr.yaml)
cases=$(printf '%s\n' "$built" | bobr-store show --field path)/capitals.jsonl
bobr-ingest "$cases" --id country --input question --expected answer | bobr-runplan
