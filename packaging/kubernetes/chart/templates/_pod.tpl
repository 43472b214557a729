{{/* The pod template, in every shape. */}}
{{- define "idgen.pod" -}}
metadata:
  labels:
    {{- merge (include "idgen.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 4 }}
  annotations:
    {{- include "idgen.podAnnotations" . | nindent 4 }}
spec:
  {{- with include "idgen.placement" . }}
  {{- nindent 2 . }}
  {{- end }}
  {{- with include "idgen.account" . | trim }}
  {{- nindent 2 . }}
  {{- end }}
  {{- if include "idgen.embedded" . }}
  {{- include "idgen.claimOwner" . | nindent 2 }}
  {{- end }}
  {{- if eq .Values.shape "http" }}
  topologySpreadConstraints:
    - topologyKey: kubernetes.io/hostname
      maxSkew: 1
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels:
          {{- include "idgen.selector" . | nindent 10 }}
  {{- end }}
  {{- if eq .Values.shape "sidecar" }}
  restartPolicy: {{ eq .Values.sidecar.kind "Job" | ternary "Never" "Always" }}
  initContainers:
    - {{ include "idgen.container" . | indent 6 | trim }}
  containers:
    {{- include "idgen.applications" . | nindent 4 }}
  {{- else }}
  containers:
    - {{ include "idgen.container" . | indent 6 | trim }}
  {{- end }}
  volumes:
    {{- include "idgen.volumes" . | nindent 4 }}
    {{- if and (eq .Values.shape "sidecar") .Values.sidecar.volumes }}
    {{- toYaml .Values.sidecar.volumes | nindent 4 }}
    {{- end }}
{{- end }}

{{/* The cluster autoscaler keeps a node for any emptyDir on its disk, unless the pod names that volume here. */}}
{{- define "idgen.podAnnotations" -}}
{{- $annotations := deepCopy .Values.podAnnotations }}
{{- if ne .Values.shape "daemonset" }}
{{- $key := "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes" }}
{{- $_ := set $annotations $key (list "idgen-socket,idgen-state,idgen-resume" (get $annotations $key) | compact | join ",") }}
{{- end }}
{{- toYaml $annotations }}
{{- end }}

{{/* The daemon needs no token, but a mesh's proxy may. Unless told otherwise, a pod with an application leaves it to its account. */}}
{{- define "idgen.account" -}}
{{- with .Values.serviceAccountName }}
serviceAccountName: {{ quote . }}
{{- end }}
{{- if kindIs "bool" .Values.automountServiceAccountToken }}
automountServiceAccountToken: {{ .Values.automountServiceAccountToken }}
{{- else if ne .Values.shape "sidecar" }}
automountServiceAccountToken: false
{{- end }}
{{- end }}

{{/* Those fields of a pod that the values set as they are. */}}
{{- define "idgen.placement" -}}
{{- $placement := pick .Values "imagePullSecrets" "nodeSelector" "affinity" "tolerations" "priorityClassName" }}
{{- if and (eq .Values.shape "daemonset") (not .Values.tolerations) }}
{{- $_ := set $placement "tolerations" (list (dict "operator" "Exists")) }}
{{- end }}
{{- range $field, $value := $placement }}
{{- if not $value }}
{{- $_ := unset $placement $field }}
{{- end }}
{{- end }}
{{- if $placement }}
{{- toYaml $placement }}
{{- end }}
{{- end }}

{{/* The user's containers. They mount the folder: a mount of the socket itself goes stale when the daemon restarts. */}}
{{- define "idgen.applications" -}}
{{- $containers := deepCopy .Values.sidecar.containers -}}
{{- if not $containers -}}
{{- fail "shape is sidecar, but sidecar.containers is empty: list your application's containers there" -}}
{{- end -}}
{{- $variable := dict "name" "IDGEN_SOCKET" "value" "/run/idgen/idgen.sock" -}}
{{- $mount := dict "name" "idgen-socket" "mountPath" "/run/idgen" "readOnly" true -}}
{{- range $containers -}}
{{- $_ := set . "env" (prepend (.env | default list) $variable) -}}
{{- $_ := set . "volumeMounts" (prepend (.volumeMounts | default list) $mount) -}}
{{- end -}}
{{- toYaml $containers -}}
{{- end }}
