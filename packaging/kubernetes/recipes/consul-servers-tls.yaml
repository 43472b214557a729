# Consul's servers behind their Service, as Consul's own chart installs them with global.tls.enabled.
# Copy the Secret consul-ca-cert from Consul's namespace into idgen's.
# If it was installed with global.name=consul, the Service is consul-server.
consul:
  address: https://consul-consul-server.consul.svc:8501
  caSecret: consul-ca-cert
  caKey: tls.crt
  serverName: server.dc1.consul
