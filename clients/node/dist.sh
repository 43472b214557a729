#!/bin/sh
# Builds the npm tarball from a copy of the sources, which leaves dist/ alone for tests that are running from it.
# npm gives every file the same date, so the bytes are reproducible.
set -eu
out=${1:?usage: make dist OUT=folder VERSION=1.2.3}
version=${2:?usage: make dist OUT=folder VERSION=1.2.3}
source=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$out"
out=$(cd "$out" && pwd)

umask 022
cd "$scratch"
sed "s/^  \"version\": .*/  \"version\": \"$version\",/" "$source/package.json" >package.json
cp -R "$source/build.mjs" "$source/tsconfig.json" "$source/README.md" "$source/src" .
chmod 644 README.md
ln -s "$source/node_modules" .
npm pack --silent --pack-destination "$out" >/dev/null
