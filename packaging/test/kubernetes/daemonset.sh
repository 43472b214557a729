# shellcheck shell=bash
# The DaemonSet: idgen-node is the example, and idgen-tls is the chart's, upgraded from the last release's chart.

node_tally() { nodes logs idgen-client-looping 2>/dev/null; }

# How soon a pod is replaced is the cluster's affair, so these calls get more than the default deadline.
start_looping_pod() {
  patched_example daemonset-client '{"metadata": {"name": "idgen-client-looping"},
    "spec": {"containers": [{"name": "app", "image": "localhost/draw:dev", "args": ["-timeout=60s"]}]}}' | nodes apply --filename -
}

daemonsets_start() {
  local name
  require "daemonset: the example is applied" apply_example daemonset
  require "daemonset: the last release's chart installs" install_last_chart idgen-tls daemonset --set consul.serverName=localhost
  require "daemonset: the chart upgrades it" upgrade_chart idgen-tls nodes
  require "daemonset: the example becomes ready" rolled_out nodes daemonset/idgen-node
  require "daemonset: a client pod is applied" apply_example daemonset-client
  require "daemonset: a looping client is applied" start_looping_pod
  require "daemonset: the chart's becomes ready, over mutual TLS" rolled_out nodes daemonset/idgen-tls
  check "daemonset: the upgrade has brought a witness" eventually prints trusted reported trust status_in "$(witness_of idgen-tls)"
  check "daemonset: the chart's serves on the node" prints_ids 3 \
    /run/work/1.0.0/image/amd64/idgen next -n 3 --socket /run/idgen-chart/idgen.sock
  for name in idgen-node idgen-tls; do
    check "daemonset: $name is set up to resume" eventually set_up_to_resume "$(instance "$name")"
    keep_lease "$name" "$(instance "$name")"
  done
  check "daemonset: the example serves the client pod" eventually prints_ids 3 nodes logs idgen-client-example
  require "daemonset: the looping client draws IDs" keeps_drawing node_tally
}

roll_daemonset() { # NAME
  local before
  before=$(pod .metadata.uid "$(instance "$1")")
  nodes rollout restart "daemonset/$1" >/dev/null
  require "daemonset: a rollout of $1 completes without Consul" rolled_out nodes "daemonset/$1"
  check "daemonset: $1 has a new pod" test "$(pod .metadata.uid "$(instance "$1")")" != "$before"
  check "daemonset: $1 resumed the number" resumed "$(kept "$1.number")" status_in "$(instance "$1")"
}

chart_daemonset_rolls() { roll_daemonset idgen-tls; }

example_daemonset_rolls() {
  roll_daemonset idgen-node
  check "daemonset: the client goes on drawing" keeps_drawing node_tally
}

daemonsets_rejoin() {
  local name
  for name in idgen-node idgen-tls; do
    check "daemonset: $name rejoins when Consul returns" rejoined "$name"
  done
  check "daemonset: no call failed and no ID came twice" drew_flawlessly node_tally
  note "daemonset: $(node_tally | tail -n 1)"
}
