#!/usr/bin/env bash
# alerts.sh WORK checks the alert rules, alone and against what a running daemon exports.
set -euo pipefail
cd "$(dirname "$0")/../.."
source packaging/test/assert.sh

work=$1
rules=packaging/prometheus/alerts.yaml
idgen=$work/1.0.0/image/amd64/idgen
export IDGEN_SOCKET=$work/crowded.sock

check "the rules pass promtool's check" promtool check rules --lint-fatal "$rules"
check "the rules pass their unit tests" promtool test rules packaging/prometheus/*_test.yaml

alerts() { sed -n 's/^ *- alert: //p' "$rules" | sort; }
check "each alert has a unit test" prints "$(alerts)" \
  sort -u <(sed -n 's/^ *- alertname: //p' packaging/prometheus/*_test.yaml)
check "each alert has its remedy in the manual" prints "$(alerts)" \
  sort -u <(grep '^###' docs/monitoring.md | grep -oE 'Idgen[A-Za-z]+')

# A daemon exports only its own reason for a short reservation, so there is one daemon for each that the rules select.
daemons=()
start_daemon() { # NAME MACHINES
  "$idgen" serve --store local --machines "$2" --socket "$work/$1.sock" --state-dir "$work/$1-state" >"$work/$1-daemon.log" 2>&1 &
  daemons+=($!)
  require "a daemon starts with the machines $2" eventually "$idgen" status --socket "$work/$1.sock"
}
trap 'kill "${daemons[@]}"; wait' EXIT
start_daemon crowded 1
start_daemon even 0,2,4,6
require "it creates a sequence" "$idgen" sequence create orders
require "it creates a pool" "$idgen" keys create links

scrape() { curl --silent --show-error --fail --noproxy '*' --unix-socket "$work/$1.sock" http://localhost/metrics; }
scrape_both() { scrape crowded && scrape even; }
metrics_are_tidy() { scrape crowded | promtool check metrics; }
check "its metrics pass promtool's check" metrics_are_tidy

# Each metric, and each value that a rule selects by label. increase() misses the
# first event of a series that is born with it, so all must be there from the start.
expressions() { grep -vE '^ *(#|summary:)' "$rules"; }
while read -r metric; do
  check "it exports $metric" eventually mentions "^${metric}[ {]" scrape_both
done < <(expressions | grep -oE '\b(idgen|process)_[a-z_]+' | sort -u)
while read -r metric label values; do
  for value in ${values//|/ }; do
    check "it exports $metric with $label $value" mentions "^$metric\{.*$label=\"$value\"" scrape_both
  done
done < <(expressions | sed -nE 's/.*(idgen_[a-z_]+)\{([a-z]+)=~?"([^"]+)"\}.*/\1 \2 \3/p' | sort -u)
