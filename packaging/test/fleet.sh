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
for n in 1 2 3; do
  # A short lease-ttl makes a daemon renew often, and so notice an outage soon.
  CONSUL_HTTP_TOKEN=$token "$idgen" serve --store consul --lease-ttl 12s --reservation 6h --http "127.0.0.1:741$n" \
    --socket "/run/daemon-$n.sock" --state-dir "/run/state-$n" --run-dir "/run/resume-$n" >"/run/daemon-$n.log" 2>&1 &
  require "daemon $n serves" eventually "$idgen" next --socket "/run/daemon-$n.sock"
done
require "a sequence is created" "$idgen" sequence create orders
require "a pool is created" "$idgen" keys create links

cat >/run/prometheus.yml <<YAML
global: {scrape_interval: 1s}
rule_files: [$PWD/packaging/prometheus/alerts.yaml]
scrape_configs:
  - job_name: idgen
    static_configs: [{targets: ["127.0.0.1:7411", "127.0.0.1:7412", "127.0.0.1:7413"]}]
YAML
prometheus --config.file /run/prometheus.yml --storage.tsdb.path /run/prometheus --web.listen-address 127.0.0.1:9090 >/run/prometheus.log 2>&1 &

api() { curl --silent --show-error --fail-with-body --noproxy '*' --get "http://127.0.0.1:9090/api/v1/$1" "${@:2}"; }
values() { api query --data-urlencode "query=$1" | jq --raw-output '.data.result[].value[1]'; }
has_data() { mentions '^[0-9]' values "$1"; }
firing() { api alerts | jq --raw-output '.data.alerts[] | select(.state == "firing") | .labels.alertname'; }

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

kill_consul
require "without Consul, an alert fires" eventually mentions . firing
check "it is one warning for the whole fleet" prints IdgenStoreDown firing
check "all three daemons serve on" prints 3 values 'sum(idgen_ready)'
check "idgen machines shows what was last seen" refuses 'this list was last seen at' "$idgen" machines
