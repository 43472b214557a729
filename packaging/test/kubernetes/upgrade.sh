# shellcheck shell=bash disable=SC2154 # pods.sh sets chart.
# Installations of the last release, with its chart and its image, take today's. Each has a prefix of its own.
# idgen-last has a fleet. idgen-lost has neither a fleet nor a pod that remembers one, as after a wipe.

create_last_secret() {
  sed 's|"idgen/"|"last-"|' packaging/consul/idgen-policy.hcl >/tmp/last-policy.hcl &&
    load_policy /tmp/last-policy.hcl last &&
    apps create secret generic last-consul --from-literal "token=$(token_with last)"
}

install_last() { # RELEASE PREFIX [FLAG...]
  install_last_chart "$1" sidecar-deployment --set "image.repository=localhost/last,settings.consul-prefix=$2,consul.tokenSecret=last-consul" "${@:3}"
}
in_last() { idgen_in "$(newest_pod "$(instance idgen-last)")" "$@"; }

last_release_is_upgraded() {
  local fleet
  require "upgrade: the last release has a token" create_last_secret
  require "upgrade: it installs" install_last idgen-last last-kept
  require "upgrade: it becomes ready" rolled_out apps deployment/idgen-last
  require "upgrade: it creates a sequence" eventually in_last sequence create orders --block 1
  check "upgrade: the sequence serves" prints 1 in_last sequence next orders
  fleet=$(reported fleet in_last status --json)

  require "upgrade: today's chart and image take its values" upgrade_chart idgen-last apps --set image.repository=localhost/idgen
  require "upgrade: they become ready" rolled_out apps deployment/idgen-last
  check "upgrade: it serves IDs" eventually prints_ids 1 in_last next
  check "upgrade: it is today's daemon" mentions '^1\.0\.0 ' reported version in_last status --json
  check "upgrade: the sequence goes on" eventually exceeds 1 in_last sequence next orders
  check "upgrade: a witness has joined the fleet" eventually prints "${fleet:?}" reported fleet status_in "$(witness_of idgen-last)"
}

last_release_is_upgraded_after_a_wipe() {
  require "upgrade, wipe: the last release installs with no pod" install_last idgen-lost last-lost --set sidecar.replicas=0
  # The Job never ends, so Helm gives up on it.
  check "upgrade, wipe: an upgrade that asks for a new fleet and counters fails" refuses 'idgen-lost-apply' \
    upgrade_chart idgen-lost apps --set image.repository=localhost/idgen,newFleet=true,apply.sequences.orders.start=1 --timeout 5s
  require "upgrade, wipe: the witness starts" rolled_out apps statefulset/idgen-lost-witness
  check "upgrade, wipe: the Job waits for a fleet" eventually mentions no-fleet apps logs job/idgen-lost-apply --container wait
  check "upgrade, wipe: nothing has been written" prints "" as_consul_master kv get -recurse last-lost/
}
