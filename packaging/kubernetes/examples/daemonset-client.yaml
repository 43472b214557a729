# A pod that draws IDs from the daemon on its node; see daemonset.yaml.
apiVersion: v1
kind: Pod
metadata:
  name: idgen-client-example
  annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: idgen-socket}
spec:
  restartPolicy: Never
  containers:
    - name: app # stands for your application
      image: localhost/idgen:dev
      args: [next, -n, "3"]
      env:
        - {name: IDGEN_SOCKET, value: /run/idgen/idgen.sock}
      securityContext:
        runAsUser: 1000 # not root, which could use the admin routes
      volumeMounts:
        - {name: idgen-socket, mountPath: /run/idgen, readOnly: true}
  volumes:
    # The folder: a mount of the socket itself goes stale when idgen restarts.
    - {name: idgen-socket, hostPath: {path: /run/idgen, type: DirectoryOrCreate}}
