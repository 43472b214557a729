{{- if .Values.apply }}
{{- /* Only a caller on a daemon's socket may create counters, so the Job has a sidecar daemon of its own, whatever the shape. */}}
{{- $sidecar := dict "Values" (set (deepCopy .Values) "shape" "sidecar") }}
{{- $daemon := include "idgen.container" $sidecar | fromYaml }}
{{- $name := printf "%s-apply" (include "idgen.name" . | trunc 57 | trimSuffix "-") }}
{{- $metadata := set (include "idgen.metadata" . | fromYaml) "name" $name }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- toYaml $metadata | nindent 2 }}
data:
  counters.toml: {{ toToml .Values.apply | quote }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- toYaml $metadata | nindent 2 }}
  annotations:
    helm.sh/hook: post-install,post-upgrade
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  backoffLimit: 3
  template:
    metadata:
      {{- /* Without the chart's selector, so that the Service sends this pod no requests. */}}
      labels:
        {{- merge (dict "app.kubernetes.io/name" "idgen-apply") .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- with include "idgen.placement" $sidecar }}
      {{- nindent 6 . }}
      {{- end }}
      restartPolicy: Never
      {{- with .Values.serviceAccountName }}
      serviceAccountName: {{ quote . }}
      {{- end }}
      automountServiceAccountToken: {{ .Values.automountServiceAccountToken | default false }}
      initContainers:
        {{- list $daemon | toYaml | nindent 8 }}
      containers:
        - name: apply
          {{- pick $daemon "image" "imagePullPolicy" "resources" "securityContext" | toYaml | nindent 10 }}
          args: [apply, /etc/idgen/apply/counters.toml]
          env:
            - {name: IDGEN_SOCKET, value: /run/idgen/idgen.sock}
          volumeMounts:
            - {name: idgen-socket, mountPath: /run/idgen, readOnly: true}
            - {name: idgen-apply, mountPath: /etc/idgen/apply, readOnly: true}
      volumes:
        {{- include "idgen.volumes" $sidecar | nindent 8 }}
        - {name: idgen-apply, configMap: {name: {{ $name }}}}
{{- end }}
