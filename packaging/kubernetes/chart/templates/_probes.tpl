{{/* The probes of each shape. No liveness probe depends on the store, so losing it restarts nothing. */}}

{{/* A daemon that has resumed is ready without its store, so a rollout halts only at one that cannot serve. */}}
{{- define "idgen.probes.daemonset" -}}
startupProbe:
  httpGet: {path: /healthz, port: {{ .Values.port }}}
  periodSeconds: 1
  failureThreshold: 30
{{ include "idgen.httpProbes" (dict "port" .Values.port "readiness" "/readyz") }}
{{- end }}

{{/*
The start-up probe waits for a lease, so a rollout never replaces a pod that has one with a pod that has none.
It waits for a day, since a restart would bring the lease no sooner. From then on the pod stays in the Service
with or without a lease, because UUIDs and tokens need none.
*/}}
{{- define "idgen.probes.http" -}}
startupProbe:
  httpGet: {path: /readyz, port: {{ .Values.port }}}
  periodSeconds: 1
  failureThreshold: 86400
{{ include "idgen.httpProbes" (dict "port" .Values.port "readiness" (empty .Values.http.requireLease | ternary "/healthz" "/readyz")) }}
{{- end }}

{{/*
A mesh intercepts the pod's ports, so these draw a UUID on the socket.
There is no readiness probe, since it would take the whole application out of service.
*/}}
{{- define "idgen.probes.sidecar" -}}
startupProbe:
  exec: {command: [/usr/bin/idgen, uuid, --timeout=4s]}
  periodSeconds: 1
  timeoutSeconds: 5
  failureThreshold: 10
livenessProbe:
  exec: {command: [/usr/bin/idgen, uuid, --timeout=4s]}
  periodSeconds: 10
  timeoutSeconds: 5
  failureThreshold: 3
{{- end }}

{{- define "idgen.httpProbes" -}}
livenessProbe:
  httpGet: {path: /healthz, port: {{ .port }}}
  periodSeconds: 10
  timeoutSeconds: 5
  failureThreshold: 3
readinessProbe:
  httpGet: {path: {{ .readiness }}, port: {{ .port }}}
  periodSeconds: 2
  timeoutSeconds: 2
  failureThreshold: 2
{{- end }}
