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
check "the rules pass their unit tests" promtool test rules packaging/prometheus/*_test.yaml

alerts() { sed -n 's/^ *- alert: //p' "$rules" | sort -u; }
check "each alert has a unit test" prints "$(alerts)" \
  sort -u <(sed -n 's/^ *- alertname: //p' packaging/prometheus/*_test.yaml)
check "each alert has its remedy in the manual" prints "$(alerts)" \
  sort -u <(grep '^###' docs/monitoring.md | grep -oE 'Idgen[A-Za-z]+')

# shellcheck disable=SC2016 # The fields are awk's.
check "each alert links to that" prints "" awk '
  $2 == "alert:" { if (anchor) print anchor; anchor = "monitoring.md#" tolower($3) }
  $1 == "runbook_url:" && $2 ~ anchor "$" { anchor = "" }
  END { if (anchor) print anchor }' "$rules"

state=$work/alerts-state
"$idgen" serve --store local --machines 0-7 --state-dir "$state" >"$work/alerts-daemon.log" 2>&1 &
daemon=$!
trap 'kill "$daemon"; wait' EXIT
require "a daemon starts" eventually "$idgen" status
require "it creates a sequence" "$idgen" sequence create orders
require "it creates a family" "$idgen" sequence create invoices --scoped
require "it serves a scope" "$idgen" sequence next invoices --scope acme
require "it creates a pool" "$idgen" keys create links

scrape() { curl --silent --show-error --fail --noproxy '*' --unix-socket "$IDGEN_SOCKET" http://localhost/metrics; }
check "it reports no export where none is scheduled" omits idgen_export_timestamp_seconds scrape
mkdir "$state/exports"
check "it reports a folder that no export has reached" eventually mentions '^idgen_export_timestamp_seconds 0$' scrape
require "it exports" "$idgen" export --to "$state/exports"
check "it reports that export" eventually mentions '^idgen_export_timestamp_seconds 1' scrape
check "export refuses a schedule with no folder" exits 2 "$idgen" export --every 1h
check "init refuses a time with no zone" exits 2 "$idgen" init --until 2027-01-31T12:00:00

metrics_are_tidy() { scrape | promtool check metrics; }
check "its metrics pass promtool's check" metrics_are_tidy

# Each metric, and each value that a rule selects by label. increase() misses the first event of a series
# that is born with it, so all must be there from the start. A short reservation needs a fleet; see fleet.sh.
expressions() { grep -vE '^ *(#|summary:|runbook_url:)|idgen_short_reservation' "$rules"; }
while read -r metric; do
  check "it exports $metric" eventually mentions "^${metric}[ {]" scrape
done < <(expressions | grep -oE '\b(idgen|process)_[a-z_]+' | sort -u)
while read -r metric label values; do
  for value in ${values//|/ }; do
    check "it exports $metric with $label $value" mentions "^$metric\{.*$label=\"$value\"" scrape
  done
done < <(expressions | sed -nE 's/.*(idgen_[a-z_]+)\{([a-z]+)=~?"([^"]+)"\}.*/\1 \2 \3/p' | sort -u)
