# shellcheck shell=bash disable=SC2154 # assert.sh sets patience_seconds.
# The http shape: idgen is the example, and idgen-web declares counters. The leases of idgen-short and idgen-strict
# are as short as Consul allows, so that the outage outlasts them. Only idgen-strict requires its lease.

endpoints() { field "{.items[0].endpoints[$2]$3}" apps get endpointslices --selector "kubernetes.io/service-name=$1"; }
address_of() { endpoints "$1" 0 '.addresses[0]'; }
in_service() { endpoints "$1" '*' .conditions.ready | awk '{ n += gsub(/true/, "") } END { print n + 0 }'; }

serves_http() { # SERVICE
  local address
  require "http: $1 becomes ready" rolled_out apps "deployment/$1"
  address=$(eventually address_of "$1")
  check "http: $1 serves IDs for its token" prints_ids 5 draw "$address" '/v1/ids?count=5'
  check "http: $1 refuses a wrong token" prints 401 code_of get "$address" /v1/ids --oauth2-bearer wrong
  check "http: $1 refuses no token" prints 401 code_of get "$address" /v1/ids
}

http_starts() {
  local name address short=http.replicas=1,settings.lease-ttl=10s,settings.reservation=10s
  require "http: the example is applied" apply_example http
  require "http: the chart installs with a short lease" join_chart idgen-short http --set "$short" "$(recipe consul-servers)"
  require "http: the chart installs with no user ID" join_chart idgen-strict platform --set "$short,consul.namespace=,consul.partition="
  # Helm waits for the Job, which is a hook, so the installation succeeds only if `idgen apply` does.
  require "http: the chart installs with counters, for Consul's servers with TLS" \
    join_chart idgen-web apply --set http.replicas=1 "$(recipe consul-servers-tls)" --timeout "${patience_seconds}s"

  for name in idgen idgen-short idgen-strict idgen-web; do serves_http "$name"; done
  for name in idgen idgen-web; do
    check "http: $name is set up to resume" eventually set_up_to_resume "$(instance "$name")"
  done
  address=$(address_of idgen-web)
  check "http: the declared sequence serves from its start" eventually prints 10000000 draw "$address" /v1/sequences/orders/next
  check "http: the declared family serves a scope" eventually prints 1 draw "$address" '/v1/sequences/eu.messages/next?scope=a'
  check "http: the account's token is mounted on request" mentions kube-api-access pod '.spec.volumes[*].name' "$(instance idgen-strict)"
  check "http: otherwise it is not" omits kube-api-access pod '.spec.volumes[*].name' "$(instance idgen-web)"
}

http_loses_its_lease() {
  local address
  address=$(address_of idgen-short)
  apps scale deployment idgen-web --replicas 2 >/dev/null
  require "http: a short lease runs out" eventually prints 503 code_of get "$address" /readyz
  check "http: the pod stays alive without it" passes_more_probes 1 Liveness idgen-short
  check "http: it stays ready" passes_more_probes 1 Readiness idgen-short
  check "http: it stays in the Service" prints 1 in_service idgen-short
  check "http: it refuses IDs" mentions NO_LEASE draw "$address" /v1/ids
  check "http: it serves UUIDs" mentions '^[0-9a-f-]{36}$' draw "$address" /v1/uuids
  check "http: it serves tokens" prints 200 code_of draw "$address" /v1/tokens
  check "http: with requireLease, a pod leaves the Service" eventually prints 0 in_service idgen-strict
  check "http: a new pod waits for its lease" eventually exceeds 3 probes Startup failed "$(newest_pod "$(instance idgen-web)")"
  check "http: the Service has only the old one meanwhile" prints 1 in_service idgen-web
  check "http: the example's pods stay in the Service" prints 2 in_service idgen
}

http_recovers() {
  check "http: IDs return with Consul" eventually prints_ids 1 draw "$(address_of idgen-short)" /v1/ids
  check "http: the pod that left the Service returns" eventually prints 1 in_service idgen-strict
  check "http: the new pod joins it" eventually prints 2 in_service idgen-web
}
