# One idgen per node, and so one machine number per node. Its namespace and
# those of its callers must allow hostPath volumes; see daemonset-client.yaml.
# It founds no fleet: apply witness.yaml too, which says how.
#
#   kubectl create secret generic idgen-consul --from-file=token=CONSUL_TOKEN_FILE
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: idgen-node
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: idgen, app.kubernetes.io/instance: idgen-node}
  # No surge: the old daemon holds the socket and the state folder until it has stopped.
  updateStrategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  template:
    metadata:
      labels: {app.kubernetes.io/name: idgen, app.kubernetes.io/instance: idgen-node}
    spec:
      automountServiceAccountToken: false
      priorityClassName: system-node-critical # outlasts its callers on a crowded node
      tolerations: [{operator: Exists}]
      securityContext:
        # The kubelet creates hostPath folders for root alone. Root has no capability here.
        runAsUser: 0
        runAsGroup: 0
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: idgen
          image: localhost/idgen:dev # yours, built from dist/image
          env:
            - {name: IDGEN_STORE, value: consul}
            - {name: IDGEN_SOCKET, value: /run/idgen/idgen.sock}
            - {name: IDGEN_RUN_DIR, value: /run/idgen-resume/private} # the daemon creates it
            - {name: IDGEN_HTTP, value: ":7410"}
            - {name: HOST_IP, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}
            # An agent on the node. Without such agents, name the servers: http://consul-consul-server.consul.svc:8500
            - {name: CONSUL_HTTP_ADDR, value: "http://$(HOST_IP):8500"}
            - {name: CONSUL_HTTP_TOKEN_FILE, value: /etc/idgen/consul/token}
          ports: [{name: idgen, containerPort: 7410}]
          # Readiness halts a rollout at the first daemon that cannot serve. One that has resumed is ready without Consul.
          readinessProbe: {httpGet: {path: /readyz, port: 7410}, periodSeconds: 2, timeoutSeconds: 2}
          startupProbe: {httpGet: {path: /healthz, port: 7410}, periodSeconds: 1, failureThreshold: 30}
          livenessProbe: {httpGet: {path: /healthz, port: 7410}, periodSeconds: 10, timeoutSeconds: 5}
          resources:
            requests: {cpu: 100m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: socket, mountPath: /run/idgen}
            - {name: state, mountPath: /var/lib/idgen}
            - {name: resume, mountPath: /run/idgen-resume}
            - {name: consul, mountPath: /etc/idgen/consul, readOnly: true}
      volumes:
        - {name: socket, hostPath: {path: /run/idgen, type: DirectoryOrCreate}}
        # With these two, the next pod resumes the lease without Consul. The second must be on tmpfs.
        - {name: state, hostPath: {path: /var/lib/idgen-node, type: DirectoryOrCreate}}
        - {name: resume, hostPath: {path: /run/idgen-resume-node, type: DirectoryOrCreate}}
        - {name: consul, secret: {secretName: idgen-consul}}
