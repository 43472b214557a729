# A new fleet with an application, short leases and frequent exports, for a Consul without ACLs.
shape: sidecar
store: consul
newFleet: true
consul: {tokenSecret: ""}
settings: {lease-ttl: 10s, clock-tolerance: 1s}
witness:
  exports: {every: 2s, keep: 2}
apply:
  sequences:
    orders: {start: 1000, block: 1}
sidecar:
  containers:
    - name: app
      image: localhost/pause:dev
      securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
