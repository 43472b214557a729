{{- if include "idgen.hasWitness" . }}
{{- $witness := .Values.witness | default dict }}
{{- $exports := $witness.exports | default dict }}
{{- $helper := dict "Values" (include "idgen.helperValues" . | fromYaml) "stateIsClaimed" true }}
{{- with $witness.machines }}
{{- $_ := set $helper.Values.settings "machines" . }}
{{- end }}
{{- $metadata := set (include "idgen.metadata" . | fromYaml) "name" (include "idgen.witnessName" .) }}
{{- /* It has a name of its own, so that the Service and the disruption budget leave it out. */}}
{{- $selector := set (include "idgen.selector" . | fromYaml) "app.kubernetes.io/name" "idgen-witness" }}
{{- $_ := mergeOverwrite $metadata.labels $selector (dict "idgen/store" $helper.Values.store) }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  replicas: 1
  serviceName: {{ $metadata.name }}
  {{- /* Otherwise an upgrade would not replace a pod that is not ready. */}}
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- toYaml $selector | nindent 6 }}
  {{- include "idgen.stateClaim" $witness | nindent 2 }}
  template:
    metadata:
      labels:
        {{- merge (deepCopy $selector) .Values.podLabels | toYaml | nindent 8 }}
      {{- /* The autoscaler would move it just when the applications have gone, and no other daemon vouches for the store. */}}
      annotations:
        {{- merge (deepCopy .Values.podAnnotations) (dict "cluster-autoscaler.kubernetes.io/safe-to-evict" "false") | toYaml | nindent 8 }}
    spec:
      {{- include "idgen.helperPod" $helper | nindent 6 }}
      {{- include "idgen.claimOwner" $helper | nindent 6 }}
      initContainers:
        - {{ include "idgen.container" $helper | indent 10 | trim }}
        {{- if and .Values.newFleet .Release.IsInstall }}
        {{- /* The permission expires, since this definition outlasts the installation, and a rollback brings it back. */}}
        - name: init
          args: [init, --until={{ dateInZone "2006-01-02T15:04:05Z" (now | mustDateModify "30m") "UTC" }}]
          {{- include "idgen.command" $helper | nindent 10 }}
        {{- end }}
      containers:
        - name: export
          args: [export, --to=/var/lib/idgen/exports, --keep={{ $exports.keep | default 6 | int64 }}, --every={{ $exports.every | default "1h" }}]
          {{- include "idgen.command" $helper | nindent 10 }}
            - {name: idgen-state, mountPath: /var/lib/idgen}
      volumes:
        {{- include "idgen.volumes" $helper | nindent 8 }}
{{- end }}
