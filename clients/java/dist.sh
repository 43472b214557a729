#!/bin/sh
# Builds the jar from a copy of the sources. With SOURCE_DATE_EPOCH set, the bytes are reproducible.
set -eu
out=${1:?usage: make dist OUT=folder VERSION=1.2.3}
version=${2:?usage: make dist OUT=folder VERSION=1.2.3}
source=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
umask 022

sed "s|^  <version>.*|  <version>$version</version>|" "$source/pom.xml" >"$scratch/pom.xml"
mkdir "$scratch/src"
cp -R "$source/src/main" "$scratch/src"
mvn --batch-mode --quiet --file "$scratch/pom.xml" -Dmaven.test.skip "-Dproject.build.outputTimestamp=${SOURCE_DATE_EPOCH:-}" package
mkdir -p "$out"
cp "$scratch/target/idgen-$version.jar" "$out"
