#!/bin/sh
# Runs the README's sample outside the checkout, on the packaged crate and on a git dependency, against the daemon at
# IDGEN_SOCKET.
set -eu
: "${IDGEN_SOCKET:?must name the socket of a running daemon}"
client=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
make --silent -C "$client" dist OUT="$scratch"
# A home of its own keeps the git clone out of the user's cache.
export CARGO_HOME="$scratch/home" CARGO_TARGET_DIR="$scratch/target"

run_sample() (
    cargo new --quiet --vcs none "$1"
    cd "$1"
    shift
    cargo add --quiet idgen "$@"
    awk '/^```/ { inside = $0 == "```rust,no_run"; next } inside' "$client/README.md" >src/main.rs
    cargo run --quiet | grep -E '^[0-9]+ has the fields .*"counter": [0-9]+'
)

mkdir unpacked
tar -xzf idgen-*.crate -C unpacked --strip-components 1
run_sample from-crate --path "$scratch/unpacked"

# A repository with the working tree's files, at the same depth, so that changes are tested before they are committed.
mkdir -p repository/clients/rust
cp -R "$client/Cargo.toml" "$client/README.md" "$client/src" "$client/test" repository/clients/rust
git -C repository init --quiet
git -C repository add .
git -C repository -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit --quiet -m test
run_sample from-git --git "file://$scratch/repository"
