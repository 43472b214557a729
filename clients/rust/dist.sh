#!/usr/bin/env bash
# dist.sh FOLDER VERSION writes the crate. The same sources always give the same bytes.
set -euo pipefail
umask 022
mkdir -p "$1"
out=$(cd "$1" && pwd)
cd "$(dirname "$0")"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -R src README.md "$scratch"
# The tests are not packed, so the manifest must not name them.
sed -e "s/^version = .*/version = \"$2\"/" -e '/^\[\[/,/^$/d' Cargo.toml >"$scratch/Cargo.toml"
sed "/^name = \"idgen\"$/{n;s/.*/version = \"$2\"/;}" Cargo.lock >"$scratch/Cargo.lock"
"${CARGO:-cargo}" package --quiet --locked --no-verify --allow-dirty \
  --manifest-path "$scratch/Cargo.toml" --target-dir "$scratch/target"
install -m 644 "$scratch/target/package/idgen-$2.crate" "$out"
