{{- if eq .Values.shape "daemonset" }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "idgen.metadata" . | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "idgen.selector" . | nindent 6 }}
  {{- /* No surge: the old daemon holds the socket and the state folder until it has stopped. */}}
  updateStrategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  template:
    {{- include "idgen.pod" . | nindent 4 }}
{{- end }}
