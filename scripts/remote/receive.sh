#!/usr/bin/env bash
# Runs on the other machine. It reads a part's name and then its archive, and the part appears whole or not at all.
set -euo pipefail
umask 077
read -r name
mkdir -p ~/.danlu/engines
cd ~/.danlu/engines
partial=$(mktemp -d .partial-XXXXXX)
trap 'rm -rf "$partial"' EXIT
trap 'exit 1' HUP PIPE TERM
LC_ALL=C tar --extract --gzip --no-same-owner --directory "$partial"
# Another window may have sent it meanwhile.
[[ -d $name ]] || mv -T "$partial" "$name"
