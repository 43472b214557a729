#!/usr/bin/env bash
# Inside a booted systemd: the life of the .deb, from installation to purge.
set -euo pipefail
cd /mnt
source packaging/test/assert.sh
source packaging/test/consul.sh
trap '(($? == 0)) || journalctl --no-pager --lines 40 --unit "idgen.*"' EXIT

deb() { echo "work/$1/idgen_$1_amd64.deb"; }
unit() { systemctl show --value --property "$1" idgen.service; }
as_user() { runuser --user nobody -- "$@"; }
status() { idgen status --json; }
running_version() { reported version status | grep -oE '^[0-9.]+'; }
fleet() { reported fleet status; }
machine() { idgen status | awk '$1 == "Machine" { print $2 }'; }
replaced() { [[ $(unit MainPID) != "$1" && $(unit SubState) == running ]] && idgen status; }
restarted_more_than() { (($(unit NRestarts) > $1)); }
journal_from() { journalctl --output cat --priority "$1" --unit idgen; }
tally() { cat /run/draw.log; }

install_without_consul() {
  require "the .deb installs promptly without Consul" timeout 60 dpkg --install "$(deb 1.0.0)"
  require "the service starts without Consul" eventually prints running unit SubState
  check "the units are enabled" prints $'enabled\nenabled\nenabled' systemctl is-enabled idgen.socket idgen.service idgen-export.timer
  check "the daemon runs as its own user" prints idgen stat --format %U "/proc/$(unit MainPID)"
  check "an ID is refused, not drawn from an embedded store" exits 1 as_user idgen next
  check "a UUID is served" as_user idgen uuid
  check "the status line names Consul" eventually mentions '[Cc]onsul' unit StatusText
  check "the journal has the warning, with its priority" eventually mentions '^{"level":"warn".*Consul' journal_from warning
  check "and no mere information at that priority" exits 1 grep '"level":"info"' <(journal_from warning)
  check "the test's client notices failed calls" exits 1 as_user draw -for 100ms -timeout 100ms

  # A systemd before 255 warns of PollLimitBurst.
  check "systemd-analyze verify finds no fault" exits 1 grep -v PollLimitBurst \
    <(systemd-analyze verify --recursive-errors=no idgen.service idgen.socket idgen-export.service idgen-export.timer 2>&1)
  check "systemd-analyze security scores at most 2.0" systemd-analyze security --threshold=20 idgen.service
  note "$(systemd-analyze security idgen.service | grep -o 'Overall exposure.*[0-9]')"
}

meet_consul() {
  local pid
  start_consul ""
  require "Consul accepts the packaged policy" load_policy /usr/share/idgen/idgen-policy.hcl

  install -m 0640 -g idgen <(echo 00000000-0000-4000-8000-00000000dead) /etc/idgen/consul-token
  sed -i 's/^#\(CONSUL_HTTP_TOKEN_FILE=\)/\1/' /etc/idgen/idgen.env
  systemctl restart idgen
  pid=$(unit MainPID)
  check "a wrong token is reported as such" eventually mentions 'ACL|[Pp]ermission|token' idgen status

  new_token >/etc/idgen/consul-token
  require "the right token is picked up, and the package has founded no fleet" eventually prints no-fleet reported trust status
  require "idgen init founds one" mentions '^Founded' idgen init
  require "the daemon then serves" eventually idgen status
  check "that took no restart" prints "$pid" unit MainPID
  check "an ordinary user draws IDs" prints_ids 1000 as_user idgen next -n 1000
  check "an ordinary user may not administer" exits 1 as_user idgen sequence create orders
  check "root may" idgen sequence create orders
  check "the status line gives the machine number" eventually mentions 'machine.* [0-9]+' unit StatusText
  check "the daemon reserves far ahead" eventually reserves_long status
  check "the run folder is the daemon's alone" prints 'idgen 700' stat --format '%U %a' /run/idgen-resume

  check "export: the timer runs" eventually prints active systemctl is-active idgen-export.timer
  require "export: its service succeeds" systemctl start idgen-export.service
  check "export: the file has the sequence" grep orders /var/lib/idgen/exports/latest.json
  check "export: it is private" prints 'idgen 600' stat --dereference --format '%U %a' /var/lib/idgen/exports/latest.json
}

# survives EVENT COMMAND... checks that the command replaces the daemon, and that the client goes on.
survives() {
  local event=$1 pid
  shift
  pid=$(unit MainPID)
  require "$event: done" "$@"
  require "$event: a new daemon serves" eventually replaced "$pid"
  check "$event: the client goes on drawing" keeps_drawing tally
}

