#!/bin/sh
# usage: install.sh BINARIES PREFIX
# Lays out the binaries, drivers, manual, examples, man pages and completions under PREFIX.
# Pages and completions come from bin/, since BINARIES may be for another platform.
set -eu

binaries=$1
prefix=$2
share=$prefix/share

install -d "$prefix/bin" "$share/bobr/docs" "$share/bobr/scripts" "$share/bobr/examples" "$share/man/man1" \
	"$share/bash-completion/completions" "$share/zsh/site-functions" "$share/fish/vendor_completions.d"
install -m 755 "$binaries"/bobr-* scripts/bobr scripts/bobr-*.sh "$prefix/bin"

# share/bobr mirrors the source tree, so that the manual's links and the examples' paths hold.
install -m 644 scripts/bobr.mk "$share/bobr/scripts"
install -m 644 README.md CHANGELOG.md "$share/bobr"
install -m 644 docs/*.md docs/*.svg docs/*.png "$share/bobr/docs"
umask 022
for example in examples/*/; do
	cp -R "${example%/}" "$share/bobr/examples"
done
chmod -R a+rX "$share/bobr/examples"

for program in bin/bobr bin/bobr-*; do
	name=${program#bin/}
	[ "$name" != bobr-cache-verbs ] || continue # bobr-cache speaks for it
	"$program" --man >"$share/man/man1/$name.1"
	"$program" --completion bash >"$share/bash-completion/completions/$name"
	"$program" --completion zsh >"$share/zsh/site-functions/_$name"
	"$program" --completion fish >"$share/fish/vendor_completions.d/$name.fish"
done
