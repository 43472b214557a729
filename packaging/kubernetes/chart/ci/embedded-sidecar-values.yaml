# Two pods without Consul, with the machine numbers 20 and 21.
shape: sidecar
store: local
local: {firstMachine: 20}
sidecar:
  kind: StatefulSet
  replicas: 2
  containers:
    - name: app
      image: localhost/pause:dev
      securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
