#!/bin/sh
# dpkg passes "configure" and the previous version, if any. rpm passes 1 on a
# first installation and 2 on an upgrade.
set -e

getent group idgen >/dev/null || groupadd --system idgen
getent passwd idgen >/dev/null ||
  useradd --system --gid idgen --home-dir /var/lib/idgen --no-create-home \
    --shell /usr/sbin/nologin --comment 'idgen daemon' idgen

command -v systemctl >/dev/null || exit 0

# Only the first time, so that an upgrade respects `systemctl disable`.
# It fails if the operator has masked the unit, which is respected too.
case "$1:${2:-}" in
  configure: | 1:)
    systemctl --quiet --no-reload enable idgen.service || true
    # A package cannot tell a new store from one that has lost its fleet, so it founds none.
    echo "idgen: if this is the first host of a new fleet, check /etc/idgen/idgen.toml and run: idgen init"
    ;;
esac

# The timer is enabled by the first package that brings it, which may be an upgrade.
timer_offered=/etc/idgen/.timer-offered
if [ ! -e "$timer_offered" ]; then
  systemctl --quiet --no-reload enable idgen-export.timer || true
  touch "$timer_offered"
fi

# In a chroot or an image build there is no systemd to talk to.
[ -d /run/systemd/system ] || exit 0
systemctl daemon-reload

# Debian's way for an operator to say that packages must not start services.
if [ -x /usr/sbin/policy-rc.d ] && ! /usr/sbin/policy-rc.d idgen restart; then
  exit 0
fi

if systemctl --quiet is-enabled idgen-export.timer; then
  systemctl --no-block start idgen-export.timer
fi

# The socket is never restarted, so callers queue on it during an upgrade.
# --no-block, since the service may be waiting for consul.service to start.
if systemctl --quiet is-enabled idgen.service; then
  systemctl --no-block restart idgen.service
elif systemctl --quiet is-active idgen.service; then
  systemctl --no-block try-restart idgen.service
fi
