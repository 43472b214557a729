#!/usr/bin/env bash
# Lints every shell script in the repository, the Helm chart and the alert rules, and compiles the command for macOS and Windows.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=packaging/tools.sh
source packaging/tools.sh

need_shellcheck
need_helm
need_prometheus

# By name or by first line, since .ci/run and its like have no suffix.
scripts=()
while IFS= read -r -d '' file; do
  [[ -f $file ]] || continue
  if [[ $file == *.sh ]] || head -n 1 "$file" | grep -aqE '^#!.*[/ ](ba|da)?sh( |$)'; then
    scripts+=("$file")
  fi
done < <(git ls-files -z --cached --others --exclude-standard)

status=0
echo "shellcheck: ${#scripts[@]} scripts"
shellcheck --external-sources "${scripts[@]}" || status=1

for os in darwin windows; do
  echo "go build: $os"
  GOOS=$os go build -gcflags 'all=-N -l -dwarf=false' -o /dev/null ./cmd/idgen || status=1 # Without optimisation it takes half as long.
done

for values in packaging/kubernetes/chart/ci/*-values.yaml packaging/kubernetes/recipes/{consul-*,postgres}.yaml; do
  echo "helm lint: $values"
  helm lint --strict --quiet packaging/kubernetes/chart --values "$values" || status=1
done

if ! cmp packaging/prometheus/alerts.yaml packaging/kubernetes/chart/files/alerts.yaml; then
  echo "the chart's rules are out of date; run: cp packaging/prometheus/alerts.yaml packaging/kubernetes/chart/files/" >&2
  status=1
fi

promtool check rules --lint-fatal packaging/prometheus/alerts.yaml || status=1
exit "$status"
