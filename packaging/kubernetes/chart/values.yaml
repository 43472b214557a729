# daemonset: one daemon per node; pods mount its socket's folder by hostPath.
# http:      a Deployment behind a Service; callers send a bearer token.
# sidecar:   your own containers, with a daemon in each pod.
shape: daemonset

# consul, postgres: the daemons lease their numbers from that store, and share sequences and pools.
# local:            a StatefulSet, in the shape http or sidecar. Each pod has the embedded store on a volume of its own.
# If this is empty, set consul.address or postgres.secret. With no store the chart does not render.
store: ""

# Pass --set newFleet=true to the first `helm install` on a store, and the witness founds the fleet. Upgrades ignore it.
# Keep it out of values files: a store that has lost its fleet looks new, and a second fleet repeats the first one's values.
newFleet: false

# A daemon with a volume, which always runs. It vouches for the store while no other daemon does,
# remembers the fleet through a wipe, and keeps exports. The embedded store has none.
witness:
  # One is enough for a fleet, however many releases share it.
  enabled: true
  # Its machine numbers, if settings.machines has none to spare.
  machines: ""
  # Its volume, which Kubernetes does not let an upgrade change. An empty class is the cluster's default.
  size: 1Gi
  storageClassName: ""
  # They lie in /var/lib/idgen/exports. An alert fires when the newest is 36 hours old.
  exports:
    every: 1h
    keep: 6

# Build the image from dist/image and push it to a registry of your own.
image:
  repository: localhost/idgen
  tag: dev
  pullPolicy: IfNotPresent
imagePullSecrets: []

consul:
  # See the files in ../recipes. $(HOST_IP) stands for the node's address, where a Consul client agent may listen.
  address: ""
  # A Secret whose key `token` holds the ACL token; empty if Consul has no ACLs.
  # A changed token is picked up without a restart.
  tokenSecret: idgen-consul
  # A Secret with the authority that signed Consul's certificate; empty to trust the public roots.
  caSecret: ""
  # The key of that Secret. In the one that Consul's own chart makes, it is tls.crt.
  caKey: ca.crt
  # A Secret of type kubernetes.io/tls, if Consul asks for client certificates.
  clientCertSecret: ""
  # The name in Consul's certificate, if it is not the address.
  serverName: ""
  # For Consul Enterprise.
  namespace: ""
  partition: ""

postgres:
  # A Secret that holds the database's URL, with its password, and the key of that. Pods read it when they start.
  secret: ""
  urlKey: url
  # A Secret with the authority that signed the server's certificate, and the key of that.
  # It makes sslmode verify-full, unless the URL has another.
  caSecret: ""
  caKey: ca.crt
  # A Secret of type kubernetes.io/tls, if the server asks for client certificates.
  clientCertSecret: ""

local:
  # Required with `store: local`: the machine number of the first pod. The others count on from it.
  # IDs repeat if another release or generator with the same layout uses one of these numbers.
  firstMachine: null
  # Each pod's volume. Choose a class of disks, not a network file system; empty is the cluster's default.
  size: 1Gi
  storageClassName: ""
  # ReadWriteOnce or ReadWriteOncePod.
  accessMode: ReadWriteOnce

# Flags of `idgen serve`, by name, such as {layout: pods, machines: "0-4095"}.
# Fleets that share a store differ in consul-prefix or postgres-schema.
settings: {}

# Sequences and pools for `idgen apply`, which a Job runs after each install and upgrade. It deletes nothing, and needs a shared store.
# For example: {sequences: {orders: {start: 1000}}, pools: {links: {prefix: p}}}
apply: {}

# Health and metrics, and IDs in the http shape.
port: 7410

# No CPU limit: throttling would stall every caller.
resources:
  requests:
    cpu: 50m
    memory: 32Mi
  limits:
    memory: 256Mi

# The daemon's user. A caller with the same ID may administer the daemon, and export the secrets of pools.
# `none` leaves the choice to the platform, as OpenShift requires. The DaemonSet always runs as root.
runAsUser: 47410

# An existing service account; empty for the namespace's default.
serviceAccountName: ""
# The daemon needs no token, but Consul's mesh does under ACLs. If this is null,
# only pods with your own containers get one, unless their account says otherwise.
automountServiceAccountToken: null

# For the Prometheus operator. Give each the labels by which your Prometheus selects it.
podMonitor:
  enabled: false
  labels: {}
  interval: 10s
# The rules cover every release that one Prometheus scrapes, so enable them in only one.
prometheusRule:
  enabled: false
  labels: {}
  # Where you serve the folder docs. Each alert links to its remedy there.
  manualURL: ""

podAnnotations: {}
podLabels: {}
nodeSelector: {}
affinity: {}
# By default the DaemonSet tolerates every taint, and the other shapes none.
tolerations: []
# For the DaemonSet, choose a class above those of the pods that call it.
priorityClassName: ""

daemonset:
  # Folders on the node. Two releases on one node must differ in both.
  socketDir: /run/idgen
  stateDir: /var/lib/idgen-node
  # A folder on the node's tmpfs, from which the next pod resumes the lease without
  # the store. Releases may share it. Keep it out of socketDir, which callers mount.
  runDir: /run/idgen-resume-node

http:
  # A Secret whose key `token` holds the bearer token that callers must send.
  tokenSecret: idgen-http
  # A new pod joins the Service once it has a lease. If it loses that, it stays, to serve
  # UUIDs and tokens. With true it leaves, which suits callers of time-ordered IDs alone.
  requireLease: false
  service:
    # The daemon speaks plain HTTP: end TLS at the load balancer.
    type: ClusterIP
    port: 80
    annotations: {}
  # With autoscaling, the least number of replicas.
  replicas: 2
  autoscaling:
    enabled: true
    maxReplicas: 10
    # Average use per pod. A percentage of so small a request would scale far too early.
    targetCPU: 500m

sidecar:
  # Deployment, StatefulSet or Job.
  kind: Deployment
  replicas: 1
  # Your containers, as in a pod. Each is given IDGEN_SOCKET and the socket's folder.
  containers: []
  volumes: []
