#!/usr/bin/env bash
# Builds a release. One commit and one set of toolchains always give the same bytes.
set -euo pipefail

usage() {
  cat <<'USAGE'
usage: packaging/dist.sh [--platforms "OS/ARCH ..."] [--clients "NAME ..."] [--version X.Y.Z] [--out FOLDER]

  --platforms  default: "linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64"
  --clients    any of "go python node java rust", or none; default: all whose toolchain is installed
  --version    default: this commit's tag vX.Y.Z, else 0.0.0-TIME.gCOMMIT
  --out        default: dist; a release that is already there is replaced
USAGE
}

refuse() {
  echo "dist.sh: $1" >&2
  exit 2
}

repo=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=packaging/tools.sh
source "$repo/packaging/tools.sh"

platforms="linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64"
clients=
version=
out=$repo/dist
while (($# > 0)); do
  case $1 in
    --platforms) platforms=${2:-} ;;
    --clients) clients=${2:-} ;;
    --version) version=${2:-} ;;
    --out) out=${2:-} ;;
    -h | --help) usage && exit ;;
    *) refuse "unknown argument $1; try --help" ;;
  esac
  [[ -n ${2:-} ]] || refuse "$1 needs a value; try --help"
  shift 2
done

[[ $out == /* ]] || out=$PWD/$out
if [[ -e $out && ! -e $out/SHA256SUMS && -n $(ls -A "$out") ]]; then
  refuse "$out holds something other than a release; empty it or choose another --out"
fi
for platform in $platforms; do
  [[ $platform =~ ^(linux|darwin|windows)/(amd64|arm64)$ ]] || refuse "unknown platform $platform; try --help"
done

# missing_tool CLIENT prints a program that is needed to package the client and is not installed, if there is one.
missing_tool() {
  local tool needed
  case $1 in
    go) needed=(go) ;;
    python) needed=(python3) ;;
    node) needed=(node npm) ;;
    java) needed=(javac mvn) ;;
    rust) needed=(cargo) ;;
    *) refuse "unknown client $1; try --help" ;;
  esac
  for tool in make "${needed[@]}"; do
    command -v "$tool" >/dev/null || { echo "$tool" && return; }
  done
}

chosen_clients=()
if [[ $clients != none ]]; then
  for client in ${clients:-go python node java rust}; do
    lacking=$(missing_tool "$client")
    if [[ -z $lacking ]]; then
      chosen_clients+=("$client")
    elif [[ -n $clients || ${CI:-} == true ]]; then
      refuse "the $client client needs $lacking; install it, or leave that client out with --clients"
    else
      echo "*** SKIPPED the $client client: install $lacking to include it" >&2
    fi
  done
fi
[[ $(tar --version) == *GNU* ]] || refuse "GNU tar is needed for reproducible archives; put it first on PATH"

cd "$repo"
umask 022
export LC_ALL=C TZ=UTC CGO_ENABLED=0 GOAMD64=v1 GOARM64=v8.0 GOFLAGS=-mod=readonly

commit=$(git rev-parse --short=12 HEAD) || refuse "a release names its commit, so build it from a git clone"
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct)}
if [[ -z $version ]]; then
  version=$(git describe --tags --exact-match --match 'v[0-9]*' 2>/dev/null) ||
    version=0.0.0-$(date --date="@$SOURCE_DATE_EPOCH" +%Y%m%d%H%M%S).g$commit
fi
version=${version#v}
[[ $version =~ ^[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.]+)?$ ]] ||
  refuse "version $version is not of the form 1.2.3 or 1.2.3-rc.1"
[[ -z $(git status --porcelain) ]] || commit+=-dirty

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
release=$scratch/release
# What every archive and package holds. Only the binary changes between platforms.
stage=$scratch/idgen

build() { # OS ARCH FILE
  GOOS=$1 GOARCH=$2 go build -trimpath -buildvcs=false -o "$3" \
    -ldflags "-s -w -X example.com/idgen/daemon.version=$version -X example.com/idgen/daemon.commit=$commit" \
    ./cmd/idgen
}

stage_shared_files() {
  local native=$scratch/native shell
  mkdir -p "$release" "$stage"/{man,completions,systemd,consul,prometheus,grafana}
  go run -trimpath ./packaging/internal/manual "$stage/docs"
  install -m 644 packaging/systemd/* "$stage/systemd"
  install -m 644 packaging/consul/idgen-policy.hcl "$stage/consul"
  install -m 644 packaging/prometheus/alerts.yaml "$stage/prometheus"
  install -m 644 packaging/grafana/dashboard.json "$stage/grafana"
  cp -R packaging/nfpm "$scratch"

  build "$(go env GOHOSTOS)" "$(go env GOHOSTARCH)" "$native"
  "$native" man "$stage/man"
  gzip -9 --no-name "$stage"/man/*
  for shell in bash zsh fish; do
    "$native" completion "$shell" >"$stage/completions/idgen.$shell"
  done
}

make_archive() { # OS ARCH
  tar --create --directory "$scratch" --format=ustar --sort=name --mtime="@$SOURCE_DATE_EPOCH" \
    --owner=0 --group=0 --numeric-owner idgen |
    gzip --no-name >"$release/idgen_${version}_$1_$2.tar.gz"
}

make_packages() { # ARCH
  local format
  need_nfpm
  # nfpm takes the times of the manual's files from the disk.
  find "$stage/docs" -exec touch --date="@$SOURCE_DATE_EPOCH" {} +
  for format in deb rpm; do
    (cd "$stage" && PACKAGE_ARCH=$1 VERSION=$version \
      nfpm package --config ../nfpm/nfpm.yaml --packager "$format" --target "$release" >/dev/null)
  done
}

add_to_image_context() { # ARCH
  mkdir -p "$release/image"/{empty,"$1"}
  cp "$stage/idgen" "$release/image/$1"
  install -m 644 packaging/container/Dockerfile "$release/image"
  go run -trimpath ./packaging/internal/roots >"$release/image/ca-certificates.crt"
}

stage_shared_files
for platform in $platforms; do
  os=${platform%/*} arch=${platform#*/}
  echo "building idgen $version for $platform" >&2
  # Windows runs no daemon, so it needs nothing but the command.
  if [[ $os == windows ]]; then
    build "$os" "$arch" "$release/idgen_${version}_${os}_$arch.exe"
    continue
  fi
  build "$os" "$arch" "$stage/idgen"
  make_archive "$os" "$arch"
  if [[ $os == linux ]]; then
    make_packages "$arch"
    add_to_image_context "$arch"
  fi
done
for client in ${chosen_clients[@]+"${chosen_clients[@]}"}; do
  echo "building the $client client $version" >&2
  make --silent -C "clients/$client" dist OUT="$release/clients" VERSION="$version" >&2
done
(cd "$release" && shopt -s nullglob && sha256sum idgen* clients/* >SHA256SUMS)

rm -rf "$out"
mkdir -p "$(dirname "$out")"
mv "$release" "$out"
ls -d "$out"/*
