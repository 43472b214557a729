#!/bin/sh
# Installs the client outside the checkout, from a tarball made under umask 077 and from a folder that has never been
# built. With each, another user runs the README's sample and loads the package
# by require. Then a user's code is type-checked. Needs a daemon on IDGEN_SOCKET.
# There is no git case: npm cannot install from a subfolder of a repository.
set -eu
: "${IDGEN_SOCKET:?set it to the socket of a running daemon}"
source=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
umask 022

(umask 077 && make --silent -C "$source" dist OUT="$scratch")
mkdir folder
(cd "$source" && cp -R build.mjs package.json package-lock.json tsconfig.json README.md src "$scratch/folder")
awk '/^```/ { inside = !seen && $0 == "```js"; seen += inside; next } inside' "$source/README.md" >sample.mjs
cp "$(command -v node)" node # which may lie where only its owner can reach it
chmod -R a+rX .
ln "$IDGEN_SOCKET" idgen.sock # whose own folder may be private
IDGEN_SOCKET=$scratch/idgen.sock

# as_user runs a command as nobody, if this is root.
as_user() {
	if [ "$(id -u)" = 0 ]; then setpriv --reuid=65534 --regid=65534 --clear-groups "$@"; else "$@"; fi
}

for package in "$scratch"/idgen-*.tgz "$scratch/folder"; do
	app=$(mktemp -d "$scratch/app.XXXXXX")
	chmod 755 "$app"
	cd "$app"
	echo '{}' >package.json
	cp ../sample.mjs .
	npm install --silent --prefer-offline --no-audit "$package"
	as_user ../node sample.mjs >output
	as_user ../node -p 'new (require("idgen").Client)().nextSync().toString()' >>output
	cat output
	grep -qE '^\{"id":"[0-9]+"\}$' output
	grep -qE '^[0-9]+$' output
done

tee user.mts >user.cts <<'CODE'
import { Client, Layout, PublicIds } from "idgen";
import { fake } from "idgen/testing";
fake(new Layout()).restore();
export const id: Promise<bigint> = new Client().next();
export const text: string = new PublicIds("user").encode(new Client().nextSync());
CODE
"$source/node_modules/.bin/tsc" --strict --noEmit --skipDefaultLibCheck --module node16 user.mts user.cts
