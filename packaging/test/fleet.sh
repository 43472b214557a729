#!/usr/bin/env bash
# Inside box.sh: a real Prometheus scrapes three daemons on Consul, answers the dashboard's queries, and raises an alert.
set -euo pipefail
source packaging/test/assert.sh
source packaging/test/consul.sh

idgen=/run/idgen
install /run/work/1.0.0/image/amd64/idgen "$idgen" # where other users can run it
dashboard=packaging/grafana/dashboard.json
export IDGEN_SOCKET=/run/daemon-1.sock

start_consul 127.0.0.2
require "Consul accepts the packaged policy" load_policy packaging/consul/idgen-policy.hcl
token=$(new_token)
echo 0123456789abcdef0123456789abcdef >/run/http-token

# A short lease-ttl makes a daemon renew often, and so notice an outage soon.
start_daemon() { # NUMBER [FLAG...]
  CONSUL_HTTP_TOKEN=$token "$idgen" serve --store consul --lease-ttl 12s --http "127.0.0.1:741$1" --http-token-file /run/http-token \
    --socket "/run/daemon-$1.sock" --state-dir "/run/state-$1" --run-dir "/run/resume-$1" "${@:2}" >"/run/daemon-$1.log" 2>&1 &
}
metrics_of() { curl --silent --noproxy '*' "http://127.0.0.1:741$1/metrics"; }

for n in 1 2 3; do start_daemon "$n"; done
require "a daemon finds no fleet" eventually prints no-fleet reported trust "$idgen" status --json
check "it exports what IdgenStoreUntrusted looks for" eventually prints $'idgen_store_trusted 0\nidgen_store_up 1' \
  bash -c "curl --silent --noproxy '*' http://127.0.0.1:7411/metrics | grep -E '^idgen_store_(trusted|up) '"
check "a permission to found that has expired does nothing" mentions 'nothing was founded' "$idgen" init --until 2026-01-01T00:00:00Z
check "no export is taken of a store with no fleet" refuses 'nothing was exported' "$idgen" export --to /run/state-1/exports
require "idgen init founds the fleet" mentions '^Founded' "$idgen" init
for n in 1 2 3; do require "daemon $n serves" eventually "$idgen" next --socket "/run/daemon-$n.sock"; done
require "a sequence is created" "$idgen" sequence create orders
require "a family is created" "$idgen" sequence create invoices --scoped
require "it serves a scope" "$idgen" sequence next invoices --scope acme
require "a pool is created" "$idgen" keys create links
require "an export is taken" "$idgen" export --to /run/state-1/exports

# Prometheus does not scrape these two, since a short reservation would page in the outage.
start_daemon 4 --machines 1000,1001
require "a daemon takes the one odd number of a range" eventually prints 1001 reported machine "$idgen" status --json --socket /run/daemon-4.sock
start_daemon 5 --machines 1000,1001
check "the next exports the reason even" eventually mentions '^idgen_short_reservation\{reason="even"' metrics_of 5

cat >/run/prometheus.yml <<YAML
global: {scrape_interval: 1s}
rule_files: [$PWD/packaging/prometheus/alerts.yaml]
scrape_configs:
  - job_name: idgen
    authorization: {credentials_file: /run/http-token}
    static_configs: [{targets: ["127.0.0.1:7411", "127.0.0.1:7412", "127.0.0.1:7413"]}]
YAML
prometheus --config.file /run/prometheus.yml --storage.tsdb.path /run/prometheus --web.listen-address 127.0.0.1:9090 >/run/prometheus.log 2>&1 &

api() { curl --silent --show-error --fail-with-body --noproxy '*' --get "http://127.0.0.1:9090/api/v1/$1" "${@:2}"; }
values() { api query --data-urlencode "query=$1" | jq --raw-output '.data.result[].value[1]'; }
has_data() { mentions '^[0-9]' values "$1"; }
firing() { api alerts | jq --raw-output '.data.alerts[] | select(.state == "firing") | "\(.labels.alertname) \(.labels.severity)"'; }

# What Grafana would put in place of the variables.
# shellcheck disable=SC2016
filled_in() { sed 's/\$job/idgen/g; s/\$instance/.*/g; s/\$__rate_interval/1m/g'; }
queries() { jq --raw-output '.panels[] | .title as $title | .targets[]? | "\($title), query \(.refId)\t\(.expr)"' "$dashboard" | filled_in; }
choices() { api "label/$1/values" --data-urlencode "match[]=$2" | jq --raw-output '.data[]'; }

require "Prometheus scrapes all three daemons" eventually prints 3 values 'sum(idgen_ready)'
draw_as() { setpriv --reuid "$1" --regid "$1" --clear-groups "$idgen" "${@:2}"; }
require "a user draws from the sequence" draw_as 1234 sequence next orders -n 50
require "another draws keys" draw_as 4321 keys next links
check "Prometheus knows who drew from the sequence" eventually prints 50 values 'idgen_caller_drawn_total{name="orders", uid="1234"}'

require "the dashboard has queries" mentions idgen_ready queries
while IFS=$'\t' read -r panel query; do
  check "dashboard: $panel returns data" eventually has_data "$query"
done < <(queries)
while read -r label selector; do
  check "dashboard: the variable $label has choices" mentions . choices "$label" "$selector"
done < <(jq --raw-output '.templating.list[].query' "$dashboard" | filled_in | sed -nE 's/^label_values\((.*), (.*)\)$/\2 \1/p')
check "a misspelt query would return none" exits 1 has_data idgen_raedy
check "no alert fires in a healthy fleet" prints "" firing

# In an outage, under half an hour in hand would page. A claim reserves sixty times its age.
require "the daemons come to have 35 minutes in hand" eventually has_data 'min(idgen_lease_seconds_left) > 35 * 60'
kill_consul
require "without Consul, an alert fires" eventually mentions . firing
check "it is one warning for the whole fleet" prints "IdgenStoreDown warning" firing
check "all three daemons serve on" prints 3 values 'sum(idgen_ready)'
check "idgen machines shows what was last seen" refuses 'this list was last seen at' "$idgen" machines
