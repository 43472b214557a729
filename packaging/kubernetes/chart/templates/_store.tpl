{{/*
The store: as named, or else the one that the values describe. An upgrade that describes none keeps
Consul's agent on the node, since a release of chart 0.3 may rely on that default.
*/}}
{{- define "idgen.store" -}}
{{- if .Values.store }}{{ .Values.store }}
{{- else if and (.Values.postgres).secret .Values.consul.address }}
{{- fail "both consul.address and postgres.secret are set; leave one out, or choose with store" }}
{{- else if (.Values.postgres).secret }}postgres
{{- else if or .Values.consul.address .Release.IsUpgrade }}consul
{{- else }}
{{- fail "no store is configured; set consul.address or postgres.secret, or pass one of the files in ../recipes to --values" }}
{{- end }}
{{- end }}

{{- define "idgen.consulAddress" -}}
{{- .Values.consul.address | default "http://$(HOST_IP):8500" }}
{{- end }}

{{- define "idgen.consulEnv" -}}
- name: HOST_IP
  valueFrom:
    fieldRef: {fieldPath: status.hostIP}
- {name: CONSUL_HTTP_ADDR, value: {{ include "idgen.consulAddress" . | quote }}}
{{- with .Values.consul }}
{{- if .tokenSecret }}
- {name: CONSUL_HTTP_TOKEN_FILE, value: /etc/idgen/consul/token}
{{- end }}
{{- if .caSecret }}
- {name: CONSUL_CACERT, value: /etc/idgen/consul-ca/ca.crt}
{{- end }}
{{- if .clientCertSecret }}
- {name: CONSUL_CLIENT_CERT, value: /etc/idgen/consul-client/tls.crt}
- {name: CONSUL_CLIENT_KEY, value: /etc/idgen/consul-client/tls.key}
{{- end }}
{{- if .serverName }}
- {name: CONSUL_TLS_SERVER_NAME, value: {{ quote .serverName }}}
{{- end }}
{{- if .namespace }}
- {name: CONSUL_NAMESPACE, value: {{ quote .namespace }}}
{{- end }}
{{- if .partition }}
- {name: CONSUL_PARTITION, value: {{ quote .partition }}}
{{- end }}
{{- end }}
{{- end }}

{{- define "idgen.postgresEnv" -}}
{{- with .Values.postgres -}}
- name: IDGEN_POSTGRES
  valueFrom:
    secretKeyRef: {name: {{ quote .secret }}, key: {{ .urlKey | default "url" | quote }}}
{{- if .caSecret }}
- {name: PGSSLMODE, value: verify-full}
- {name: PGSSLROOTCERT, value: /etc/idgen/postgres-ca/ca.crt}
{{- end }}
{{- if .clientCertSecret }}
- {name: PGSSLCERT, value: /etc/idgen/postgres-client/tls.crt}
- {name: PGSSLKEY, value: /etc/idgen/postgres-client/tls.key}
{{- end }}
{{- end }}
{{- end }}

{{- define "idgen.localEnv" -}}
- name: POD_ORDINAL
  valueFrom:
    fieldRef: {fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']"}
{{- end }}

{{/* The Secrets that are mounted, by their folder under /etc/idgen. Tokens are files, since a variable never sees a rotation. */}}
{{- define "idgen.secrets" -}}
{{- $store := include "idgen.store" . }}
{{- $values := get .Values $store | default dict }}
{{- with $values.tokenSecret }}
{{ $store }}: {secretName: {{ quote . }}}
{{- end }}
{{- with $values.caSecret }}
{{- /* Only the certificate is mounted, since such a Secret may hold the authority's private key too. */}}
{{ $store }}-ca:
  secretName: {{ quote . }}
  items: [{key: {{ $values.caKey | default "ca.crt" | quote }}, path: ca.crt}]
{{- end }}
{{- with $values.clientCertSecret }}
{{ $store }}-client: {secretName: {{ quote . }}}
{{- end }}
{{- if eq .Values.shape "http" }}
http: {secretName: {{ quote .Values.http.tokenSecret }}}
{{- end }}
{{- end }}
