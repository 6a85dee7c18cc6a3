#!/bin/sh
# usage: install.sh BINARIES PREFIX
# Lays out the binaries, drivers, manual, man pages and completions under PREFIX.
# Pages and completions come from bin/, since BINARIES may be for another platform.
set -eu

binaries=$1
prefix=$2
share=$prefix/share

install -d "$prefix/bin" "$share/bobr" "$share/doc/bobr/docs" "$share/man/man1" \
	"$share/bash-completion/completions" "$share/zsh/site-functions" "$share/fish/vendor_completions.d"
install -m 755 "$binaries"/bobr-* scripts/bobr-*.sh "$prefix/bin"
install -m 644 scripts/bobr.mk "$share/bobr"
install -m 644 README.md CHANGELOG.md "$share/doc/bobr"
install -m 644 docs/*.md docs/*.svg "$share/doc/bobr/docs"

umask 022
for program in bin/bobr-*; do
	name=${program#bin/}
	"$program" --man >"$share/man/man1/$name.1"
	"$program" --completion bash >"$share/bash-completion/completions/$name"
	"$program" --completion zsh >"$share/zsh/site-functions/_$name"
	"$program" --completion fish >"$share/fish/vendor_completions.d/$name.fish"
done
