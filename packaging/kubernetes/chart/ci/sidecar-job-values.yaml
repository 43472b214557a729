shape: sidecar
store: consul
sidecar:
  kind: Job
  containers:
    - name: app
      image: localhost/idgen:dev
      args: [next, -n, "3"]
      env: [{name: TZ, value: UTC}]
      volumeMounts: [{name: scratch, mountPath: /tmp}]
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
        seccompProfile: {type: RuntimeDefault}
  volumes: [{name: scratch, emptyDir: {}}]
