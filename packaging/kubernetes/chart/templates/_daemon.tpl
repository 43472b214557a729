{{/* The daemon's container, in every shape. */}}
{{- define "idgen.container" -}}
{{- $shape := .Values.shape -}}
name: idgen
image: "{{ .Values.image.repository }}:{{ .Values.image.tag }}"
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- if eq $shape "sidecar" }}
restartPolicy: Always
{{- end }}
args:
  - serve
  {{- range $name, $value := .Values.settings }}
  {{- if has $name (list "store" "socket" "state-dir" "run-dir" "consul" "http" "http-ids" "http-token-file") }}
  {{- fail (printf "settings.%s is the chart's to set; see shape, consul, port, daemonset and http in values.yaml" $name) }}
  {{- end }}
  {{- /* Helm reads numbers as floats, and would print an epoch as 1.288834974657e+12. */}}
  - {{ printf "--%s=%v" $name (kindIs "float64" $value | ternary (int64 $value) $value) | quote }}
  {{- end }}
env:
  {{- include "idgen.env" . | nindent 2 }}
ports:
  - {name: idgen, containerPort: {{ .Values.port }}}
{{- /* /healthz does not depend on Consul, so losing Consul restarts nothing. */}}
startupProbe:
  httpGet: {path: /healthz, port: {{ .Values.port }}}
  periodSeconds: 1
  failureThreshold: 30
livenessProbe:
  httpGet: {path: /healthz, port: {{ .Values.port }}}
  periodSeconds: 10
  timeoutSeconds: 5
  failureThreshold: 3
{{- /* A sidecar's readiness would take the whole application out of service. */}}
{{- if ne $shape "sidecar" }}
{{- /* A daemon that has resumed is ready without Consul, so a rollout halts only at one that cannot serve. */}}
readinessProbe:
  httpGet: {path: /readyz, port: {{ .Values.port }}}
  periodSeconds: 2
  timeoutSeconds: 2
  failureThreshold: 2
{{- end }}
{{- if eq $shape "http" }}
{{- /* Keep serving while load balancers learn that the pod is leaving. */}}
lifecycle:
  preStop:
    sleep: {seconds: 5}
{{- end }}
resources:
  {{- toYaml .Values.resources | nindent 2 }}
securityContext:
  {{- if eq $shape "daemonset" }}
  {{- /* The kubelet creates hostPath folders for root alone. Root has no capability here. */}}
  runAsUser: 0
  runAsGroup: 0
  {{- else }}
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  {{- end }}
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
  seccompProfile: {type: RuntimeDefault}
volumeMounts:
  - {name: idgen-socket, mountPath: /run/idgen}
  - {name: idgen-state, mountPath: /var/lib/idgen}
  - {name: idgen-resume, mountPath: /run/idgen-resume}
  {{- range $folder, $_ := include "idgen.secrets" . | fromYaml }}
  - {name: idgen-{{ $folder }}, mountPath: /etc/idgen/{{ $folder }}, readOnly: true}
  {{- end }}
{{- end }}

{{- define "idgen.env" -}}
- {name: IDGEN_STORE, value: consul}
- {name: IDGEN_SOCKET, value: /run/idgen/idgen.sock}
- {name: IDGEN_STATE_DIR, value: /var/lib/idgen}
{{- /* The kubelet decides the volume's owner and mode, so the daemon makes a private folder in it. */}}
- {name: IDGEN_RUN_DIR, value: /run/idgen-resume/private}
- {name: IDGEN_HTTP, value: ":{{ .Values.port }}"}
{{- if eq .Values.shape "http" }}
- {name: IDGEN_HTTP_IDS, value: "true"}
- {name: IDGEN_HTTP_TOKEN_FILE, value: /etc/idgen/http/token}
{{- end }}
- name: HOST_IP
  valueFrom:
    fieldRef: {fieldPath: status.hostIP}
{{- with .Values.consul }}
- {name: CONSUL_HTTP_ADDR, value: {{ quote .address }}}
{{- if .tokenSecret }}
- {name: CONSUL_HTTP_TOKEN_FILE, value: /etc/idgen/consul/token}
{{- end }}
{{- if .caSecret }}
- {name: CONSUL_CACERT, value: /etc/idgen/consul-ca/ca.crt}
{{- end }}
{{- if .clientCertSecret }}
- {name: CONSUL_CLIENT_CERT, value: /etc/idgen/consul-client/tls.crt}
- {name: CONSUL_CLIENT_KEY, value: /etc/idgen/consul-client/tls.key}
{{- end }}
{{- if .serverName }}
- {name: CONSUL_TLS_SERVER_NAME, value: {{ quote .serverName }}}
{{- end }}
{{- end }}
{{- end }}

{{/* The Secrets in use, by their folder under /etc/idgen. They are files, since a variable never sees a rotation. */}}
{{- define "idgen.secrets" -}}
{{- with .Values.consul.tokenSecret }}
consul: {{ quote . }}
{{- end }}
{{- with .Values.consul.caSecret }}
consul-ca: {{ quote . }}
{{- end }}
{{- with .Values.consul.clientCertSecret }}
consul-client: {{ quote . }}
{{- end }}
{{- if eq .Values.shape "http" }}
http: {{ quote .Values.http.tokenSecret }}
{{- end }}
{{- end }}

{{/* Resuming needs the state folder and the run folder. Both outlive a container, and in a DaemonSet the pod too. */}}
{{- define "idgen.volumes" -}}
{{- if eq .Values.shape "daemonset" -}}
- name: idgen-socket
  hostPath: {path: {{ quote .Values.daemonset.socketDir }}, type: DirectoryOrCreate}
- name: idgen-state
  hostPath: {path: {{ quote .Values.daemonset.stateDir }}, type: DirectoryOrCreate}
{{- /* `helm upgrade --reuse-values` from chart 0.1.0 brings no runDir. */}}
- name: idgen-resume
  hostPath: {path: {{ .Values.daemonset.runDir | default "/run/idgen-resume-node" | quote }}, type: DirectoryOrCreate}
{{- else -}}
- {name: idgen-socket, emptyDir: {}}
- {name: idgen-state, emptyDir: {}}
- {name: idgen-resume, emptyDir: {medium: Memory}}
{{- end }}
{{- range $folder, $secret := include "idgen.secrets" . | fromYaml }}
- name: idgen-{{ $folder }}
  secret: {secretName: {{ quote $secret }}}
{{- end }}
{{- end }}
