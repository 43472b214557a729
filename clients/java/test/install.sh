#!/bin/sh
# Builds the jar outside the checkout and runs the README's sample on it, against the daemon at IDGEN_SOCKET.
set -eu
: "${IDGEN_SOCKET:?must name the socket of a running daemon}"
client=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

cp -R "$client/pom.xml" "$client/src" .
mvn --batch-mode --quiet -Dmaven.test.skip package

# The jar is found by the coordinates in the README, so that they cannot go stale.
coordinate() { sed -n "s|^  <$1>\(.*\)</$1>|\1|p" "$client/README.md"; }
mv "target/$(coordinate artifactId)-$(coordinate version).jar" idgen.jar
grep -q "^groupId=$(coordinate groupId)$" target/maven-archiver/pom.properties
rm -r pom.xml src target

awk '/^```/ { inside = $0 == "```java"; next } inside' "$client/README.md" >Sample.java
javac -Xlint:all -Werror -cp idgen.jar Sample.java
java -cp idgen.jar:. Sample | grep -E '^[0-9]+ was made at 2[0-9]{3}-'
java --module-path idgen.jar --add-modules idgen -cp . Sample | grep -E '^[0-9]+ was made at 2[0-9]{3}-'
