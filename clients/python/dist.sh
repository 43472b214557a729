#!/bin/sh
# Builds the wheel from a copy of the sources. With SOURCE_DATE_EPOCH set, the bytes are reproducible.
set -eu
out=${1:?usage: make dist OUT=folder VERSION=1.2.3}
version=${2:?usage: make dist OUT=folder VERSION=1.2.3}
source=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Python has its own spelling of versions (PEP 440). A suffix that it has no word for becomes a development release.
version=$(echo "$version" | sed -E '
	s/-(alpha|beta|rc)\.?([0-9]+)$/\1\2/
	s/-([0-9]+)\.([0-9A-Za-z.]+)$/.dev\1+\2/
	s/-(.+)$/.dev0+\1/
')

# The wheel names the version of the tool that built it, so that is pinned.
sed -e "s/^version = .*/version = \"$version\"/" -e 's/"flit_core>[^"]*"/"flit_core==3.12.0"/' \
	"$source/pyproject.toml" >"$scratch/pyproject.toml"
cp -R "$source/README.md" "$source/src" "$scratch"
"${PYTHON:-python3}" -m pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir "$scratch/dist" "$scratch"
# flit makes the wheel as a temporary file, which only its owner can read.
(umask 022 && mkdir -p "$out")
install -m 644 "$scratch"/dist/*.whl "$out"
