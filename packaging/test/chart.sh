#!/usr/bin/env bash
# What the chart renders, says and refuses. None of this needs a cluster.
set -euo pipefail
cd "$(dirname "$0")/../.."
source packaging/test/assert.sh

chart=packaging/kubernetes/chart
recipes=packaging/kubernetes/recipes
export KUBECONFIG=/dev/null

bare() { helm template idgen "$chart" "$@"; }
render() { bare --values "$recipes/consul-agents.yaml" "$@"; }
variant() { bare --values "$chart/ci/$1-values.yaml" "${@:2}"; }
notes() { helm install idgen "$chart" --dry-run=client --values "$recipes/consul-agents.yaml" "$@" | sed -n '/^NOTES:/,$p'; }

check "it refuses a misspelt value" refuses 'shpae' render --set shpae=http
check "it refuses a setting that it makes itself" refuses 'settings.store is the chart' render --set settings.store=local
check "it refuses a sidecar with no application" refuses 'containers is empty' render --set shape=sidecar
check "it keeps a large number whole" mentions '--epoch=1288834974657"' variant http-fixed

check "store: with none, it refuses to render" refuses 'no store is configured' bare
check "store: with two, it refuses to choose" refuses 'both consul.address and postgres.secret' render --values "$recipes/postgres.yaml"
check "store: an upgrade keeps the last chart's default" mentions 'CONSUL_HTTP_ADDR, value: "http://\$\(HOST_IP\):8500"' bare --is-upgrade
check "store: PostgreSQL needs its Secret" refuses 'set postgres.secret' bare --set store=postgres
check "store: its URL comes from that" mentions 'secretKeyRef: \{name: "idgen-postgres", key: "url"' bare --values "$recipes/postgres.yaml"
check "store: it mentions no Consul then" omits '[Cc]onsul|CONSUL' variant postgres

founding='args: \[init'
check "founding: an installation does it on request" mentions "$founding, --until=20" render --set newFleet=true
check "founding: otherwise it does not" omits "$founding" render
check "founding: an upgrade never does" omits "$founding" render --set newFleet=true --is-upgrade
check "founding: it needs a witness" refuses 'no witness to found one' render --set newFleet=true,witness.enabled=false
check "founding: the notes give the command" mentions 'exec idgen-witness-0 .* idgen init$' notes
witness() { render --show-only templates/witness.yaml "$@"; }
check "witness: it takes no shards" omits shards witness --set settings.layout=instagram,settings.shards=0-9
check "witness: it does not take a pinned number" refuses 'witness.machines' render --set settings.machines=38
check "witness: it takes a number of its own" mentions '"--machines=40"' witness --set settings.machines=38,witness.machines=40
check "autoscaler: it may evict a pod for the chart's volumes and for yours" mentions 'local-volumes: idgen-socket,idgen-state,idgen-resume,scratch$' \
  variant sidecar-job --set 'podAnnotations.cluster-autoscaler\.kubernetes\.io/safe-to-evict-local-volumes=scratch'
check "apply: numbers stay whole" mentions 'start = 10000000\\n' variant apply
check "apply: one that Helm would round is refused" refuses 'put it in quotes' render --values <(echo 'apply: {sequences: {a: {max: 9007199254740993}}}')

check "notes: the node's agent" mentions '^Store: the Consul agent on each .* without TLS' notes
check "notes: the node's agent with TLS" mentions '^Store: the Consul agent on each .* with TLS' notes --values "$recipes/consul-agents-tls.yaml"
check "notes: the servers" mentions '^Store: the Consul servers .* without TLS' notes --values "$recipes/consul-servers.yaml"
check "notes: the servers with TLS" mentions '^Store: the Consul servers .* with TLS' notes --values "$recipes/consul-servers-tls.yaml"
check "notes: an authority that would be ignored" mentions '^Warning: consul.caSecret' notes --set consul.caSecret=ca
check "notes: the numbers on the embedded store" mentions 'machine numbers 20 to 21' notes --values "$chart/ci/embedded-sidecar-values.yaml"
check "Consul's namespace reaches the daemon" mentions 'CONSUL_NAMESPACE, value: "ids"' variant platform
check "Consul's partition reaches the daemon" mentions 'CONSUL_PARTITION, value: "east"' variant platform

job_notes() { notes --values "$chart/ci/sidecar-job-values.yaml" "$@"; }
check "user: a large ID stays whole" mentions 'runAsUser: 1000680000$' render --values <(echo '{shape: http, runAsUser: 1000680000}')
check "user: none leaves every ID to the platform" omits 'runAsUser|runAsGroup|fsGroup' \
  render --values "$recipes/embedded.yaml" --set local.firstMachine=0,runAsUser=none
check "user: root is refused" refuses runAsUser render --set shape=http,runAsUser=0
check "user: the notes warn of an application with the daemon's ID" mentions '^Warning: the container app' job_notes --set runAsUser=1000
check "user: they do not warn of one with another ID" omits Warning job_notes

check "token: a daemon alone gets none" mentions 'automountServiceAccountToken: false' variant http
check "token: an application's pod leaves it to the account" omits automountServiceAccountToken \
  variant sidecar-deployment --show-only templates/sidecar.yaml
check "token: the value reaches the Job that applies counters" mentions 'automountServiceAccountToken: true' \
  variant apply --set automountServiceAccountToken=true --show-only templates/apply.yaml

embedded() { render --values "$recipes/embedded.yaml" --set local.firstMachine=7 "$@"; }
check "embedded: it mentions no Consul" omits '[Cc]onsul|CONSUL|witness' embedded
check "embedded: it needs a first number" refuses 'set local.firstMachine' render --values "$recipes/embedded.yaml"
check "embedded: a first number is not ignored" refuses 'store is consul' render --set local.firstMachine=7
check "embedded: it refuses a DaemonSet" refuses 'a DaemonSet have no ordinals' embedded --set shape=daemonset
for kind in Deployment Job; do
  check "embedded: it refuses a sidecar in a $kind" refuses "a $kind have no ordinals" variant embedded-sidecar --set "sidecar.kind=$kind"
done
for setting in machines shards; do
  check "embedded: it refuses $setting that all pods would share" refuses "settings.$setting would" embedded --set "settings.$setting=3"
done
check "embedded: it refuses an autoscaler" refuses 'an autoscaler' embedded --set http.autoscaling.enabled=true
check "embedded: it refuses a volume that nodes share" refuses 'one node at a time' embedded --set local.accessMode=ReadWriteMany
check "embedded: it refuses declared counters" refuses 'apply would' embedded --set apply.sequences.orders.start=1

monitoring() { render --show-only templates/monitoring.yaml --set "$1.enabled=true,$1.labels.release=watcher"; }
rendered_rules() { monitoring prometheusRule | sed -n '/^spec:/,$ s/^  //p' | grep .; }
check "monitoring: it is off by default" omits monitoring.coreos.com render
check "monitoring: the PrometheusRule has the packaged rules" prints "$(grep . packaging/prometheus/alerts.yaml)" rendered_rules
check "monitoring: the PodMonitor names the daemon's port" mentions 'port: idgen, path: /metrics' monitoring podMonitor
check "monitoring: the links lead to your copy of the manual" mentions 'runbook_url: https://example.com/ids/monitoring.md#idgendown$' \
  render --set prometheusRule.enabled=true,prometheusRule.manualURL=https://example.com/ids/
for object in podMonitor prometheusRule; do
  check "monitoring: $object takes labels" mentions '^    release: watcher' monitoring "$object"
done
