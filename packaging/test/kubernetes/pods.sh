# shellcheck shell=bash disable=SC2154 # assert.sh sets patience_seconds.
# How the parts of kubernetes.sh install things, and look at their pods. A SELECTOR is a label.

chart=packaging/kubernetes/chart
examples=packaging/kubernetes/examples
http_token=$(openssl rand -hex 16)

# The namespace apps enforces the restricted level; nodes allows hostPath.
apps() { kubectl --namespace apps "$@"; }
nodes() { kubectl --namespace nodes "$@"; }
namespace_for() { if [[ $1 == *daemonset* ]]; then echo nodes; else echo apps; fi; }

recipe() { echo "--values=packaging/kubernetes/recipes/$1.yaml"; }
install_chart() { # RELEASE VARIANT [FLAG...]
  helm install "$1" "$chart" --namespace "$(namespace_for "$2")" --values "$chart/ci/$2-values.yaml" "${@:3}"
}
# join_chart is install_chart for a release in the shared fleet, which has the example for its witness.
join_chart() { install_chart "$@" --set witness.enabled=false; }
install_last_chart() { chart=/run/work/last/$chart install_chart "$@"; }
# This keeps the old chart's values, which lack whatever has been added since.
upgrade_chart() { helm upgrade "$1" "$chart" --namespace "$2" --reuse-values "${@:3}"; }
apply_example() { kubectl --namespace "$(namespace_for "$1")" apply --filename "$examples/$1.yaml"; }
patched_example() { kubectl patch --local --output yaml --filename "$examples/$1.yaml" --patch "$2"; }
rolled_out() { "$1" rollout status "$2" --timeout "${patience_seconds}s"; }

field() { "${@:2}" --output "jsonpath=$1"; }
instance() { echo "app.kubernetes.io/name=idgen,app.kubernetes.io/instance=$1"; }
witness_of() { echo "app.kubernetes.io/name=idgen-witness,app.kubernetes.io/instance=$1"; }

# pod FIELD SELECTOR prints a field of the first pod that has the label.
pod() { field "{.items[0]$1}" kubectl get pods --all-namespaces --selector "$2"; }
newest_pod() { field '{.items[-1].metadata.name}' apps get pods --selector "$1" --sort-by .metadata.creationTimestamp; }
empty_dirs_of() { echo "/var/lib/kubelet/pods/$(pod .metadata.uid "$1")/volumes/kubernetes.io~empty-dir"; }
files_of() { echo "/var/lib/volumes/$(field '{.spec.volumeName}' apps get pvc "idgen-state-$1")"; }
ready_replicas() { field '{.status.readyReplicas}' apps get deployment "$1"; }

# restarted prints the pods in which a container has restarted, without the random end of their names.
restarted() {
  field '{range .items[*]}{.metadata.name} {..restartCount}{"\n"}{end}' kubectl get pods --all-namespaces |
    sed -nE '/ [1-9]/ s/-[^-]* .*//p'
}

get() { curl --silent --max-time 10 --header 'Accept: text/plain' "http://$1:7410$2" "${@:3}"; }
draw() { get "$@" --oauth2-bearer "$http_token"; }
code_of() { "$@" --output /dev/null --write-out '%{http_code}'; }

# socket_folder_of SELECTOR prints where the pod's socket lies on the node.
socket_folder_of() {
  local uid folders
  read -r uid folders < <(field '{.items[0].metadata.uid} {.items[0].spec.volumes[*].hostPath.path}' kubectl get pods --all-namespaces --selector "$1")
  if [[ -n $folders ]]; then echo "${folders%% *}"; else echo "/var/lib/kubelet/pods/$uid/volumes/kubernetes.io~empty-dir/"*socket; fi
}

# ask_as USER SELECTOR PATH [FLAG...] calls the pod's socket as that user. The socket's whole path is too long to dial.
ask_as() (
  cd "$(socket_folder_of "$2")" &&
    setpriv --reuid "$1" --regid "$1" --clear-groups curl --silent --max-time 10 --unix-socket idgen.sock "http://idgen$3" "${@:4}"
)
status_in() { ask_as 1000 "$1" /v1/status; }

# idgen_in TARGET ARG... runs a command in the daemon's container, as the chart's notes do.
idgen_in() { apps exec "$1" --container idgen -- idgen "${@:2}"; }
exceeds() { (($("${@:2}") > $1)); }

# probes TYPE RESULT POD prints how many such probes the kubelet has made in the pods whose names begin so.
probes() {
  kubectl get --raw "/api/v1/nodes/$HOSTNAME/proxy/metrics/probes" |
    awk -v series="^prober_probe_total.*pod=\"$3.*probe_type=\"$1\",result=\"$2\"" '$0 ~ series { n += $2 } END { print n + 0 }'
}

# passes_more_probes COUNT TYPE POD waits until that many more probes have passed.
passes_more_probes() { eventually exceeds $(($(probes "$2" successful "$3") + $1 - 1)) probes "$2" successful "$3"; }

# set_up_to_resume SELECTOR succeeds if the daemon reserves far ahead, and keeps its record in a private folder of the pod's volume.
set_up_to_resume() {
  local status volume
  status=$(status_in "$1") || return
  volume=$(pod '.spec.volumes[*].hostPath.path' "$1" | grep -oE '/run/idgen-resume[^ ]*') || volume=$(echo "$(empty_dirs_of "$1")"/*resume)
  reserves_long echo "$status" && prints "" reported cannot_resume_reason echo "$status" &&
    prints 700 stat --format %a "$volume/private" && mentions '^resume-' ls "$volume/private"
}

# Each part runs in a subshell, so what one phase leaves for the next goes in a file.
keep() { "${@:2}" >"/tmp/$1"; }
kept() { cat "/tmp/$1"; }

# keep_lease NAME SELECTOR notes the daemon's number and nonce, for `kept NAME.number` and `rejoined NAME`.
keep_lease() { keep "$1.number" reported machine status_in "$2" && keep "$1.nonce" nonce_of "$(kept "$1.number")"; }
rejoined() { eventually taken_over "$(kept "$1.number")" "$(kept "$1.nonce")"; }
