#!/bin/sh
# Installs the client outside the checkout, from a wheel, its folder and a git URL, and runs the
# README's sample with each. Root leaves that to another user. Needs a daemon on IDGEN_SOCKET.
set -eu
: "${IDGEN_SOCKET:?set it to the socket of a running daemon}"
source=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
PYTHON=$("${PYTHON:-python3}" -c 'import sys; print(sys.executable)')
export PYTHON
umask 022
chmod 755 "$scratch"
cd "$scratch"

(umask 077 && "$source/dist.sh" "$scratch/wheels" 1.2.3)
# The other user has no index from which to get the build's backend.
"$PYTHON" -m pip download --quiet --disable-pip-version-check --dest backend 'flit_core<4'

# A copy of the working tree, so that uncommitted changes are tested too.
mkdir -p home/repository/clients/python
cp -R "$source/pyproject.toml" "$source/README.md" "$source/.gitignore" "$source/src" home/repository/clients/python
awk '/^```/ { inside = !seen && $0 == "```python"; seen += inside; next } inside' "$source/README.md" >home/sample.py
cat >home/steps.sh <<'END'
git -C repository init --quiet
git -C repository add .
git -C repository -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit --quiet -m test
"$PYTHON" -m venv venv
for package in ../wheels/idgen-*.whl ./repository/clients/python "git+file://$PWD/repository#subdirectory=clients/python"; do
	venv/bin/pip install --quiet --no-index --find-links ../backend "$package"
	test -f venv/lib/python*/site-packages/idgen/py.typed
	venv/bin/python -I -W error sample.py >output
	cat output
	test "$(grep -cE '^[0-9]+$' output)" = 2
	rm -r venv/lib/python*/site-packages/idgen*
done
END

cd home
if [ "$(id -u)" = 0 ]; then
	chown -R nobody .
	ln "$IDGEN_SOCKET" idgen.sock # the daemon's folder, like root's interpreter, may be closed to others
	runuser -u nobody -- env -i HOME="$PWD" PATH=/usr/local/bin:/usr/bin:/bin PYTHON=python3 IDGEN_SOCKET="$PWD/idgen.sock" sh -eu steps.sh
else
	sh -eu steps.sh
fi
