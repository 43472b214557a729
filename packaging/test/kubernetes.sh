#!/usr/bin/env bash
# Inside box.sh: the image, the example manifests and the chart, on a real kubelet.
set -euo pipefail
source packaging/test/assert.sh
source packaging/test/cluster.sh
source packaging/test/consul.sh
trap '(($? == 0)) || describe_cluster' EXIT

chart=packaging/kubernetes/chart
examples=packaging/kubernetes/examples
http_token=$(openssl rand -hex 16)
# For the one daemon with a short reservation: the least that Consul allows, so that an outage outlasts it quickly.
lease_seconds=10

# The namespace apps enforces the restricted level; nodes allows hostPath.
apps() { kubectl --namespace apps "$@"; }
nodes() { kubectl --namespace nodes "$@"; }
namespace_for() { if [[ $1 == *daemonset* ]]; then echo nodes; else echo apps; fi; }
field() { "${@:2}" --output "jsonpath=$1"; }

# pod FIELD SELECTOR prints a field of the first pod that has the label.
pod() { field "{.items[0]$1}" kubectl get pods --all-namespaces --selector "$2"; }
instance() { echo "app.kubernetes.io/instance=$1"; }
status_in() { curl --silent --max-time 10 --oauth2-bearer "$http_token" "http://$(pod .status.podIP "$1"):7410/v1/status"; }

start_consul_with_tls() {
  mkdir /run/tls
  (cd /run/tls && consul tls ca create && consul tls cert create -server && consul tls cert create -cli) >/dev/null
  start_consul "$node_address" -hcl '
    ports { https = 8501 }
    verify_incoming_https = true
    ca_file = "/run/tls/consul-agent-ca.pem"
    cert_file = "/run/tls/dc1-server-consul-0.pem"
    key_file = "/run/tls/dc1-server-consul-0-key.pem"'
}

create_secrets() {
  local token
  token=$(new_token) &&
    apps create secret generic idgen-consul --from-literal "token=$token" &&
    apps create secret generic idgen-http --from-literal "token=$http_token" &&
    nodes create secret generic idgen-consul --from-literal "token=$token" &&
    nodes create secret generic consul-ca --from-file ca.crt=/run/tls/consul-agent-ca.pem &&
    nodes create secret tls consul-client --cert /run/tls/dc1-cli-consul-0.pem --key /run/tls/dc1-cli-consul-0-key.pem
}

set_up() {
  start_control_plane
  start_containerd
  start_consul_with_tls
  require "the image builds" load_image idgen /run/work/1.0.0/image
  require "the test's client image builds" load_image draw /run/work/images/draw
  require "the test's pause image builds" load_image pause /run/work/images/pause
  require "the API server starts" eventually kubectl get --raw /readyz
  start_node
  require "Consul accepts the packaged policy" load_policy packaging/consul/idgen-policy.hcl
  require "there is a restricted namespace" new_namespace apps restricted
  require "there is a privileged namespace" new_namespace nodes privileged
  require "the Secrets are made" create_secrets
  require "the node is ready" eventually kubectl wait node --all --for condition=Ready --timeout 0
}

inspect_image() {
  local root
  root=$(buildah --storage-driver vfs mount "$(buildah --storage-driver vfs from --pull-never localhost/idgen:dev)")
  check "the image holds the binary, the root certificates and no other file" \
    prints $'etc/ssl/certs/ca-certificates.crt\nusr/bin/idgen' sort <(find "$root" -type f -printf '%P\n')
  check "its certificates are the public roots" mentions 'CN ?= ?ISRG Root X1' \
    openssl storeutl -noout -text -certs "$root/etc/ssl/certs/ca-certificates.crt"
  check "its user owns the folders that it writes" prints $'65532\n65532' stat --format %u "$root"/{run,var/lib}/idgen
}

dry_run() { kubectl --namespace "$1" apply --dry-run=server --validate=strict --warnings-as-errors --filename "$2"; }
dry_run_chart() { helm template trial "$chart" --namespace "$1" "${@:2}" | dry_run "$1" -; }

