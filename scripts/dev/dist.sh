#!/bin/sh
# usage: dist.sh DIR PLATFORM... -- GO-BUILD-COMMAND...
# Packs an installed tree for each platform, such as linux-amd64, into DIR, with checksums.
set -eu

out=$1
platforms=
while shift && [ "$1" != -- ]; do
	platforms="$platforms $1"
done
shift

version=$(bin/bobr-hash --version | cut -d ' ' -f 2)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$out"

for platform in $platforms; do
	name=bobr-$version-$platform
	GOOS=${platform%-*} GOARCH=${platform#*-} "$@" -o "$stage/$platform/" ./cmd/...
	scripts/dev/install.sh "$stage/$platform" "$stage/$name"
	tar --owner=0 --group=0 -czf "$out/$name.tar.gz" -C "$stage" "$name"
done

cd "$out"
sha256sum bobr-"$version"-*.tar.gz >SHA256SUMS
cat SHA256SUMS
