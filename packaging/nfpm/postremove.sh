#!/bin/sh
# /var/lib/idgen and its owner stay, even on a purge. The folder is how the
# daemon notices that its store went back in time, and with the embedded store it
# is the only record of what was issued.
set -e

# After dpkg's plain "remove" the units stay enabled, like any other setting.
case "$1" in
  purge | 0)
    rm -f /etc/systemd/system/multi-user.target.wants/idgen.service \
      /etc/systemd/system/sockets.target.wants/idgen.socket \
      /etc/systemd/system/timers.target.wants/idgen-export.timer /etc/idgen/.timer-offered
    ;;
esac

# systemd keeps the run folder when the service stops. An upgrade resumes from it.
case "$1" in
  remove | purge | 0) rm -rf /run/idgen-resume ;;
esac

if [ -d /run/systemd/system ]; then
  systemctl daemon-reload || true
fi
