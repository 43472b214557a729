{{/*
On the embedded store nothing leases the machine numbers, so the workload must keep them apart. A StatefulSet does:
it runs at most one pod for each ordinal, even during a rollout, and always gives that pod the same volume.
The ordinal is the pod's machine number, and the volume holds the ceiling from which the next pod goes on.
*/}}

{{/* Not empty if the daemons use the embedded store. */}}
{{- define "idgen.embedded" -}}
{{- if eq (toString .Values.store) "local" }}true{{ end }}
{{- end }}

{{/* Those fields of a StatefulSet that a Deployment lacks. */}}
{{- define "idgen.statefulSet" -}}
serviceName: {{ include "idgen.name" . }}
podManagementPolicy: Parallel
{{- if include "idgen.embedded" . }}
{{- $local := .Values.local | default dict }}
ordinals: {start: {{ int64 $local.firstMachine }}}
{{ include "idgen.stateClaim" $local }}
{{- end }}
{{- end }}

{{/* The number of pods, on the embedded store. */}}
{{- define "idgen.replicas" -}}
{{- (get .Values .Values.shape).replicas | int64 }}
{{- end }}

{{/* Refuses values under which two daemons could issue the same ID. */}}
{{- define "idgen.checkEmbeddedValues" -}}
{{- $local := .Values.local | default dict }}
{{- if ne (include "idgen.kind" .) "StatefulSet" }}
{{- fail (printf "store is local, but the pods of a %s have no ordinals to keep their machine numbers apart; use shape http, or shape sidecar with sidecar.kind StatefulSet" (include "idgen.kind" .)) }}
{{- end }}
{{- if kindIs "invalid" $local.firstMachine }}
{{- fail "store is local, so set local.firstMachine: the pods take their machine numbers from there up, and no other release or generator may use those" }}
{{- end }}
{{- range $name := list "machines" "shards" }}
{{- if hasKey $.Values.settings $name }}
{{- fail (printf "store is local, so settings.%s would give every pod the same numbers; leave it out, and set local.firstMachine" $name) }}
{{- end }}
{{- end }}
{{- if and (eq .Values.shape "http") .Values.http.autoscaling.enabled }}
{{- fail "store is local, so an autoscaler would add pods with numbers that nobody set aside, and without your sequences and pools; set http.autoscaling.enabled to false" }}
{{- end }}
{{- if not (has ($local.accessMode | default "ReadWriteOnce") (list "ReadWriteOnce" "ReadWriteOncePod")) }}
{{- fail (printf "local.accessMode is %s, but only one node at a time may write to the embedded store; use ReadWriteOnce or ReadWriteOncePod" $local.accessMode) }}
{{- end }}
{{- if .Values.apply }}
{{- fail "store is local, so apply would start the same sequences again on every new volume, and repeat their values; leave it out, and create them once with kubectl exec" }}
{{- end }}
{{- end }}

{{/* Refuses numbers that may be in use in the namespace. Without a cluster, as in `helm template`, Helm finds nothing here. */}}
{{- define "idgen.checkEmbeddedNeighbours" -}}
{{- $name := include "idgen.name" . }}
{{- range $kind := list "Deployment" "DaemonSet" }}
{{- if lookup "apps/v1" $kind $.Release.Namespace $name }}
{{- fail (printf "store is local, but the %s %s exists, and its daemons may hold the same machine numbers; uninstall the release first" $kind $name) }}
{{- end }}
{{- end }}
{{- $first := int64 .Values.local.firstMachine }}
{{- $end := add $first (include "idgen.replicas" .) }}
{{- range (lookup "apps/v1" "StatefulSet" .Release.Namespace "").items }}
{{- $isIdgen := eq (dig "metadata" "labels" "app.kubernetes.io/name" "" .) "idgen" }}
{{- $otherFirst := dig "spec" "ordinals" "start" 0 . | int64 }}
{{- if eq .metadata.name $name }}
{{- if ne $first $otherFirst }}
{{- fail (printf "local.firstMachine is %d, but this release began at %d, and its sequences and pools are on the volumes of those pods; set it back" $first $otherFirst) }}
{{- end }}
{{- else if and $isIdgen .spec.volumeClaimTemplates }}
{{- /* One that is scaled to nothing still has its first volume. */}}
{{- $otherEnd := add $otherFirst (max .spec.replicas 1) }}
{{- if and (lt $first $otherEnd) (lt $otherFirst $end) }}
{{- fail (printf "the StatefulSet %s has the machine numbers %d to %d, so this release would repeat its IDs; choose another local.firstMachine" .metadata.name $otherFirst (sub $otherEnd 1)) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/* Refuses an upgrade from the embedded store to a shared one, which could lease a number while the old pod still uses it. */}}
{{- define "idgen.checkNotEmbeddedBefore" -}}
{{- $name := include "idgen.name" . }}
{{- if dig "spec" "volumeClaimTemplates" list (lookup "apps/v1" "StatefulSet" .Release.Namespace $name) }}
{{- fail (printf "store is %s, but the StatefulSet %s runs on the embedded store, whose machine numbers would be leased again; export its sequences and pools, and uninstall the release first" (include "idgen.store" .) $name) }}
{{- end }}
{{- end }}
