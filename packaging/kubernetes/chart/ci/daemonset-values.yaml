# A DaemonSet in folders of its own, for a Consul that asks for client certificates.
shape: daemonset
consul:
  address: https://$(HOST_IP):8501
  caSecret: consul-ca
  clientCertSecret: consul-client
  serverName: server.dc1.consul
daemonset:
  socketDir: /run/idgen-chart
  stateDir: /var/lib/idgen-chart
priorityClassName: system-node-critical
