{{/*
The witness and the Job that applies counters are helpers. Whatever the shape, each is a pod in which
commands of idgen call a sidecar daemon, since only a caller on a daemon's socket may administer it.
*/}}

{{/* Not empty if this release has a witness. */}}
{{- define "idgen.hasWitness" -}}
{{- if and (not (include "idgen.embedded" .)) (dig "enabled" true (.Values.witness | default dict)) }}true{{ end }}
{{- end }}

{{/* The values of a helper. Its daemon leaves the shards to those that have callers. */}}
{{- define "idgen.helperValues" -}}
{{- $values := deepCopy .Values }}
{{- $_ := set $values "shape" "sidecar" }}
{{- $_ = set $values "store" (include "idgen.store" .) }}
{{- $_ = set $values "settings" (omit $values.settings "shards") }}
{{- toYaml $values }}
{{- end }}

{{/* What a command's container has in common with its daemon's. It takes a helper's values. */}}
{{- define "idgen.command" -}}
{{ pick (include "idgen.container" . | fromYaml) "image" "imagePullPolicy" "resources" "securityContext" | toYaml }}
env: [{name: IDGEN_SOCKET, value: /run/idgen/idgen.sock}]
volumeMounts:
  - {name: idgen-socket, mountPath: /run/idgen, readOnly: true}
{{- end }}

{{/* Where a helper runs, and as whom. It takes a helper's values. */}}
{{- define "idgen.helperPod" -}}
automountServiceAccountToken: {{ .Values.automountServiceAccountToken | default false }}
{{- with .Values.serviceAccountName }}
serviceAccountName: {{ quote . }}
{{- end }}
{{- with include "idgen.placement" . }}
{{ . }}
{{- end }}
{{- end }}
