#!/usr/bin/env bash
# box.sh unified|legacy TOOLS WORK SUITE [ARG...]
#
# Runs a suite as root in throw-away namespaces, where a whole systemd or kubelet
# can do no harm. Inside there is no network but its own, the clock and the
# sysctls cannot be set, and the root filesystem is read-only. The repository is
# at /run/repo, TOOLS at /run/tools, and WORK, the one lasting place, at /run/work.
# The first argument picks the kind of cgroups that it sees.
set -euo pipefail

cgroups=$1 tools=$2 work=$3 suite=$4
limit_seconds=900
legacy_hierarchies=(cpu cpuacct cpuset memory devices freezer blkio pids systemd)

furnish() {
  local repo folder hierarchy
  repo=$(cd "$(dirname "$0")/../.." && pwd)
  ip link set lo up
  hostname idgen-test

  mount -t tmpfs tmpfs /run
  mkdir /run/{repo,tools,work}
  mount --bind -o ro "$repo" /run/repo
  mount --bind -o ro "$tools" /run/tools
  mount --bind "$work" /run/work
  cd /run/repo
  for folder in /tmp /var/lib /var/log /var/tmp /opt /etc/cni; do
    [[ ! -d $folder ]] || mount -t tmpfs tmpfs "$folder"
  done
  mount -o remount,bind,ro /
  mount -t sysfs -o ro sysfs /sys
  mount --bind -o ro /proc/sys /proc/sys

  if [[ $cgroups == unified ]]; then
    mount -t cgroup2 cgroup2 /sys/fs/cgroup
    return
  fi
  mount -t tmpfs tmpfs /sys/fs/cgroup
  for hierarchy in "${legacy_hierarchies[@]}"; do
    mount --mkdir -t cgroup -o "${hierarchy/systemd/none,name=systemd}" cgroup "/sys/fs/cgroup/$hierarchy"
  done
}

# The script runs itself again as process 1 of the new namespaces.
if (($$ == 1)); then
  furnish
  exec setpriv --bounding-set -sys_time,-sys_module,-sys_rawio "${@:4}"
fi

# The box gets cgroups below the caller's own, and sees them as its roots.
own_cgroup() { awk -F: -v name="$1" '$2 == name || $2 == "name=" name { print $3 }' /proc/self/cgroup; }
nests=("$(findmnt --noheadings --first-only --types cgroup2 --output TARGET)$(own_cgroup "")/idgen-test.$$")
if [[ $cgroups == legacy ]]; then
  for hierarchy in "${legacy_hierarchies[@]}"; do
    nests+=("/sys/fs/cgroup/$hierarchy$(own_cgroup "$hierarchy")/idgen-test.$$")
  done
fi

# A cgroup cannot be removed until the kernel has finished killing its processes.
clean_up() {
  local nest tries=0
  [[ -z $(jobs -pr) ]] || kill -KILL "$box"
  for nest in "${nests[@]}"; do
    while [[ -d $nest ]] && ! find "$nest" -depth -type d -delete 2>/dev/null; do
      if ((++tries > 100)); then
        echo "box.sh: could not remove $nest" >&2
        exit 1
      fi
      sleep 0.2
    done
  done
}
trap clean_up EXIT

for nest in "${nests[@]}"; do
  mkdir "$nest"
  # A legacy cpuset admits no process until it has processors and memory.
  if [[ $nest == /sys/fs/cgroup/cpuset/* ]]; then
    cat "$nest/../cpuset.cpus" >"$nest/cpuset.cpus"
    cat "$nest/../cpuset.mems" >"$nest/cpuset.mems"
  fi
done

(
  for nest in "${nests[@]}"; do echo "$BASHPID" >"$nest/cgroup.procs"; done
  exec env -i HOME=/run PATH="${PATH//$tools//run/tools}" \
    unshare --mount --net --pid --uts --ipc --cgroup --kill-child --mount-proc "$0" "$@"
) &
box=$!
if ! timeout "$limit_seconds" tail --pid="$box" --sleep-interval=0.2 --follow /dev/null; then
  echo "box.sh: $suite did not end within $limit_seconds s" >&2
  exit 1
fi
wait "$box"
