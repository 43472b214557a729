#!/usr/bin/env bash
# Tests the packaging for real: `run.sh` for everything, or `run.sh SUITE...`.
# It needs Debian on amd64, Go and micromamba, and installs the rest. The suites
# fleet, systemd and kubernetes need root, and run in throw-away namespaces (box.sh).
# `run.sh --prepare [SUITE...]` only installs and builds, which makes a later run quick.
set -euo pipefail
cd "$(dirname "$0")/../.."
source packaging/tools.sh

# The last release, from which the suites systemd and kubernetes upgrade.
last_release=6511408

# The Debian that the suite systemd boots. Its systemd has a limit on polling, which that of bookworm lacks.
DEBIAN=${DEBIAN:-trixie}

only_prepare=false
if [[ ${1:-} == --prepare ]]; then
  only_prepare=true
  shift
fi

all=(release alerts chart fleet systemd kubernetes)
(($# > 0)) || set -- "${all[@]}"
for suite; do
  if [[ " ${all[*]} " != *" $suite "* ]]; then
    echo "run.sh: there is no suite $suite; choose from: ${all[*]}" >&2
    exit 2
  fi
done

work=$(mktemp -d)
clean_up() {
  local job
  # Each job leads a process group of its own (set -m), so this reaches all that it started.
  for job in $(jobs -pr); do kill -- "-$job" 2>/dev/null || true; done
  wait
  rm -rf "$work"
}
trap clean_up EXIT
set -m

# obstacle SUITE prints why it cannot run here, if it cannot.
obstacle() {
  if [[ $(uname -sm) != "Linux x86_64" || ! -e /etc/debian_version ]]; then
    echo "it needs Debian on amd64"
  elif [[ $1 != alerts && $1 != chart ]] && ((EUID != 0)); then
    echo "it needs root; use sudo"
  elif [[ $1 == systemd || $1 == kubernetes ]] && ! git cat-file -e "$last_release" 2>/dev/null; then
    echo "it needs the last release from the git history; run git fetch --unshallow"
  elif [[ $1 == kubernetes && ! -d /sys/fs/cgroup/cpuacct ]]; then
    echo "it needs the cgroup v1 controllers; boot with systemd.unified_cgroup_hierarchy=0"
  fi
}

suites=() skipped=0
for suite; do
  reason=$(obstacle "$suite")
  if [[ -z $reason ]]; then
    suites+=("$suite")
  elif [[ ${CI:-} == true ]]; then
    echo "FAIL  $suite cannot run: $reason" | tee "$work/$suite.log"
  else
    echo "SKIP  $suite: $reason"
    skipped=$((skipped + 1))
  fi
done
chosen() { [[ " ${suites[*]} " == *" $1 "* ]]; }

build() {
  local program
  local clients=(--clients none)
  if chosen release; then clients=(); fi
  packaging/dist.sh --platforms linux/amd64 "${clients[@]}" --version 1.0.0 --out "$work/1.0.0" >/dev/null
  packaging/dist.sh --platforms linux/amd64 --clients none --version 1.0.1 --out "$work/1.0.1" >/dev/null
  if chosen systemd || chosen kubernetes; then
    git clone --quiet --no-checkout . "$work/last"
    git -C "$work/last" checkout --quiet --detach "$last_release"
    "$work/last/packaging/dist.sh" --platforms linux/amd64 --clients none --version 0.9.0 --out "$work/0.9.0" >/dev/null
  fi
  for program in draw pause; do
    CGO_ENABLED=0 go build -trimpath -o "$work/images/$program/" "./packaging/internal/$program"
    printf 'FROM scratch\nCOPY %s /\nUSER 65535\nENTRYPOINT ["/%s"]\n' "$program" "$program" >"$work/images/$program/Dockerfile"
  done
}

# The build runs beside the downloads, since on a new machine both are slow.
prepare() {
  build &
  local building=$!
  if chosen release; then need_packages rpm=rpm; fi
  if chosen alerts; then
    need_packages curl=curl
    need_prometheus
  fi
  if chosen fleet; then
    need_packages ip=iproute2 curl=curl jq=jq
    need_consul
    need_prometheus
  fi
  if chosen chart; then need_helm; fi
  if chosen systemd; then
    need_packages ip=iproute2 systemd-nspawn=systemd-container debootstrap=debootstrap
    need_consul
    need_debian "$DEBIAN"
  fi
  if chosen kubernetes; then
    need_packages ip=iproute2 curl=curl openssl=openssl containerd=containerd runc=runc buildah=buildah \
      /usr/lib/cni/bridge=containernetworking-plugins dnsmasq=dnsmasq-base pg_createcluster=postgresql
    need_consul
    need_kubernetes
    need_helm
  fi
  wait "$building"
}

run_suite() {
  local status=0 start=$SECONDS
  case $1 in
    fleet) packaging/test/box.sh unified "$tools" "$work" packaging/test/fleet.sh ;;
    systemd) packaging/test/box.sh unified "$tools" "$work" packaging/test/systemd-boot.sh "$DEBIAN" ;;
    kubernetes) packaging/test/box.sh legacy "$tools" "$work" packaging/test/kubernetes.sh ;;
    *) "packaging/test/$1.sh" "$work" ;;
  esac || status=$?
  ((status == 0)) || echo "FAIL  $1 stopped early, with status $status"
  echo "        $1 took $((SECONDS - start)) s"
}

((${#suites[@]} == 0)) || prepare
if $only_prepare; then exit; fi
declare -A running
for suite in "${suites[@]}"; do
  run_suite "$suite" >"$work/$suite.log" 2>&1 </dev/null &
  running[$suite]=$!
done
for suite in "${suites[@]}"; do
  wait "${running[$suite]}"
  echo "== $suite"
  cat "$work/$suite.log"
done

count() { for suite in "${all[@]}"; do grep -s "^$1 " "$work/$suite.log" || true; done | wc -l; }
failed=$(count FAIL)
echo "$(count ok) passed, $failed failed$( ((skipped == 0)) || echo ", $skipped skipped")"
((failed == 0))
