{{/*
`helm upgrade --reuse-values` brings none of the values that an older chart lacked.
So wherever the templates read a value that an older chart did not have, they give its default again.
*/}}

{{/* The daemon's user ID, or nothing if the platform chooses it. */}}
{{- define "idgen.user" -}}
{{- if ne (toString .Values.runAsUser) "none" }}{{ .Values.runAsUser | default 47410 | int64 }}{{ end }}
{{- end }}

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
  {{- if has $name (list "store" "socket" "state-dir" "run-dir" "consul" "postgres" "http" "http-ids" "http-token-file") }}
  {{- fail (printf "settings.%s is the chart's to set; see shape, store, consul, postgres, port, daemonset and http in values.yaml" $name) }}
  {{- end }}
  {{- /* Helm reads numbers as floats, and would print an epoch as 1.288834974657e+12. */}}
  - {{ printf "--%s=%v" $name (kindIs "float64" $value | ternary (int64 $value) $value) | quote }}
  {{- end }}
  {{- if include "idgen.embedded" . }}
  {{- /* A flag, since the daemon refuses an empty one but takes an empty variable to allow every number. */}}
  - --machines=$(POD_ORDINAL)
  {{- end }}
env:
  {{- include "idgen.env" . | nindent 2 }}
ports:
  - {name: idgen, containerPort: {{ .Values.port }}}
{{ include (printf "idgen.probes.%s" $shape) . }}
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
  {{- with include "idgen.user" . }}
  runAsUser: {{ . }}
  {{- /* The image's group, which gives no rights but those of settings.socket-mode. */}}
  runAsGroup: 65532
  {{- end }}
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
- {name: IDGEN_STORE, value: {{ include "idgen.store" . }}}
- {name: IDGEN_SOCKET, value: /run/idgen/idgen.sock}
- {name: IDGEN_STATE_DIR, value: /var/lib/idgen}
{{- /* The kubelet decides the volume's owner and mode, so the daemon makes a private folder in it. */}}
- {name: IDGEN_RUN_DIR, value: /run/idgen-resume/private}
- {name: IDGEN_HTTP, value: ":{{ .Values.port }}"}
{{- if eq .Values.shape "http" }}
- {name: IDGEN_HTTP_IDS, value: "true"}
- {name: IDGEN_HTTP_TOKEN_FILE, value: /etc/idgen/http/token}
{{- end }}
{{ include (printf "idgen.%sEnv" (include "idgen.store" .)) . }}
{{- end }}

{{/* Resuming needs the state folder and the run folder. Both outlive a container, and in a DaemonSet the pod too. */}}
{{- define "idgen.volumes" -}}
{{- if eq .Values.shape "daemonset" -}}
- name: idgen-socket
  hostPath: {path: {{ quote .Values.daemonset.socketDir }}, type: DirectoryOrCreate}
- name: idgen-state
  hostPath: {path: {{ quote .Values.daemonset.stateDir }}, type: DirectoryOrCreate}
- name: idgen-resume
  hostPath: {path: {{ .Values.daemonset.runDir | default "/run/idgen-resume-node" | quote }}, type: DirectoryOrCreate}
{{- else -}}
- {name: idgen-socket, emptyDir: {}}
{{- if not (or (include "idgen.embedded" .) .stateIsClaimed) }}
- {name: idgen-state, emptyDir: {}}
{{- end }}
- {name: idgen-resume, emptyDir: {medium: Memory}}
{{- end }}
{{- range $folder, $secret := include "idgen.secrets" . | fromYaml }}
- name: idgen-{{ $folder }}
  secret: {{ toJson $secret }}
{{- end }}
{{- end }}

{{/* The fields of a StatefulSet that keep the state folder on a volume. It takes the values local or witness. */}}
{{- define "idgen.stateClaim" -}}
persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}
volumeClaimTemplates:
  - metadata: {name: idgen-state}
    spec:
      accessModes: [{{ .accessMode | default "ReadWriteOnce" }}]
      {{- with .storageClassName }}
      storageClassName: {{ quote . }}
      {{- end }}
      resources:
        requests: {storage: {{ .size | default "1Gi" | quote }}}
{{- end }}

{{/* A new volume belongs to root. This field of a pod has the kubelet open it to the daemon. */}}
{{- define "idgen.claimOwner" -}}
{{- with include "idgen.user" . -}}
securityContext: {fsGroup: {{ . }}, fsGroupChangePolicy: OnRootMismatch}
{{- end }}
{{- end }}
