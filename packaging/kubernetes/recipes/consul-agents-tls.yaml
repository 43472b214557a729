# A Consul agent on each node, as Consul's own chart installs them with client.enabled and global.tls.enabled.
# Copy the Secret consul-ca-cert from Consul's namespace into idgen's.
consul:
  address: https://$(HOST_IP):8501
  caSecret: consul-ca-cert
  caKey: tls.crt
  # Every agent's certificate has this name, but not always the node's address.
  serverName: localhost
