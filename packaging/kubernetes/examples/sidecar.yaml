# idgen as a native sidecar (Kubernetes 1.29 or later): it starts before the
# application, stops after it, and does not keep a Job from completing. The same
# pod works in a Deployment, and under the `restricted` Pod Security level.
# It founds no fleet: apply witness.yaml too, which says how.
#
#   kubectl create secret generic idgen-consul --from-file=token=CONSUL_TOKEN_FILE
apiVersion: batch/v1
kind: Job
metadata:
  name: idgen-sidecar-example
spec:
  backoffLimit: 0
  template:
    metadata:
      annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: "idgen-socket,idgen-state,idgen-resume"}
    spec:
      restartPolicy: Never
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: idgen
          image: localhost/idgen:dev # yours, built from dist/image
          restartPolicy: Always # this makes it a sidecar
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
          # A mesh cannot intercept the socket, and a UUID does not depend on Consul. There is
          # no readiness probe, since it would take the whole application out of service.
          startupProbe: {exec: {command: [/usr/bin/idgen, uuid, --timeout=4s]}, periodSeconds: 1, timeoutSeconds: 5, failureThreshold: 10}
          livenessProbe: {exec: {command: [/usr/bin/idgen, uuid, --timeout=4s]}, periodSeconds: 10, timeoutSeconds: 5}
          resources:
            requests: {cpu: 50m, memory: 32Mi}
            limits: {memory: 256Mi}
          securityContext:
            runAsUser: 47410 # not the application's, or that could use the admin routes
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: idgen-socket, mountPath: /run/idgen}
            - {name: idgen-state, mountPath: /var/lib/idgen}
            - {name: idgen-resume, mountPath: /run/idgen-resume}
            - {name: idgen-consul, mountPath: /etc/idgen/consul, readOnly: true}
      containers:
        - name: app # stands for your application
          image: localhost/idgen:dev
          args: [next, -n, "3"]
          env:
            - {name: IDGEN_SOCKET, value: /run/idgen/idgen.sock}
          securityContext:
            runAsUser: 1000
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            # The folder: a subPath mount of the socket goes stale when idgen restarts.
            - {name: idgen-socket, mountPath: /run/idgen, readOnly: true}
      volumes:
        - {name: idgen-socket, emptyDir: {}}
        # With these two, the successor of a crashed container resumes its lease without Consul.
        - {name: idgen-state, emptyDir: {}}
        - {name: idgen-resume, emptyDir: {medium: Memory}}
        - {name: idgen-consul, secret: {secretName: idgen-consul}}