# The client has its default deadline, as an application's would.
start_drawing() {
  rm -f /run/draw.log
  systemd-run --quiet --collect --unit draw --uid nobody --property StandardOutput=file:/run/draw.log draw
  require "$1: a looping client draws IDs" keeps_drawing tally
}

stop_drawing() {
  systemctl stop draw
  check "$1: no call failed and no ID came twice" drew_flawlessly tally
  note "$(tally | tail -n 1)"
}

disturb_under_load() {
  local pid socket
  start_drawing "under load"
  socket=$(stat --format '%i %z' /run/idgen.sock)

  pid=$(unit MainPID)
  echo 'log-level = "debug"' >>/etc/idgen/idgen.toml
  check "reload: done" systemctl reload idgen
  check "reload: the daemon took the new setting" eventually mentions 'reloaded.*debug' journalctl --output cat --unit idgen
  echo 'log-levle = "info"' >>/etc/idgen/idgen.toml
  check "reload: a misspelt key fails it" exits 1 systemctl reload idgen
  sed -i '/levle/d' /etc/idgen/idgen.toml
  check "reload: the same daemon serves" prints "$pid" unit MainPID

  survives restart systemctl restart idgen
  survives "kill -9" kill -KILL "$(unit MainPID)"
  check "kill -9: one number is locked" eventually prints 1 numbers_locked

  lose_consul
  stop_drawing "through all that"
  check "the socket was never replaced" prints "$socket" stat --format '%i %z' /run/idgen.sock
}

# A call starts the service again, so this tests a full stop and not a restart.
stop_service() { systemctl stop idgen.service 2>/dev/null || true; }

lose_consul() {
  local number nonce
  number=$(machine)
  nonce=$(nonce_of "$number")
  touch /var/lib/idgen/keepsake
  kill_consul

  survives "outage, upgrade" dpkg --install "$(deb 1.0.1)"
  check "outage, upgrade: the new version runs" prints 1.0.1 running_version
  check "outage, upgrade: it resumed the number" resumed "$number" status
  check "outage, upgrade: the state folder is kept" test -e /var/lib/idgen/keepsake
  check "outage, upgrade: edited settings are kept" grep '^log-level = "debug"' /etc/idgen/idgen.toml
  survives "outage, kill -9" kill -KILL "$(unit MainPID)"
  survives "outage, stop" stop_service
  check "outage: the last daemon still has the number" resumed "$number" status

  revive_consul
  check "outage: the daemon rejoins when Consul returns" eventually taken_over "$number" "$nonce"
  check "outage: the store is no longer failing" eventually prints "" reported store_error status
  check "outage: the client goes on drawing after it" keeps_drawing tally
}

watchdog() {
  local pid
  mkdir /run/systemd/system/idgen.service.d
  printf '[Service]\nWatchdogSec=5s\n' >/run/systemd/system/idgen.service.d/impatient.conf
  systemctl daemon-reload
  systemctl restart idgen
  require "watchdog: the daemon serves under a period of 5 s" eventually idgen status
  pid=$(unit MainPID)

  # A claim that nothing happens has no event to wait for.
  freeze_consul
  sleep 15
  thaw_consul
  check "watchdog: three periods without Consul restart nothing" prints "$pid" unit MainPID

  kill -STOP "$pid"
  require "watchdog: a hung daemon is replaced" eventually replaced "$pid"
  check "watchdog: the journal says why" eventually mentions 'Watchdog timeout' journalctl --unit idgen
  rm -r /run/systemd/system/idgen.service.d
  systemctl daemon-reload
}

stop_and_start() {
  local number
  systemctl restart idgen
  require "the daemon serves" eventually idgen status
  number=$(machine)
  systemctl stop idgen.service 2>/dev/null
  check "a stop is clean" prints success unit Result
  check "a stop gives the number back" prints 0 numbers_locked
  check "an export leaves it stopped" prints inactive bash -c 'systemctl start idgen-export.service; systemctl is-active idgen.service || true'
  check "a call starts the stopped service" prints_ids 1 as_user idgen next
  check "the number was free at once, so it is taken again" prints "${number:?}" machine

  echo 'lease-ttl = "soon"' >>/etc/idgen/idgen.toml
  check "a bad setting fails the start" exits 1 systemctl restart idgen
  check "and is not retried" prints failed unit ActiveState
  check "and the journal names it" eventually mentions 'lease-ttl' journal_from err
  check "and a caller gets an error" exits 1 as_user idgen next
  # How soon the limit on triggers is reached depends on the machine's speed.
  check "and no limit on polls keeps the socket from closing" omits '^[1-9]' systemctl show --value --property PollLimitBurst idgen.socket
  sed -i '/soon/d' /etc/idgen/idgen.toml

  echo 'layout = "snowflake"' >>/etc/idgen/idgen.toml
  systemctl reset-failed
  check "a layout other than the fleet's fails the start" exits 1 systemctl restart idgen
  check "and the journal names both, as an error" eventually mentions 'counter:12.*thread:3' journal_from err
  sed -i '/^layout = /d' /etc/idgen/idgen.toml
  systemctl restart idgen
  require "once it is mended, the daemon serves" eventually idgen status
}

