#!/bin/sh
# Runs the README's commands and sample outside the checkout, against the daemon at IDGEN_SOCKET: on the two files
# copied in, and on a library that was installed under a strict umask. Root leaves their use to another user.
set -eu
: "${IDGEN_SOCKET:?must name the socket of a running daemon}"
client=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
chmod 755 "$scratch"
cd "$scratch"

# Prints the README's Nth block in a language.
block() { awk -v fence="\`\`\`$1" -v n="$2" '/^```/ { inside = $0 == fence && ++seen == n; next } inside' "$client/README.md"; }

mkdir source user user/copied
cp "$client/Makefile" "$client"/idgen.* source
(cd source && umask 077 && block sh 2 | grep '^make' | PREFIX="$scratch/prefix" sh -e)

cp "$client"/idgen.[ch] user/copied
block c 1 | tee user/sample.c user/copied/sample.c >user/sample.cpp
cat >user/steps.sh <<END
export PKG_CONFIG_LIBDIR="$scratch/prefix/lib/pkgconfig"
run_sample() { ./sample | grep -E '^[0-9]+$' && rm sample; }
$(block sh 2 | grep -v '^make')
run_sample
c++ -Wall -Wextra -Werror -o sample sample.cpp \$(pkg-config --cflags --libs idgen)
run_sample
cd copied
$(block sh 1)
run_sample
END

cd user
if [ "$(id -u)" = 0 ]; then
    chown -R nobody .
    ln "$IDGEN_SOCKET" idgen.sock # Its own folder may be private.
    runuser -u nobody -- env -i PATH="$PATH" IDGEN_SOCKET="$PWD/idgen.sock" sh -eu steps.sh
else
    sh -eu steps.sh
fi

make -s -C ../source uninstall PREFIX="$scratch/prefix"
test -z "$(find ../prefix -type f)"
