# A Consul agent on each node, as Consul's own chart installs them with client.enabled.
consul:
  address: http://$(HOST_IP):8500
