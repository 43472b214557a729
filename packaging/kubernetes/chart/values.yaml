# daemonset: one daemon per node; pods mount its socket's folder by hostPath.
# http:      a Deployment behind a Service; callers send a bearer token.
# sidecar:   your own containers, with a daemon in each pod.
shape: daemonset

# Build the image from dist/image and push it to a registry of your own.
image:
  repository: localhost/idgen
  tag: dev
  pullPolicy: IfNotPresent
imagePullSecrets: []

consul:
  # $(HOST_IP) is the node's address, where a Consul client agent listens.
  # Without such agents, name the servers: https://consul-server.consul.svc:8501
  address: http://$(HOST_IP):8500
  # A Secret whose key `token` holds the ACL token; empty if Consul has no ACLs.
  # A changed token is picked up without a restart.
  tokenSecret: idgen-consul
  # A Secret whose key `ca.crt` signed Consul's certificate; empty to trust the public roots.
  caSecret: ""
  # A Secret of type kubernetes.io/tls, if Consul asks for client certificates.
  clientCertSecret: ""
  # The name in Consul's certificate, if it is not the address.
  serverName: ""

# Flags of `idgen serve`, by name, such as {layout: pods, machines: "0-4095"}.
# If you set lease-ttl, set reservation too, which otherwise becomes as short.
settings: {}

# Sequences and pools for `idgen apply`, which a Job runs after each install and upgrade. It deletes nothing.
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
  # Consul. Releases may share it. Keep it out of socketDir, which callers mount.
  runDir: /run/idgen-resume-node

http:
  # A Secret whose key `token` holds the bearer token that callers must send.
  tokenSecret: idgen-http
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
  # Deployment or Job.
  kind: Deployment
  replicas: 1
  # Your containers, as in a pod. Each is given IDGEN_SOCKET and the socket's folder.
  containers: []
  volumes: []
