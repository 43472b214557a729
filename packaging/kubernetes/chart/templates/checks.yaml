{{- /* This file makes no object. It stops an installation whose choice of store is unsafe. */}}
{{- if include "idgen.embedded" . }}
{{- include "idgen.checkEmbeddedValues" . }}
{{- include "idgen.checkEmbeddedNeighbours" . }}
{{- else if not (kindIs "invalid" (.Values.local).firstMachine) }}
{{- fail "local.firstMachine is set, but store is consul, whose daemons would ignore it; set store to local, or leave local.firstMachine out" }}
{{- else if .Release.IsUpgrade }}
{{- include "idgen.checkNotEmbeddedBefore" . }}
{{- end }}
