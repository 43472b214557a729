# Consul's servers behind their Service, without TLS, as Consul's own chart installs them by default.
# If it was installed with global.name=consul, the Service is consul-server.
consul:
  address: http://consul-consul-server.consul.svc:8500
