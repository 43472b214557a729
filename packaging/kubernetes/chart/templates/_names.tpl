{{- define "idgen.name" -}}
{{- contains "idgen" .Release.Name | ternary .Release.Name (printf "%s-idgen" .Release.Name) | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{/* A StatefulSet's name must leave room for the hash in the labels of its pods. */}}
{{- define "idgen.witnessName" -}}
{{- include "idgen.name" . | trunc 44 | trimSuffix "-" }}-witness
{{- end }}

{{/* The kind of the workload that runs the daemons. */}}
{{- define "idgen.kind" -}}
{{- $http := empty (include "idgen.embedded" .) | ternary "Deployment" "StatefulSet" -}}
{{- get (dict "daemonset" "DaemonSet" "http" $http "sidecar" .Values.sidecar.kind) .Values.shape -}}
{{- end }}

{{- define "idgen.selector" -}}
app.kubernetes.io/name: idgen
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "idgen.metadata" -}}
name: {{ include "idgen.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "idgen.selector" . | nindent 2 }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
  helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end }}
