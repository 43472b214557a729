# Consul's servers behind their Service, without TLS, as Consul's own chart installs them by default.
consul:
  address: http://consul-server.consul.svc:8500
