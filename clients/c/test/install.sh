#!/bin/sh
# Installs the library outside the checkout, and runs the README's sample on it as C and as C++, and on the two files
# copied in, against the daemon at IDGEN_SOCKET.
set -eu
: "${IDGEN_SOCKET:?must name the socket of a running daemon}"
client=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

run_sample() {
    "$@" -Wall -Wextra -Werror -o sample
    ./sample >output
    grep -E '^[0-9]+$' output
}

mkdir source
cp "$client/Makefile" "$client"/idgen.* source
make -s -C source install PREFIX="$scratch/prefix"
flags=$(PKG_CONFIG_LIBDIR="$scratch/prefix/lib/pkgconfig" pkg-config --cflags --libs idgen)

awk '/^```/ { inside = $0 == "```c"; next } inside' "$client/README.md" | tee sample.c >sample.cpp
# shellcheck disable=SC2086 # the flags are several words
run_sample "${CC:-cc}" -std=c99 sample.c $flags
# shellcheck disable=SC2086
run_sample "${CXX:-c++}" sample.cpp $flags
run_sample "${CC:-cc}" -O2 -pthread -Isource sample.c source/idgen.c

make -s -C source uninstall PREFIX="$scratch/prefix"
test -z "$(find prefix -type f)"
