#!/bin/sh
# Builds the jar outside the checkout under a strict umask, and runs the README's sample on it alone, against the daemon
# at IDGEN_SOCKET. Root leaves the sample to another user. daemon/test/examples installs the jar with Maven.
set -eu
: "${IDGEN_SOCKET:?must name the socket of a running daemon}"
client=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
chmod 755 "$scratch"
cd "$scratch"

(umask 077 && make --silent -C "$client" dist OUT="$scratch/dist" VERSION=1.2.3)

mkdir user
cd user
awk '/^```/ { if (inside) exit; inside = $0 == "```java"; next } inside' "$client/README.md" >Sample.java
cat >steps.sh <<'END'
jar=../dist/idgen-1.2.3.jar
jar --extract --file $jar META-INF/MANIFEST.MF
grep '^Implementation-Version: 1\.2\.3' META-INF/MANIFEST.MF
javac -Xlint:all -Werror -cp $jar Sample.java
java -cp $jar:. Sample | grep -E '^[0-9]+ was made at 2[0-9]{3}-'
java --module-path $jar --add-modules idgen -cp . Sample | grep -E '^[0-9]+ was made at 2[0-9]{3}-'
END

if [ "$(id -u)" = 0 ]; then
    chown -R nobody .
    ln "$IDGEN_SOCKET" idgen.sock # Its own folder may be private.
    runuser -u nobody -- env -i PATH="$PATH" IDGEN_SOCKET="$PWD/idgen.sock" sh -eu steps.sh
else
    sh -eu steps.sh
fi