dry_runs() {
  local file
  for file in "$examples"/*.yaml; do
    check "dry run: ${file##*/}" dry_run "$(namespace_for "$file")" "$file"
  done
  check "dry run: the chart's defaults" dry_run_chart nodes
  for file in "$chart"/ci/*.yaml; do
    check "dry run: the chart with ${file##*/}" dry_run_chart "$(namespace_for "$file")" --values "$file"
  done
  check "the restricted level is in force" mentions 'violates PodSecurity' dry_run apps "$examples/daemonset-client.yaml"

  check "the chart refuses a misspelt value" mentions 'shpae' helm template "$chart" --set shpae=http
  check "the chart refuses another store" mentions 'settings.store is the chart' helm template "$chart" --set settings.store=local
  check "the chart refuses a sidecar with no application" mentions 'containers is empty' helm template "$chart" --set shape=sidecar
  check "the chart keeps a large number whole" mentions '--epoch=1288834974657"' \
    helm template "$chart" --values "$chart/ci/http-fixed-values.yaml"
}

job='job-name=idgen-sidecar-example'
job_pod() { pod "$1" "$job"; }
tally() { apps logs job/idgen-sidecar-example --container app 2>/dev/null; }
signal() { ctr --namespace k8s.io tasks kill --signal "$1" "$(job_pod ".status.$2[0].containerID" | sed 's|.*//||')"; }

