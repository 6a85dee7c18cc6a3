#!/usr/bin/env bash
# Unpacks Debian's sources of the C projects that the command cache is tested and timed on:
# DIR/lua5.4, DIR/zlib, DIR/cjson and DIR/gzip. It leaves the machine's own apt settings alone.
set -euo pipefail
shopt -s extglob
dir=${1:?usage: projects.sh DIR}
mkdir -p "$dir"
cd "$dir"

missing=()
for project in lua5.4 zlib cjson gzip; do
	[[ -d $project ]] || missing+=("$project")
done
((${#missing[@]} > 0)) || exit 0

scratch=$(mktemp -d "$PWD/.fetch-XXXXXX")
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$scratch/lists/partial"
# shellcheck disable=SC2016 # apt fills these in
mirror=$(apt-get indextargets --format '$(REPO_URI) $(RELEASE)' 'Label: Debian' 'Identifier: Packages' | awk '$2 !~ /-/ && !found++')
echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror main" >"$scratch/sources.list"
apt=(apt-get -qq -o "Dir::Etc::SourceList=$scratch/sources.list" -o Dir::Etc::SourceParts=- -o "Dir::State::Lists=$scratch/lists"
	-o "Dir::Cache=$scratch" -o APT::Sandbox::User="$(id -un)")
"${apt[@]}" update
for project in "${missing[@]}"; do
	(cd "$scratch" && "${apt[@]}" source --download-only "$project")
	# The upstream archive alone: Debian's patches replace some projects' own Makefiles.
	mkdir "$scratch/tree"
	tar -xf "$scratch/$project"_*.orig.tar.*z?(2) -C "$scratch/tree" --strip-components=1 --no-same-owner
	mv "$scratch/tree" "$project"
done
