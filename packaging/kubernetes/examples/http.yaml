# idgen as an HTTP service (Kubernetes 1.30 or later), for callers that cannot
# share a socket with it.
# It founds no fleet: apply witness.yaml too, which says how.
#
#   kubectl create secret generic idgen-consul --from-file=token=CONSUL_TOKEN_FILE
#   kubectl create secret generic idgen-http --from-literal=token="$(openssl rand -hex 32)"
#   curl -X POST -H "Authorization: Bearer $TOKEN" http://idgen/v1/ids
apiVersion: apps/v1
kind: Deployment
metadata:
  name: idgen
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: idgen, app.kubernetes.io/instance: idgen}
  strategy:
    rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}
  template:
    metadata:
      labels: {app.kubernetes.io/name: idgen, app.kubernetes.io/instance: idgen}
      annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: "socket,state,resume"}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 47410 # leave this out on OpenShift
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: idgen, app.kubernetes.io/instance: idgen}
      containers:
        - name: idgen
          image: localhost/idgen:dev # yours, built from dist/image
          env:
            - {name: IDGEN_STORE, value: consul}
            - {name: IDGEN_SOCKET, value: /run/idgen/idgen.sock}
            - {name: IDGEN_RUN_DIR, value: /run/idgen-resume/private} # the daemon creates it
            - {name: IDGEN_HTTP, value: ":7410"}
            - {name: IDGEN_HTTP_IDS, value: "true"}
            - {name: IDGEN_HTTP_TOKEN_FILE, value: /etc/idgen/http/token}
            - {name: HOST_IP, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}
            # An agent on the node. Without such agents, name the servers: http://consul-consul-server.consul.svc:8500
            - {name: CONSUL_HTTP_ADDR, value: "http://$(HOST_IP):8500"}
            - {name: CONSUL_HTTP_TOKEN_FILE, value: /etc/idgen/consul/token}
          ports: [{name: idgen, containerPort: 7410}]
          # A new pod waits for its lease, for up to a day. One that loses it stays in the Service, for UUIDs and tokens.
          startupProbe: {httpGet: {path: /readyz, port: 7410}, periodSeconds: 1, failureThreshold: 86400}
          livenessProbe: {httpGet: {path: /healthz, port: 7410}, periodSeconds: 10, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /healthz, port: 7410}, periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 2}
          # Keep serving while load balancers learn that the pod is leaving.
          lifecycle: {preStop: {sleep: {seconds: 5}}}
          resources:
            requests: {cpu: 100m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: http, mountPath: /etc/idgen/http, readOnly: true}
            - {name: consul, mountPath: /etc/idgen/consul, readOnly: true}
            - {name: socket, mountPath: /run/idgen}
            - {name: state, mountPath: /var/lib/idgen}
            - {name: resume, mountPath: /run/idgen-resume}
      volumes:
        - {name: http, secret: {secretName: idgen-http}}
        - {name: consul, secret: {secretName: idgen-consul}}
        - {name: socket, emptyDir: {}}
        # With these two, the successor of a crashed container resumes its lease without Consul.
        - {name: state, emptyDir: {}}
        - {name: resume, emptyDir: {medium: Memory}}
---
apiVersion: v1
kind: Service
metadata:
  name: idgen
spec:
  # For callers outside the cluster use LoadBalancer or an Ingress, and end TLS there.
  type: ClusterIP
  selector: {app.kubernetes.io/name: idgen, app.kubernetes.io/instance: idgen}
  ports: [{name: http, port: 80, targetPort: idgen}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: idgen
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: idgen}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: AverageValue, averageValue: 500m}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: idgen
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: idgen, app.kubernetes.io/instance: idgen}
