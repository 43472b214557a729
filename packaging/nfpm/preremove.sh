#!/bin/sh
# This also runs on an upgrade, when the daemon must be left serving. A true
# removal is "remove" from dpkg and 0 from rpm.
set -e

case "$1" in
  remove | 0) ;;
  *) exit 0 ;;
esac

if [ -d /run/systemd/system ]; then
  systemctl stop idgen-export.timer idgen-export.service idgen.socket idgen.service || true
fi
