# shellcheck shell=bash disable=SC2154 # kubernetes.sh sources this after the files that set those variables.
# The cluster, its images and Secrets, and a Consul that is laid out as Consul's own chart does it.

# Consul's Service is headless, so its name leads straight to this address.
server_address=192.0.2.2

start_consul_server() {
  mkdir /run/tls
  (cd /run/tls && consul tls ca create && for role in server client cli; do consul tls cert create "-$role"; done) >/dev/null
  ip address add "$server_address/32" dev node0
  start_dns consul-consul-server.consul.svc "$server_address"
  start_consul "$server_address" -hcl '
    ports { https = 8501 }
    ca_file = "/run/tls/consul-agent-ca.pem"
    cert_file = "/run/tls/dc1-server-consul-0.pem"
    key_file = "/run/tls/dc1-server-consul-0-key.pem"'
}

# Unlike the server, the node's agent asks for client certificates.
start_consul_agent() {
  spawn consul agent -node agent -data-dir /run/consul-agent -bind 127.0.0.1 -client "$node_address" \
    -retry-join 127.0.0.1:8301 -retry-interval 1s -hcl '
    disable_update_check = true
    primary_datacenter = "dc1"
    ports { dns = -1, https = 8501, serf_lan = 8311 }
    acl { enabled = true, default_policy = "deny", tokens { agent = "'"$consul_master_token"'" } }
    verify_incoming_https = true
    ca_file = "/run/tls/consul-agent-ca.pem"
    cert_file = "/run/tls/dc1-client-consul-0.pem"
    key_file = "/run/tls/dc1-client-consul-0-key.pem"'
}

create_secrets() {
  local token in_namespace
  token=$(new_token) || return
  for in_namespace in apps nodes; do
    "$in_namespace" create secret generic idgen-consul --from-literal "token=$token" &&
      "$in_namespace" create secret tls consul-client --cert /run/tls/dc1-cli-consul-0.pem --key /run/tls/dc1-cli-consul-0-key.pem || return
  done
  apps create secret generic idgen-http --from-literal "token=$http_token" &&
    apps create secret generic consul-ca-cert --from-file tls.crt=/run/tls/consul-agent-ca.pem &&
    nodes create secret generic consul-ca --from-file ca.crt=/run/tls/consul-agent-ca.pem
}

load_images() {
  require "the test's pause image builds" load_image pause /run/work/images/pause
  require "the image builds" load_image idgen /run/work/1.0.0/image
  require "the last release's image builds" load_image last /run/work/0.9.0/image
  require "the test's client image builds" load_image draw /run/work/images/draw
  inspect_image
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
  check "dry run: the chart's defaults" dry_run_chart nodes "$(recipe consul-agents)"
  for file in "$chart"/ci/*.yaml; do
    check "dry run: the chart with ${file##*/}" dry_run_chart "$(namespace_for "$file")" --values "$file"
  done
  check "the restricted level is in force" refuses 'violates PodSecurity' dry_run apps "$examples/daemonset-client.yaml"
}

prepare_cluster() {
  require "the API server starts" eventually kubectl get --raw /readyz
  start_node
  require "Consul accepts the packaged policy" load_policy packaging/consul/idgen-policy.hcl
  require "there is a restricted namespace" new_namespace apps restricted
  require "there is a privileged namespace" new_namespace nodes privileged
  require "the Secrets are made" create_secrets
  require "there are volumes" new_volumes 10
  dry_runs
  require "the node's agent has joined Consul" eventually mentions '^agent ' as_consul_master catalog nodes
  require "the node is ready" eventually kubectl wait node --all --for condition=Ready --timeout 0
}

set_up() {
  start_control_plane
  start_containerd
  start_consul_server
  start_consul_agent
  together load_images prepare_cluster
}
