#!/usr/bin/env bash
# Inside box.sh: boots a throw-away Debian of the release $1, and runs systemd.sh in it.
set -euo pipefail

root=/run/debian/root
mkdir -p /run/debian/{changes,scratch,root}
mount -t overlay overlay "$root" \
  -o "lowerdir=/run/tools/debian-$1/root,upperdir=/run/debian/changes,workdir=/run/debian/scratch"

# debootstrap leaves no hosts file, and copies in the host's resolver.
echo '127.0.0.1 localhost' >"$root/etc/hosts"
: >"$root/etc/resolv.conf"

# The suite's exit status becomes that of systemd, and so of systemd-nspawn.
cat >"$root/etc/systemd/system/suite.service" <<'UNIT'
[Unit]
Requires=multi-user.target
After=multi-user.target
SuccessAction=exit
FailureAction=exit

[Service]
ExecStart=/mnt/packaging/test/systemd.sh
StandardOutput=file:/mnt/work/systemd.out
UNIT
install /run/tools/consul-1.7.3/bin/consul /run/work/images/draw/draw "$root/usr/local/bin"

status=0
systemd-nspawn --quiet --boot --directory "$root" --machine idgen-test --register=no --keep-unit \
  --private-network --console=read-only --resolv-conf=off --timezone=off --link-journal=no \
  --bind-ro=/run/repo/packaging:/mnt/packaging --bind=/run/work:/mnt/work \
  systemd.unit=suite.service >/run/console.log 2>&1 || status=$?
cat /run/work/systemd.out || tail -n 30 /run/console.log
exit "$status"
