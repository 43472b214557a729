{{- if (.Values.podMonitor).enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- /* The operator names the job after this object, and the rules look for "idgen" in that name. */}}
  {{- merge (include "idgen.metadata" . | fromYaml) (pick .Values.podMonitor "labels") | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/instance: {{ quote .Release.Name }}}
    matchExpressions:
      - {key: app.kubernetes.io/name, operator: In, values: [idgen, idgen-witness]}
  podMetricsEndpoints:
    - {port: idgen, path: /metrics, interval: {{ .Values.podMonitor.interval | default "10s" | quote }}}
{{- end }}
{{- if (.Values.prometheusRule).enabled }}
{{- $packaged := "file:///usr/share/doc/idgen" }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- merge (include "idgen.metadata" . | fromYaml) (pick .Values.prometheusRule "labels") | toYaml | nindent 2 }}
spec:
  {{- /* Helm reads only inside the chart, so this is a copy of packaging/prometheus/alerts.yaml. lint.sh compares them. */}}
  {{- .Files.Get "files/alerts.yaml" | replace $packaged (.Values.prometheusRule.manualURL | default $packaged | trimSuffix "/") | trim | nindent 2 }}
{{- end }}
