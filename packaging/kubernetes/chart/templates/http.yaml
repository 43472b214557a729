{{- if eq .Values.shape "http" }}
{{- $http := .Values.http }}
apiVersion: apps/v1
kind: {{ include "idgen.kind" . }}
metadata:
  {{- include "idgen.metadata" . | nindent 2 }}
spec:
  {{- if not $http.autoscaling.enabled }}
  replicas: {{ $http.replicas }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "idgen.selector" . | nindent 6 }}
  {{- if include "idgen.embedded" . }}
  {{- include "idgen.statefulSet" . | nindent 2 }}
  {{- else }}
  strategy:
    rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}
  {{- end }}
  template:
    {{- include "idgen.pod" . | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "idgen.metadata" . | nindent 2 }}
  {{- with $http.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $http.service.type }}
  selector:
    {{- include "idgen.selector" . | nindent 4 }}
  ports:
    - {name: http, port: {{ $http.service.port }}, targetPort: idgen}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "idgen.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "idgen.selector" . | nindent 6 }}
{{- if $http.autoscaling.enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "idgen.metadata" . | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "idgen.name" . }}}
  minReplicas: {{ $http.replicas }}
  maxReplicas: {{ $http.autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: AverageValue, averageValue: {{ quote $http.autoscaling.targetCPU }}}
{{- end }}
{{- end }}
