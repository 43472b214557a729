# shellcheck shell=bash disable=SC2154 # pods.sh sets chart.
# The embedded store: idgen-alone is one pod behind a Service, and idgen-pinned is two pods with a sidecar.

install_alone() { install_chart "$1" http "$(recipe embedded)" --set "local.firstMachine=$2" "${@:3}"; }
machine_of() { reported machine status_in "statefulset.kubernetes.io/pod-name=$1"; }
draw_alone() { draw "$(address_of idgen-alone)" "$1"; }

embedded_starts() {
  require "embedded: the chart installs one pod, as user 65532" install_alone idgen-alone 10 --set runAsUser=65532
  require "embedded: that pod becomes ready" rolled_out apps statefulset/idgen-alone
  require "embedded: a sequence is created in it" idgen_in idgen-alone-10 sequence create orders --start 500
  check "embedded: the sequence serves from its start" eventually prints 500 draw_alone /v1/sequences/orders/next
  check "embedded: the store is on the volume, and belongs to that user" prints 65532 stat --format %u "$(files_of idgen-alone-10)/store.json"
  keep embedded.id draw_alone /v1/ids
}

embedded_changes_user() {
  require "embedded: an upgrade changes the user" upgrade_chart idgen-alone apps --set runAsUser=47410
  require "embedded: its rollout completes" rolled_out apps statefulset/idgen-alone
  check "embedded: the new user has written the store" prints 47410 stat --format %u "$(files_of idgen-alone-10)/store.json"
  check "embedded: the new pod has the same number" prints 10 machine_of idgen-alone-10
  eventually prints 1 in_service idgen-alone
  check "embedded: the sequence goes on" exceeds 500 draw_alone /v1/sequences/orders/next
  check "embedded: the IDs go on" exceeds "$(kept embedded.id)" draw_alone /v1/ids
}

embedded_pods_stay_apart() {
  local number
  require "embedded: the chart installs two pods with a sidecar" install_chart idgen-pinned embedded-sidecar
  check "embedded: a release whose numbers overlap is refused" refuses 'has the machine numbers 20 to 21' install_alone idgen-overlap 21
  check "embedded: the next free number is accepted" install_alone idgen-beside 22 --dry-run=server
  check "embedded: a change of the first number is refused" refuses 'began at 20' upgrade_chart idgen-pinned apps --set local.firstMachine=30
  check "embedded: a change to Consul is refused" refuses 'runs on the embedded store' \
    helm upgrade idgen-pinned "$chart" --namespace apps --values "$chart/ci/sidecar-deployment-values.yaml"
  check "embedded: a change from Consul is refused" refuses 'the Deployment idgen-short exists' \
    upgrade_chart idgen-short apps "$(recipe embedded)" --set local.firstMachine=40

  require "embedded: both pods become ready" rolled_out apps statefulset/idgen-pinned
  for number in 20 21; do
    check "embedded: the pod with the ordinal $number has that number" eventually prints "$number" machine_of "idgen-pinned-$number"
  done
  require "embedded: a sequence is created in one" idgen_in idgen-pinned-20 sequence create orders
  check "embedded: the other lacks it" prints 404 code_of ask_as 1000 statefulset.kubernetes.io/pod-name=idgen-pinned-21 /v1/sequences/orders/next
}
