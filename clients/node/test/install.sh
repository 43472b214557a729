#!/bin/sh
# Installs the client outside the checkout from a tarball, then runs the README's sample, loads the
# package by require, and type-checks a user's code. Needs a daemon on IDGEN_SOCKET.
# There is no git case: npm cannot install from a subfolder of a repository.
set -eu
: "${IDGEN_SOCKET:?set it to the socket of a running daemon}"
source=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/package" "$scratch/app"

# Packing a copy leaves dist/ alone for tests that are running from it.
make --silent -C "$source" node_modules/.package-lock.json
cd "$scratch/package"
cp -R "$source/package.json" "$source/tsconfig.json" "$source/README.md" "$source/src" .
ln -s "$source/node_modules" .
npm pack --silent

cd "$scratch/app"
echo '{}' >package.json
npm install --silent --offline --no-audit ../package/idgen-*.tgz

# shellcheck disable=SC2016 # the backticks are Markdown's
sed -n '/^```js$/,/^```$/{/^```/!p;}' "$source/README.md" >sample.mjs
node sample.mjs >output
node -e 'new (require("idgen").Client)().nextString().then(console.log)' >>output
cat output
grep -qE '^\{"id":"[0-9]+"\}$' output
grep -qE '^[0-9]+$' output

tee user.mts >user.cts <<'CODE'
import { Client, Layout } from "idgen";
import { fake } from "idgen/testing";
fake(new Layout()).restore();
export const id: Promise<bigint> = new Client().next();
CODE
"$source/node_modules/.bin/tsc" --strict --noEmit --module node16 user.mts user.cts
