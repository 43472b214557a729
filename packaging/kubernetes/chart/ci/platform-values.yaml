# In a mesh, on a platform that assigns user IDs.
shape: http
store: consul
runAsUser: none
serviceAccountName: default
automountServiceAccountToken: true
podAnnotations:
  traffic.sidecar.istio.io/excludeOutboundPorts: "8500,8501"
  consul.hashicorp.com/transparent-proxy-exclude-outbound-ports: "8500,8501"
consul: {namespace: ids, partition: east}
http: {requireLease: true}
