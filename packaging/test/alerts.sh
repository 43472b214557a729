#!/usr/bin/env bash
# alerts.sh WORK checks the alert rules, alone and against what a running daemon exports.
set -euo pipefail
cd "$(dirname "$0")/../.."
source packaging/test/assert.sh

work=$1
rules=packaging/prometheus/alerts.yaml
idgen=$work/1.0.0/image/amd64/idgen
export IDGEN_SOCKET=$work/alerts.sock

check "the rules pass promtool's check" promtool check rules --lint-fatal "$rules"
check "the rules pass their unit tests" promtool test rules packaging/prometheus/alerts_test.yaml

alerts() { sed -n 's/^ *- alert: //p' "$rules" | sort; }
check "each alert has a unit test" prints "$(alerts)" \
  sort -u <(sed -n 's/^ *- alertname: //p' packaging/prometheus/alerts_test.yaml)
check "each alert has its remedy in the manual" prints "$(alerts)" \
  sort -u <(grep '^###' docs/operations.md | grep -oE 'Idgen[A-Za-z]+')

"$idgen" serve --store local --state-dir "$work/alerts-state" >"$work/alerts-daemon.log" 2>&1 &
daemon=$!
trap 'kill "$daemon"; wait' EXIT
require "a daemon starts" eventually "$idgen" status
require "it creates a sequence" "$idgen" sequence create orders
require "it creates a pool" "$idgen" keys create links

scrape() { curl --silent --show-error --fail --noproxy '*' --unix-socket "$IDGEN_SOCKET" http://localhost/metrics; }
metrics_are_tidy() { scrape | promtool check metrics; }
check "its metrics pass promtool's check" metrics_are_tidy

# Each metric, and each value that a rule selects by label. increase() misses the
# first event of a series that is born with it, so all must be there from the start.
while read -r metric; do
  check "it exports $metric" eventually mentions "^${metric}[ {]" scrape
done < <(grep 'expr:' "$rules" | grep -oE '\b(idgen|process)_[a-z_]+' | sort -u)
while read -r metric label values; do
  for value in ${values//|/ }; do
    check "it exports $metric with $label $value" mentions "^$metric\{.*$label=\"$value\"" scrape
  done
done < <(sed -nE 's/.*expr:.*(idgen_[a-z_]+)\{([a-z]+)=~?"([^"]+)"\}.*/\1 \2 \3/p' "$rules")