# A caller that waits on the socket triggers it at each turn, and too many triggers would close it.
crash_loop() {
  local socket caller
  socket=$(stat --format '%i %z' /run/idgen.sock)
  mkdir /run/systemd/system/idgen.service.d
  printf '[Service]\nExecStart=\nExecStart=/bin/false\n' >/run/systemd/system/idgen.service.d/crash.conf
  systemctl daemon-reload
  systemctl restart idgen 2>/dev/null || true
  as_user idgen next --timeout "${patience_seconds}s" >/run/caller.log 2>&1 &
  caller=$!
  require "crash loop: it outlasts the bursts of both limits" eventually restarted_more_than 20
  rm -r /run/systemd/system/idgen.service.d
  systemctl daemon-reload
  wait "$caller" || true
  check "crash loop: the caller that waited gets an ID" prints_ids 1 cat /run/caller.log
  check "crash loop: the socket stayed open" prints "$socket" stat --format '%i %z' /run/idgen.sock
}

state_is_kept() { test -s /var/lib/idgen/state.json -a -e /var/lib/idgen/keepsake; }

remove_and_purge() {
  local before
  before=$(fleet)
  require "removal: done" dpkg --remove idgen
  check "removal: the daemon has stopped and given its number back" prints 0 numbers_locked
  check "removal: nothing is left in /run" prints "" find /run -maxdepth 1 -name 'idgen*'
  check "removal: the state folder is kept" state_is_kept

  as_consul_master kv delete -recurse idgen/ >/dev/null
  require "reinstallation after a wipe: done" dpkg --install "$(deb 1.0.1)"
  check "reinstallation after a wipe: counters are blocked" eventually prints true reported blocked status
  check "reinstallation after a wipe: the fleet is the same" eventually prints "${before:?}" fleet
  check "reinstallation after a wipe: the timer takes no export" exits 1 systemctl start idgen-export.service

  systemctl --quiet disable --now idgen.socket idgen.service idgen-export.timer
  require "a disabled service: the package upgrades" dpkg --install "$(deb 1.0.1)"
  check "a disabled service: it stays off" prints inactive unit ActiveState
  check "a disabled timer: it stays off" mentions '^disabled$' systemctl is-enabled idgen-export.timer
  systemctl --quiet enable --now idgen idgen-export.timer

  require "purge: done" dpkg --purge idgen
  check "purge: no setting or unit link is left" prints "" find /etc -name 'idgen*.*' -o -name .timer-offered
  check "purge: nothing is left in /run" prints "" find /run -maxdepth 1 -name 'idgen*'
  check "purge: the state folder is kept" state_is_kept
}

upgrade_from_last_release() {
  local before number
  rm -r /var/lib/idgen
  as_consul_master kv delete -recurse idgen/ >/dev/null
  require "last release: it installs" dpkg --install "$(deb 0.9.0)"
  echo "CONSUL_HTTP_TOKEN=$(new_token)" >>/etc/idgen/idgen.env
  echo 'log-level = "debug"' >>/etc/idgen/idgen.toml
  systemctl restart idgen
  require "last release: it serves" eventually idgen status
  before=$(fleet)
  start_drawing "last release"

  survives "last release, upgrade" dpkg --force-confold --install "$(deb 1.0.1)"
  check "last release: the fleet is the same, with no command" prints "$before" fleet
  check "last release: the upgrade has started the timer" eventually prints active systemctl is-active idgen-export.timer
  check "last release: the daemon reserves far ahead" eventually reserves_long status
  number=$(machine)
  kill_consul
  survives "last release, restart in an outage" systemctl restart idgen
  check "last release: the daemon resumed the number" resumed "$number" status
  stop_drawing "last release"
}

install_without_consul
meet_consul
disturb_under_load
watchdog
stop_and_start
crash_loop
remove_and_purge
upgrade_from_last_release
