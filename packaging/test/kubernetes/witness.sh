# shellcheck shell=bash disable=SC2154 # cluster.sh sets node_address.
# The witness. The example founds the fleet that most parts share. The release idgen-watched has a Consul of its own,
# which is restored and then wiped, and leases so short that five seconds without a daemon are a silence.

example_founds_the_fleet() {
  require "witness: the example is applied" apply_example witness
  require "witness: it waits for a fleet" eventually prints no-fleet reported trust status_in "$(witness_of idgen)"
  require "witness: idgen init founds one" mentions '^Founded' idgen_in idgen-witness-0 init
}

own_consul=$node_address:8600
own_consul() { CONSUL_HTTP_ADDR=$own_consul consul "$@"; }
start_own_consul() {
  consul agent -dev -node own -client "$node_address" -log-level warn -hcl '
    disable_update_check = true
    connect { enabled = false }
    ports { http = 8600, dns = -1, grpc = -1, serf_wan = -1, serf_lan = 8321, server = 8320 }' >>/run/own-consul.log 2>&1 &
  own_consul_pid=$!
}

watched() { idgen_in "$(newest_pod "$(instance idgen-watched)")" "$@"; }
watcher() { idgen_in idgen-watched-witness-0 "$@"; }
watcher_says() { reported "$1" status_in "$(witness_of idgen-watched)"; }
exports() { echo "$(files_of idgen-watched-witness-0)/exports"; }
latest_export() { readlink "$(exports)/latest.json"; }
beats() { reported count own_consul kv get idgen/pulse; }

scale_watched() { # REPLICAS
  apps scale deployment idgen-watched --replicas "$1" >/dev/null
  if (($1 == 0)); then
    eventually prints "" apps get pods --selector "$(instance idgen-watched)" --output name
  else
    rolled_out apps deployment/idgen-watched
  fi
}

# draw_orders notes the highest value so far, and fails if any value is not above the last.
draw_orders() {
  local values
  values=$(watched sequence next orders -n 50) || return
  { kept watched.order && echo "$values"; } | sort --check --numeric-sort --unique && keep watched.order tail -n 1 <<<"$values"
}

watched_starts() {
  start_own_consul
  keep watched.order echo 999
  require "witness: the chart installs a new fleet" \
    install_chart idgen-watched witness --set "consul.address=http://$own_consul" --timeout "${patience_seconds}s"
  require "witness: its application becomes ready" rolled_out apps deployment/idgen-watched
  require "witness: the declared sequence serves" eventually draw_orders
}

watched_scales_to_nothing() {
  require "witness: the application is scaled to nothing" scale_watched 0
  require "witness: it keeps the pulse beating for longer than a silence" eventually exceeds $(($(beats) + 4)) beats
  require "witness: the application returns" scale_watched 1
  check "witness: it gets an ID within the default deadline, which is shorter than a fence" prints_ids 1 watched next
  check "witness: the sequence serves with no operator" draw_orders
  check "witness: two exports are kept" eventually prints 2 bash -c "ls '$(exports)' | grep -c ^idgen-"
  check "witness: the daemon reports the newest" eventually mentions '^idgen_export_timestamp_seconds 1' \
    get "$(pod .status.podIP "$(witness_of idgen-watched)")" /metrics
}

watched_is_restored() {
  local id
  require "restore: a snapshot is saved" own_consul snapshot save /tmp/own.snap
  require "restore: more values are drawn" eventually draw_orders
  id=$(watched next)
  require "restore: the pod that drew them goes" scale_watched 0
  require "restore: the snapshot is restored" own_consul snapshot restore /tmp/own.snap
  require "restore: the witness notices" eventually prints true watcher_says blocked
  require "restore: a new pod starts" scale_watched 1
  check "restore: it is refused the sequence" refuses BLOCKED watched sequence next orders
  require "restore: an operator recovers in the witness" watcher recover --margin 1000 --yes
  check "restore: no value of the sequence comes twice" eventually draw_orders
  check "restore: IDs go on" eventually exceeds "$id" watched next
}

# The upgrade replaces every pod, so only the witness's volume remembers the fleet.
watched_is_wiped() {
  local fleet sound upgrading
  fleet=$(watcher_says fleet)
  kill -KILL "$own_consul_pid" && wait "$own_consul_pid" 2>/dev/null || true
  sound=$(latest_export)
  start_own_consul
  upgrade_chart idgen-watched apps --set-string podLabels.revision=2 --timeout $((2 * patience_seconds))s >/tmp/watched-upgrade.log 2>&1 &
  upgrading=$!

  require "wipe: the Job of an upgrade waits for a recovery" eventually mentions 'await .idgen recover' \
    apps logs job/idgen-watched-apply --container wait
  require "wipe: the witness is replaced" rolled_out apps statefulset/idgen-watched-witness
  require "wipe: the application is replaced" rolled_out apps deployment/idgen-watched
  check "wipe: the store has the same fleet again" prints "$fleet" reported identity own_consul kv get idgen/fleet
  check "wipe: the sequence does not start again" refuses 'BLOCKED|NOT_FOUND' watched sequence next orders
  check "wipe: no export is taken" eventually mentions 'nothing was exported.*recover' apps logs idgen-watched-witness-0 --container export
  check "wipe: the last sound one is still the latest" prints "$sound" latest_export

  require "wipe: an operator imports it" watcher import /var/lib/idgen/exports/latest.json
  require "wipe: and recovers" watcher recover --margin 100000 --yes
  wait "$upgrading" || true
  check "wipe: the upgrade then succeeds" mentions '^STATUS: deployed' cat /tmp/watched-upgrade.log
  check "wipe: no value of the sequence comes twice" eventually draw_orders
}

witness_keeps_watch() {
  watched_starts
  watched_scales_to_nothing
  watched_is_restored
  watched_is_wiped
}
