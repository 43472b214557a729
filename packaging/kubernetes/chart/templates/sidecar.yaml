{{- if eq .Values.shape "sidecar" }}
apiVersion: {{ eq .Values.sidecar.kind "Job" | ternary "batch/v1" "apps/v1" }}
kind: {{ .Values.sidecar.kind }}
metadata:
  {{- include "idgen.metadata" . | nindent 2 }}
spec:
  {{- if eq .Values.sidecar.kind "Deployment" }}
  replicas: {{ .Values.sidecar.replicas }}
  selector:
    matchLabels:
      {{- include "idgen.selector" . | nindent 6 }}
  {{- end }}
  template:
    {{- include "idgen.pod" . | nindent 4 }}
{{- end }}
