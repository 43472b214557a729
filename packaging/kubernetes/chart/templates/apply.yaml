{{- if .Values.apply }}
{{- $helper := dict "Values" (include "idgen.helperValues" . | fromYaml) }}
{{- $name := printf "%s-apply" (include "idgen.name" . | trunc 57 | trimSuffix "-") }}
{{- $metadata := set (include "idgen.metadata" . | fromYaml) "name" $name }}
{{- /* Helm reads numbers as floats, and would write a start of 700 as 700.0. */}}
{{- $declared := deepCopy .Values.apply }}
{{- range $counters := $declared }}
{{- range $counter := $counters }}
{{- range $key, $value := $counter }}
{{- if and (kindIs "float64" $value) (eq $value (floor $value)) }}
{{- if ge $value 9007199254740992.0 }}
{{- fail (printf "a %s in apply is too large for Helm to read exactly; put it in quotes" $key) }}
{{- end }}
{{- $_ := set $counter $key (int64 $value) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- toYaml $metadata | nindent 2 }}
data:
  counters.toml: {{ toToml $declared | quote }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- toYaml $metadata | nindent 2 }}
  annotations:
    helm.sh/hook: post-install,post-upgrade
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  backoffLimit: 1
  template:
    metadata:
      {{- /* Without the chart's selector, so that the Service sends this pod no requests. */}}
      labels:
        {{- merge (dict "app.kubernetes.io/name" "idgen-apply") .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- include "idgen.podAnnotations" $helper | nindent 8 }}
    spec:
      {{- include "idgen.helperPod" $helper | nindent 6 }}
      restartPolicy: Never
      initContainers:
        - {{ include "idgen.container" $helper | indent 10 | trim }}
        {{- /* A store that has lost writes lacks counters, which apply would take for new ones. */}}
        - name: wait
          args: [fleet, wait]
          {{- include "idgen.command" $helper | nindent 10 }}
      containers:
        - name: apply
          args: [apply, /etc/idgen/apply/counters.toml]
          {{- include "idgen.command" $helper | nindent 10 }}
            - {name: idgen-apply, mountPath: /etc/idgen/apply, readOnly: true}
      volumes:
        {{- include "idgen.volumes" $helper | nindent 8 }}
        - {name: idgen-apply, configMap: {name: {{ $name }}}}
{{- end }}
