{{- if eq .Values.shape "sidecar" }}
apiVersion: {{ eq .Values.sidecar.kind "Job" | ternary "batch/v1" "apps/v1" }}
kind: {{ .Values.sidecar.kind }}
metadata:
  {{- include "idgen.metadata" . | nindent 2 }}
spec:
  {{- if ne .Values.sidecar.kind "Job" }}
  replicas: {{ .Values.sidecar.replicas }}
  selector:
    matchLabels:
      {{- include "idgen.selector" . | nindent 6 }}
  {{- end }}
  {{- if eq .Values.sidecar.kind "StatefulSet" }}
  {{- include "idgen.statefulSet" . | nindent 2 }}
  {{- end }}
  template:
    {{- include "idgen.pod" . | nindent 4 }}
{{- end }}
