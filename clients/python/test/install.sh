#!/bin/sh
# Installs the client outside the checkout, from a wheel and from a git URL, and runs the README's
# sample with each. Needs a daemon on IDGEN_SOCKET.
set -eu
: "${IDGEN_SOCKET:?set it to the socket of a running daemon}"
source=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
python=$("${PYTHON:-python3}" -c 'import sys; print(sys.executable)')
cd "$scratch"

awk '/^```/ { inside = !seen && $0 == "```python"; seen += inside; next } inside' "$source/README.md" >sample.py

# A repository of the working tree, so that uncommitted changes are tested too.
mkdir -p repository/clients/python
cp -R "$source/pyproject.toml" "$source/README.md" "$source/.gitignore" "$source/src" repository/clients/python
git -C repository init --quiet
git -C repository add .
git -C repository -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit --quiet -m test

"$python" -m venv venv
venv/bin/pip wheel --quiet --wheel-dir wheels "$source"
for package in wheels/idgen-*.whl "git+file://$scratch/repository#subdirectory=clients/python"; do
	venv/bin/pip install --quiet "$package"
	test -f venv/lib/python*/site-packages/idgen/py.typed
	venv/bin/python -I -W error sample.py >output
	cat output
	test "$(grep -cE '^[0-9]+$' output)" = 2
	venv/bin/pip uninstall --quiet --yes idgen
done
