shape: sidecar
store: consul
sidecar:
  kind: Deployment
  containers:
    - name: app
      image: localhost/pause:dev
      securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
