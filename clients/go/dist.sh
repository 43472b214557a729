#!/usr/bin/env bash
# dist.sh FOLDER VERSION writes the client as a module that stands alone. The same sources always give the same bytes.
set -euo pipefail
umask 022
mkdir -p "$1"
archive=$(cd "$1" && pwd)/idgen-go-$2.tar.gz
cd "$(dirname "$0")/../.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
module=$scratch/idgen-go
path=$(go list -m)

packages=$(go list -deps -f '{{if not .Standard}}{{.ImportPath}}{{end}}' ./clients/go/...)
for package in $packages; do
  if [[ $package != "$path"/* ]]; then
    echo "the Go client imports $package, but may use only the standard library" >&2
    exit 1
  fi
  folder=${package#"$path"/}
  mkdir -p "$module/$folder"
  for file in "$folder"/*.go; do
    [[ $file == *_test.go ]] || install -m 644 "$file" "$module/$folder"
  done
done
printf 'module %s\n\ngo 1.22\n' "$path" >"$module/go.mod"
# Relative links lead out of the module, so only their text stays.
sed -E 's/\[([^]]*)\]\([^):]*\)/\1/g' clients/go/README.md >"$module/README.md"

tar --create --directory "$scratch" --format=ustar --sort=name --mtime="@${SOURCE_DATE_EPOCH:-0}" \
  --owner=0 --group=0 --numeric-owner idgen-go | gzip --no-name >"$archive"