# set_up_to_resume SELECTOR succeeds if the daemon reserves six hours, and keeps its record in a private folder of the pod's volume.
set_up_to_resume() {
  local volume
  volume=$(pod '.spec.volumes[*].hostPath.path' "$1" | grep -oE '/run/idgen-resume[^ ]*') ||
    volume=$(echo "/var/lib/kubelet/pods/$(pod .metadata.uid "$1")"/volumes/kubernetes.io~empty-dir/*resume)
  reserves_six_hours status_in "$1" && prints "" reported cannot_resume_reason status_in "$1" &&
    prints 700 stat --format %a "$volume/private" && mentions '^resume-' ls "$volume/private"
}

# The example, with the looping client as its application.
start_looping_job() {
  kubectl patch --local --output yaml --filename "$examples/sidecar.yaml" \
    --patch '{"spec": {"template": {"spec": {"containers": [{"name": "app", "image": "localhost/draw:dev", "args": null}]}}}}' |
    apps apply --filename -
}

sidecar_job() {
  local number nonce
  require "sidecar: the Job is admitted under the restricted level" start_looping_job
  require "sidecar: the application draws IDs" keeps_drawing tally
  check "sidecar: it holds one number" prints 1 numbers_locked
  check "sidecar: it has no readiness probe" prints "" job_pod '.spec.initContainers[0].readinessProbe'

  eventually prints true job_pod '.status.containerStatuses[0].started'
  check "sidecar: it is set up to resume" eventually set_up_to_resume "$job"
  number=$(reported machine status_in "$job")
  nonce=$(nonce_of "$number")
  kill_consul
  require "sidecar: it is killed while Consul is dead" signal KILL initContainerStatuses
  require "sidecar: the kubelet restarts it" eventually prints 1 job_pod '.status.initContainerStatuses[0].restartCount'
  check "sidecar: the application goes on drawing" keeps_drawing tally
  check "sidecar: it resumed the number" resumed "$number" status_in "$job"
  revive_consul
  check "sidecar: it rejoins when Consul returns" eventually taken_over "$number" "$nonce"

  require "sidecar: the application is told to finish" signal TERM containerStatuses
  check "sidecar: the Job completes" apps wait job/idgen-sidecar-example --for condition=Complete --timeout "${patience_seconds}s"
  check "sidecar: no call failed and no ID came twice" drew_flawlessly tally
  note "$(tally | tail -n 1)"
  check "sidecar: it stopped cleanly" prints 0 job_pod '.status.initContainerStatuses[0].state.terminated.exitCode'
  check "sidecar: its log tells of no failure to release" mentions '"msg":"stopped"' apps logs job/idgen-sidecar-example --container idgen
  check "sidecar: its number is given back" prints 0 numbers_locked
  apps delete --filename "$examples/sidecar.yaml" --wait=false >/dev/null
}

install_chart() { # RELEASE VARIANT [FLAG...]
  helm install "$1" "$chart" --namespace "$(namespace_for "$2")" --values "$chart/ci/$2-values.yaml" "${@:3}"
}

# The upgrade keeps the old chart's values, which lack whatever has been added since.
upgrade_first_chart() { # RELEASE VARIANT
  chart=/run/work/first/$chart install_chart "$@" &&
    helm upgrade "$1" "$chart" --namespace "$(namespace_for "$2")" --reuse-values
}

apply_example() { kubectl --namespace "$(namespace_for "$1")" apply --filename "$examples/$1.yaml"; }

rolled_out() { "$1" rollout status "$2" --timeout "${patience_seconds}s"; }
address_of() { field '{.items[0].endpoints[0].addresses[0]}' apps get endpointslices --selector "kubernetes.io/service-name=$1"; }
get() { curl --silent --max-time 10 --header 'Accept: text/plain' "http://$1:7410$2" "${@:3}"; }
status_of() { get "$@" --output /dev/null --write-out '%{http_code}'; }

serves_http() { # SERVICE
  local address
  require "http: $1 becomes ready" rolled_out apps "deployment/$1"
  address=$(eventually address_of "$1")
  check "http: $1 serves IDs for its token" prints_ids 5 get "$address" '/v1/ids?count=5' --oauth2-bearer "$http_token"
  check "http: $1 refuses a wrong token" prints 401 status_of "$address" /v1/ids --oauth2-bearer wrong
  check "http: $1 refuses no token" prints 401 status_of "$address" /v1/ids
}

every_shape() {
  local name
  require "the example DaemonSet is applied" apply_example daemonset
  require "the example Deployment is applied" apply_example http
  require "the example Job is applied" apply_example sidecar
  require "the chart upgrades the first release's DaemonSet" upgrade_first_chart idgen-tls daemonset
  require "the chart installs as an HTTP service" install_chart idgen-web http --set http.replicas=1
  require "the chart installs with a short lease" install_chart idgen-short http --set "http.replicas=1,settings.lease-ttl=${lease_seconds}s"
  require "the chart installs as a Job's sidecar" install_chart idgen-job sidecar-job
  require "the chart installs as a Deployment's sidecar" install_chart idgen-app sidecar-deployment

  require "daemonset: the example becomes ready" rolled_out nodes daemonset/idgen-node
  require "daemonset: a client pod is applied" apply_example daemonset-client
  check "daemonset: it serves that pod" eventually prints_ids 3 nodes logs idgen-client-example
  require "daemonset: the chart's becomes ready, over mutual TLS" rolled_out nodes daemonset/idgen-tls
  check "daemonset: the chart's serves on the node" prints_ids 3 \
    /run/work/1.0.0/image/amd64/idgen next -n 3 --socket /run/idgen-chart/idgen.sock

  serves_http idgen
  serves_http idgen-web
  check "sidecar: the example Job prints its IDs" eventually prints_ids 3 tally
  check "sidecar: the chart's Job prints its IDs" eventually prints_ids 3 apps logs job/idgen-job --container app
  check "sidecar: both Jobs complete" apps wait jobs --all --for condition=Complete --timeout "${patience_seconds}s"
  require "sidecar: the chart's Deployment becomes ready" rolled_out apps deployment/idgen-app
  for name in idgen-node idgen-tls idgen idgen-web idgen-app; do
    check "$name is set up to resume" eventually set_up_to_resume "$(instance "$name")"
  done
}

node_tally() { nodes logs idgen-client-example 2>/dev/null; }

# How soon a pod is replaced is the cluster's affair, so these calls get more than the default deadline.
start_looping_pod() {
  nodes delete pod idgen-client-example &&
    kubectl patch --local --output yaml --filename "$examples/daemonset-client.yaml" \
      --patch '{"spec": {"containers": [{"name": "app", "image": "localhost/draw:dev", "args": ["-timeout=60s"]}]}}' |
    nodes apply --filename -
}

# roll_daemonset NAME NUMBER runs while Consul is dead.
roll_daemonset() {
  local before
  before=$(pod .metadata.uid "$(instance "$1")")
  nodes rollout restart "daemonset/$1" >/dev/null
  require "outage: a rollout of $1 completes" rolled_out nodes "daemonset/$1"
  check "outage: $1 has a new pod" test "$(pod .metadata.uid "$(instance "$1")")" != "$before"
  check "outage: $1 resumed the number" resumed "$2" status_in "$(instance "$1")"
}

ready_daemons() {
  kubectl get pods --all-namespaces --output go-template='
    {{- range .items}}{{range .status.containerStatuses}}{{if and (eq .name "idgen") .ready}}x{{end}}{{end}}{{end}}' | wc -c
}
restarts() { field '{..restartCount}' kubectl get pods --all-namespaces | tr ' ' '\n' | sort -u; }
app_replicas() { field '{.status.readyReplicas}' apps get deployment idgen-app; }

lose_consul() {
  local name quiet_until
  local -A numbers nonces
  require "daemonset: a looping client starts" start_looping_pod
  require "daemonset: it draws IDs" keeps_drawing node_tally
  # Two DaemonSets, the example's two HTTP pods and the chart's two.
  require "outage: six daemons are ready before it" eventually prints 6 ready_daemons
  for name in idgen-node idgen-tls; do
    numbers[$name]=$(reported machine status_in "$(instance "$name")")
    nonces[$name]=$(nonce_of "${numbers[$name]}")
  done

  kill_consul
  apps scale deployment idgen-app --replicas 2 >/dev/null
  check "outage: a pod with the sidecar starts during it" eventually prints 2 app_replicas
  check "outage: the daemon with a short lease turns unready" \
    eventually prints false pod '.status.containerStatuses[0].ready' "$(instance idgen-short)"
  # A claim that nothing happens has no event to wait for. Each probe gives up after 30 s.
  quiet_until=$((SECONDS + 35))
  for name in "${!numbers[@]}"; do roll_daemonset "$name" "${numbers[$name]}"; done
  check "outage: the DaemonSet's client goes on drawing" keeps_drawing node_tally
  ((SECONDS >= quiet_until)) || sleep $((quiet_until - SECONDS))
  check "outage: the other five daemons are ready" prints 5 ready_daemons
  check "outage: pods with the sidecar stay in service" prints 2 app_replicas

  revive_consul
  for name in "${!numbers[@]}"; do
    check "outage: $name rejoins when Consul returns" eventually taken_over "${numbers[$name]}" "${nonces[$name]}"
  done
  check "outage: all daemons are ready after it" eventually prints 6 ready_daemons
  check "outage: no container was restarted" prints 0 restarts
  check "outage: no call failed and no ID came twice" drew_flawlessly node_tally
  note "$(node_tally | tail -n 1)"
}

# Helm waits for the Job, which is a hook, so the installation succeeds only if `idgen apply` does.
declared_counters() {
  local address
  require "apply: the chart installs with counters in its values" \
    install_chart idgen-counters apply --set http.replicas=1 --timeout "${patience_seconds}s"
  require "apply: its Deployment becomes ready" rolled_out apps deployment/idgen-counters
  address=$(eventually address_of idgen-counters)
  check "apply: the declared sequence serves from its start" prints 10000000 get "$address" /v1/sequences/orders/next --oauth2-bearer "$http_token"
  check "apply: the declared family serves a scope" prints 1 get "$address" '/v1/sequences/eu.messages/next?scope=a' --oauth2-bearer "$http_token"
}

set_up
inspect_image
dry_runs
sidecar_job
every_shape
lose_consul
declared_counters
