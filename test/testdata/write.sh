#!/bin/sh
# Usage: write.sh DIR
# Writes a store, a command cache, both kinds of catalog and an exported run to DIR with the bobr on PATH.
# It needs
# GNU tar, sqlite3, pg_dump, and a scratch database in $BOBR_TEST_POSTGRES.
set -eu
out=$(mkdir -p "$1" && cd "$1" && pwd)
cd "$(mktemp -d /tmp/bobr.XXXXXX)"
trap 'rm -rf "$PWD"' EXIT
umask 022
export BOBR_HOME="$PWD/home" BOBR_USER=release
pack() { archive=$1 && shift && tar --owner 0 --group 0 --sort name -czf "$out/$archive.tar.gz" "$@"; }

mkdir -p tree/bin tree/empty
echo hello > tree/hello
echo 'echo run' > tree/bin/run
chmod 755 tree/bin/run
ln -s hello tree/link
bobr-store add tree --name plain
bobr-store add --fs-tree tree --name tree
bobr-store root tree
for word in first second; do
	cat > bobr.yaml <<END
goals: [all]
nodes:
  src: {tag: Source, origin: {tag: Path, path: tree}}
  word: {tag: Tree, config: {tree: {entries: [{type: file, path: word, text: $word, executable: false}]}}}
  all: {tag: Bundle, inputs: {src: src, word: word}}
END
	bobr-build.sh
done
pack store home/store tree bobr.yaml
rm -r home

echo kept > in.txt
env -i PATH="$PATH" BOBR_HOME="$BOBR_HOME" bobr-cache cp in.txt out.txt
pack cache home/store in.txt
rm -r home

printf '{"q":"%s"}\n' a b c > done.jsonl
printf '{"q":"%s"}\n' d e f > halted.jsonl
cat > score.sh <<'END'
cut -d'"' -f8 | while read -r id; do echo "{\"case_id\":\"$id\",\"value\":true,\"output\":\"answer\"}"; done
END
# fill SQL... writes the cases; SQL is a command that runs a statement on the catalog.
fill() {
	bobr-ingest done.jsonl --input q --batch-cases 2
	bobr-runplan create "done" --name finished --chunk-size 2 | bobr-runplan work -- sh score.sh
	bobr-runplan create "done" --name pending --chunk-size 1 --meta model=b
	# A file in the way of the index stops this upload after its batches.
	id=00000000-0000-4000-8000-000000000001
	mkdir "home/blobs/uploads/$id"
	touch "home/blobs/uploads/$id/index"
	if bobr-ingest halted.jsonl --input q --batch-cases 2 --upload-id "$id"; then exit 1; fi
	rm "home/blobs/uploads/$id/index"
	"$@" 'UPDATE dataset_uploads SET expires_at = 32503680000000' # so that it can be resumed on any day
}
fill sqlite3 home/catalog.db
pack sqlite home done.jsonl halted.jsonl score.sh
rm -r home

# Two cases, each answered twice, with usage.
printf '{"q":"%s"}\n' x y | bobr-ingest --input q --name pairs - | bobr-runplan create --name twice --repeat 2 |
	bobr-runplan work --stream -- sed -u 's/.*\("case_id":"[^"]*"\).*/{\1,"value":true,"output":"o","usage":{"output_tokens":5}}/'
bobr-runplan export twice > "$out/run.bobr"
pack repeats home
rm -r home

printf 'provider = "dir"\nalias = "local"\npath = "%s/blobs"\n' "$BOBR_HOME" > owner.toml
export BOBR_STORAGE="$PWD/owner.toml"
psql -qX "$BOBR_TEST_POSTGRES" -c 'CREATE SCHEMA bobr_written'
export BOBR_CATALOG="$BOBR_TEST_POSTGRES&options=-csearch_path%3Dbobr_written"
fill psql -qX "$BOBR_CATALOG" -c
pg_dump --schema bobr_written --no-owner --no-privileges --inserts "$BOBR_TEST_POSTGRES" |
	sed -e '/^--/d; /^\\/d; /^SET /d; /^SELECT pg_catalog.set_config/d; /^CREATE SCHEMA/d; s/bobr_written\.//g' > catalog.sql
psql -qX "$BOBR_TEST_POSTGRES" -c 'DROP SCHEMA bobr_written CASCADE'
pack postgres home catalog.sql done.jsonl halted.jsonl score.sh
