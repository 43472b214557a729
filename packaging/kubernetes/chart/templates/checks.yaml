{{- /* This file makes no object. It stops an installation whose choice of store is unsafe. */}}
{{- $store := include "idgen.store" . }}
{{- $witness := include "idgen.witnessName" . }}
{{- $before := dig "metadata" "labels" "idgen/store" $store (lookup "apps/v1" "StatefulSet" .Release.Namespace $witness) }}
{{- if ne $before $store }}
{{- fail (printf "store is %s, but the StatefulSet %s runs on %s; give this upgrade the release's values, or move the fleet to a new release" $store $witness $before) }}
{{- end }}

{{- if include "idgen.embedded" . }}
{{- include "idgen.checkEmbeddedValues" . }}
{{- include "idgen.checkEmbeddedNeighbours" . }}
{{- else if not (kindIs "invalid" (.Values.local).firstMachine) }}
{{- fail (printf "local.firstMachine is set, but store is %s, whose daemons would ignore it; set store to local, or leave local.firstMachine out" $store) }}
{{- else if and (eq $store "postgres") (not (.Values.postgres).secret) }}
{{- fail "store is postgres, so set postgres.secret to a Secret that holds the database's URL" }}
{{- else if .Release.IsUpgrade }}
{{- include "idgen.checkNotEmbeddedBefore" . }}
{{- end }}

{{- if and .Values.newFleet (not (include "idgen.hasWitness" .)) }}
{{- fail "newFleet is set, but this release has no witness to found one; leave newFleet out, or use a shared store with witness.enabled" }}
{{- end }}
{{- if and (include "idgen.hasWitness" .) (regexMatch "^[0-9]+$" (toString .Values.settings.machines)) (not (.Values.witness).machines) }}
{{- fail "settings.machines is a single number, which the witness could take from your daemon; give it another in witness.machines" }}
{{- end }}
