#!/bin/sh
# Runs the README's sample outside the checkout, on the packaged crate, on a folder and on a git dependency, against the
# daemon at IDGEN_SOCKET. Under root, the user nobody does that with the crate that root has built.
set -eu
: "${IDGEN_SOCKET:?must name the socket of a running daemon}"
client=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
chmod 755 "$scratch"
cd "$scratch"
mkdir -m 755 dist toolchain user
(umask 077 && make --silent -C "$client" dist OUT="$scratch/dist")

# The copy has the working tree's files, at the same depth, so that changes are tested before they are committed.
mkdir -p user/checkout/clients/rust
cp -R "$client/Cargo.toml" "$client/README.md" "$client/src" "$client/test" user/checkout/clients/rust
awk '/^```/ { if (inside) exit; inside = $0 == "```rust,no_run"; next } inside' "$client/README.md" >user/main.rs

cat >user/steps.sh <<'STEPS'
# A home of its own keeps the git clone out of the user's cache.
export CARGO_HOME="$PWD/cargo" CARGO_TARGET_DIR="$PWD/target"

run_sample() (
    cargo new --quiet --vcs none "$1"
    cd "$1"
    shift
    cargo add --quiet idgen "$@"
    cp ../main.rs src
    cargo run --quiet | grep -E '^[0-9]+ has the fields .*"counter": [0-9]+'
    # Without features, the crate brings no other.
    test "$(grep -c '^name = ' Cargo.lock)" = 2
)

mkdir unpacked
tar -xzf ../dist/idgen-*.crate -C unpacked --strip-components 1
run_sample from-crate --path "$PWD/unpacked"
run_sample from-folder --path "$PWD/checkout/clients/rust"

git -C checkout init --quiet
git -C checkout add .
git -C checkout -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit --quiet -m test
run_sample from-git --git "file://$PWD/checkout"
STEPS

cd user
if [ "$(id -u)" != 0 ] || ! unshare --mount true 2>/dev/null; then
    sh -eu steps.sh
    exit
fi
chown -R nobody .
ln "$IDGEN_SOCKET" idgen.sock # Its own folder may be private.
# The toolchain may lie in root's home, so it is mounted in the scratch folder, for these steps alone.
# shellcheck disable=SC2016 # The inner shell expands it.
unshare --mount sh -ec 'mount --bind -o ro "$(rustc --print sysroot)" ../toolchain && exec "$@"' sh \
    runuser -u nobody -- env -i HOME="$PWD" PATH="$scratch/toolchain/bin:/usr/bin:/bin" IDGEN_SOCKET="$PWD/idgen.sock" \
    sh -eu steps.sh
