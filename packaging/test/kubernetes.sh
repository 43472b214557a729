#!/usr/bin/env bash
# Inside box.sh: the image, the example manifests and the chart, on a real kubelet.
# Everything is installed, Consul is killed, and Consul returns. In each of those three
# phases, the parts in the folder kubernetes run side by side, each with pods of its own.
# The story of the witness has a Consul of its own, and runs beside all three.
set -euo pipefail
source packaging/test/assert.sh
source packaging/test/cluster.sh
source packaging/test/consul.sh
source packaging/test/kubernetes/pods.sh
source packaging/test/kubernetes/setup.sh
source packaging/test/kubernetes/daemonset.sh
source packaging/test/kubernetes/http.sh
source packaging/test/kubernetes/sidecar.sh
source packaging/test/kubernetes/embedded.sh
source packaging/test/kubernetes/upgrade.sh
source packaging/test/kubernetes/witness.sh
source packaging/test/kubernetes/postgres.sh
trap '(($? == 0)) || describe_cluster' EXIT

set_up
note "the cluster is up after $SECONDS s"

through_an_outage() {
  example_founds_the_fleet
  together daemonsets_start http_starts sidecars_start embedded_starts last_release_is_upgraded
  note "everything serves after $SECONDS s"

  kill_consul
  together example_daemonset_rolls chart_daemonset_rolls http_loses_its_lease sidecar_crashes sidecar_starts_without_consul \
    embedded_changes_user embedded_pods_stay_apart postgres_starts
  note "the outage ends after $SECONDS s"

  revive_consul
  together daemonsets_rejoin http_recovers sidecar_job_ends last_release_is_upgraded_after_a_wipe
}

witness_keeps_watch &
watching=$!
through_an_outage
wait "$watching"
check "only the sidecar that was killed has restarted" prints "$looping_job" restarted
