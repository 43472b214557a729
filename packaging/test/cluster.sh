# shellcheck shell=bash
# Sourced inside box.sh: a one-node Kubernetes. It has no kube-proxy, so pods are reached by address.

# From ranges set aside for documentation. The box has no route out.
node_address=192.0.2.1
cluster=/run/cluster
export KUBECONFIG=$cluster/kubeconfig

# spawn PROGRAM ARG... runs it until the box ends.
spawn() { "$@" >"$cluster/$1.log" 2>&1 & }

start_control_plane() {
  local token
  mkdir -p "$cluster"
  ip link add node0 type veth peer name node1
  ip address add "$node_address/32" dev node0
  ip link set node0 up
  ip link set node1 up

  openssl genrsa -out "$cluster/accounts.key" 2048 2>/dev/null
  token=$(openssl rand -hex 16)
  echo "$token,admin,1,system:masters" >"$cluster/tokens.csv"
  cat >"$KUBECONFIG" <<YAML
apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: "https://127.0.0.1:6443", certificate-authority: $cluster/certs/apiserver.crt}}]
users: [{name: test, user: {token: "$token"}}]
YAML
  chmod 600 "$KUBECONFIG"

  spawn etcd --data-dir "$cluster/etcd" --listen-peer-urls http://127.0.0.1:2380 \
    --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379
  spawn kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir "$cluster/certs" \
    --bind-address 127.0.0.1 --advertise-address "$node_address" --service-cluster-ip-range 198.51.100.0/24 \
    --token-auth-file "$cluster/tokens.csv" --authorization-mode RBAC --service-account-issuer https://localhost \
    --service-account-key-file "$cluster/accounts.key" --service-account-signing-key-file "$cluster/accounts.key" \
    --kubelet-preferred-address-types InternalIP
}

start_containerd() {
  mkdir "$cluster/cni"
  cat >"$cluster/cni/pods.conflist" <<'JSON'
{"cniVersion": "0.4.0", "name": "pods", "plugins": [
  {"type": "bridge", "bridge": "cni0", "isDefaultGateway": true, "ipam": {"type": "host-local", "subnet": "203.0.113.0/24"}}
]}
JSON
  cat >"$cluster/containerd.toml" <<TOML
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:dev"
restrict_oom_score_adj = true
disable_apparmor = true
cni = { bin_dir = "/usr/lib/cni", conf_dir = "$cluster/cni" }
TOML
  # These sysctls belong to the box's own network.
  mount --bind /proc/sys/net /proc/sys/net
  mount -o remount,bind,rw /proc/sys/net
  # Pods need mount propagation. The box's mounts were made private first, so none reaches the host.
  mount --make-rshared /
  spawn containerd --config "$cluster/containerd.toml"
}

# start_dns NAME ADDRESS stands in for the cluster's DNS, and knows one headless Service.
start_dns() {
  spawn dnsmasq --no-daemon --conf-file=/dev/null --no-resolv --no-hosts --bind-interfaces --listen-address "$node_address" \
    --local /#/ --host-record "$1.cluster.local,$2"
}

# load_image NAME CONTEXT builds localhost/NAME:dev and hands it to containerd.
load_image() {
  local image=localhost/$1:dev archive=$cluster/$1.tar
  buildah --storage-driver vfs build --quiet --pull-never --isolation chroot --build-arg TARGETARCH=amd64 --tag "$image" "$2" &&
    buildah --storage-driver vfs push --quiet "$image" "docker-archive:$archive:$image" &&
    eventually ctr --namespace k8s.io images import "$archive"
}

start_node() {
  local setting
  # The kubelet insists on these machine-wide values, so it is shown files that hold them.
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    echo "${setting#*=}" >"$cluster/${setting##*/}"
    mount --bind "$cluster/${setting##*/}" "/proc/sys/${setting%=*}"
  done
  cat >"$cluster/kubelet.yaml" <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
failSwapOn: false
protectKernelDefaults: true
makeIPTablesUtilChains: false
oomScoreAdj: 0
maxOpenFiles: 0
resolvConf: ""
clusterDNS: [$node_address]
clusterDomain: cluster.local
imageGCHighThresholdPercent: 100
volumePluginDir: $cluster/volume-plugins
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
YAML
  spawn kubelet --config "$cluster/kubelet.yaml" --kubeconfig "$KUBECONFIG" --node-ip "$node_address"
  spawn kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0
  spawn kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 \
    --root-ca-file "$cluster/certs/apiserver.crt"
}

# new_namespace NAME LEVEL enforces a Pod Security level, and warns of workloads that would break it.
new_namespace() {
  kubectl create namespace "$1" &&
    kubectl label namespace "$1" "pod-security.kubernetes.io/"{enforce,warn}"=$2" &&
    eventually kubectl --namespace "$1" get serviceaccount default
}

# new_volumes COUNT offers empty disks that belong to root, as a cloud's do.
new_volumes() {
  local number
  for number in $(seq "$1"); do volume "disk-$number"; done | kubectl create --filename -
}

volume() {
  mkdir -p "/var/lib/volumes/$1" && cat <<YAML
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: $1}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  local: {path: /var/lib/volumes/$1}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: Exists}]}]}}
YAML
}

describe_cluster() {
  local log
  kubectl get pods --all-namespaces --output wide
  kubectl get events --all-namespaces --field-selector type=Warning | tail -n 15
  for log in "$cluster/kubelet.log" /var/log/pods/*/idgen/*.log; do
    tail --verbose -n 5 "$log"
  done
}
