# The daemon that always runs, beside any of the other examples. It vouches for the store while they are scaled
# to nothing, remembers the fleet on its volume, and keeps exports there. Found a new fleet through it, once and by hand:
#
#   kubectl create secret generic idgen-consul --from-file=token=CONSUL_TOKEN_FILE
#   kubectl exec idgen-witness-0 --container idgen -- idgen init
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: idgen-witness
spec:
  serviceName: idgen-witness
  podManagementPolicy: Parallel # or else a pod that is not ready is never replaced
  selector:
    matchLabels: {app.kubernetes.io/name: idgen-witness, app.kubernetes.io/instance: idgen}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 1Gi}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: idgen-witness, app.kubernetes.io/instance: idgen}
      annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 47410 # leave this and fsGroup out on OpenShift
        fsGroup: 47410
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: idgen
          image: localhost/idgen:dev # yours, built from dist/image
          restartPolicy: Always # this makes it a sidecar, which starts first and stops last
          env:
            - {name: IDGEN_STORE, value: consul}
            - {name: IDGEN_RUN_DIR, value: /run/idgen-resume/private} # the daemon creates it
            - {name: IDGEN_HTTP, value: ":7410"}
            - {name: HOST_IP, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}
            # An agent on the node. Without such agents, name the servers: http://consul-consul-server.consul.svc:8500
            - {name: CONSUL_HTTP_ADDR, value: "http://$(HOST_IP):8500"}
            - {name: CONSUL_HTTP_TOKEN_FILE, value: /etc/idgen/consul/token}
          ports: [{name: idgen, containerPort: 7410}]
          startupProbe: {httpGet: {path: /healthz, port: 7410}, periodSeconds: 1, failureThreshold: 30}
          livenessProbe: {httpGet: {path: /healthz, port: 7410}, periodSeconds: 10, timeoutSeconds: 5}
          resources: &resources
            requests: {cpu: 50m, memory: 32Mi}
            limits: {memory: 256Mi}
          securityContext: &confined {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: socket, mountPath: /run/idgen}
            - {name: state, mountPath: /var/lib/idgen}
            - {name: resume, mountPath: /run/idgen-resume}
            - {name: consul, mountPath: /etc/idgen/consul, readOnly: true}
      containers:
        - name: export
          image: localhost/idgen:dev
          args: [export, --to=/var/lib/idgen/exports, --keep=6, --every=1h]
          resources: *resources
          securityContext: *confined
          volumeMounts:
            - {name: socket, mountPath: /run/idgen, readOnly: true}
            - {name: state, mountPath: /var/lib/idgen}
      volumes:
        - {name: socket, emptyDir: {}}
        - {name: resume, emptyDir: {medium: Memory}}
        - {name: consul, secret: {secretName: idgen-consul}}
